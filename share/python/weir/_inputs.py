"""Python's values and frames, as weir takes them."""

import sys
from numbers import Integral, Number
from typing import IO, Any


def _is(value: object, module: str, *classes: str) -> bool:
    """This imports nothing: a module that is not loaded has made no value."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c) for c in classes))


def spell_value(value: Any) -> str | None:
    """The value as a cell of a file would spell it; None if it is no single value."""
    if _is(value, "enum", "Enum"):
        return spell_value(value.value)
    if _is(value, "fractions", "Fraction"):
        return spell_value(float(value))
    if isinstance(value, str):
        return value
    if _is(value, "pandas", "Timestamp"):
        return str(value.isoformat())
    if value is None or (_is_pandas_scalar(value) and sys.modules["pandas"].isna(value)):
        return ""
    if isinstance(value, bool) or _is(value, "numpy", "bool_"):
        return "true" if value else "false"
    if _is(value, "datetime", "timedelta"):
        return str(value.total_seconds())
    if _is(value, "numpy", "timedelta64"):
        return spell_value(value / sys.modules["numpy"].timedelta64(1, "s"))
    if isinstance(value, Number) or _is(value, "numpy", "datetime64"):
        is_nan = not isinstance(value, Integral) and value != value
        return "" if is_nan else str(value)
    if _is(value, "datetime", "date", "time"):
        return str(value.isoformat())
    return str(value) if _is(value, "pathlib", "PurePath") or _is(value, "uuid", "UUID") else None


def _is_pandas_scalar(value: object) -> bool:
    return "pandas" in sys.modules and sys.modules["pandas"].api.types.is_scalar(value)


def _table_of_pandas(frame: Any) -> Any:
    """An index of integers with no name only numbers the rows. Any other becomes a column."""
    import pandas
    import pyarrow

    if isinstance(frame, pandas.Series):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    if frame.columns.nlevels > 1:
        names = ["_".join(str(part) for part in name if part != "") for name in frame.columns]
        frame = frame.set_axis(names, axis="columns")

    def holds_data(level: int) -> bool:
        values = frame.index.get_level_values(level)
        if values.name is None:
            return values.inferred_type not in ("integer", "empty")
        return values.name not in frame.columns

    if levels := list(filter(holds_data, range(frame.index.nlevels))):
        frame = frame.reset_index(level=levels)
    # Arrow would hold a period as a count of periods since 1970.
    periods = [name for name, kind in frame.dtypes.items() if isinstance(kind, pandas.PeriodDtype)]
    if periods:
        frame = frame.copy(deep=False)
    for name in periods:
        frame[name] = frame[name].dt.start_time
    return pyarrow.Table.from_pandas(frame, preserve_index=False)


def _table_of(name: str, frame: Any) -> Any:
    if _is(frame, "pandas", "DataFrame", "Series"):
        return _table_of_pandas(frame)
    is_rows = isinstance(frame, list) and all(isinstance(row, dict) for row in frame)
    if not (is_rows or isinstance(frame, dict) or hasattr(frame, "__arrow_c_stream__")):
        raise TypeError(
            f"{name} is a {type(frame).__name__}; weir takes a single value, "
            "a frame of pandas, Polars or Arrow, a dict of columns or a list of dicts. "
            "To keep the rows that match some values, pass those as a column, for join --semi"
        )
    import pyarrow

    if is_rows:
        names = dict.fromkeys(key for row in frame for key in row)
        frame = {key: [row.get(key) for row in frame] for key in names}
    return pyarrow.table(frame)


def write_frame(name: str, frame: Any, file: IO[bytes]) -> None:
    """Write a frame as Arrow. A file, unlike a stream, tells weir its categories at once."""
    if _is(frame, "polars", "LazyFrame"):
        frame = frame.collect()
    if _is(frame, "polars", "Series"):
        frame = frame.to_frame()
    if _is(frame, "polars", "DataFrame"):
        frame.write_ipc(file)
        return
    table = _table_of(name, frame).unify_dictionaries()

    import pyarrow.ipc

    with pyarrow.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)
        if not table.num_rows:  # only a batch carries the categories
            columns = [c.chunk(0) if c.num_chunks else c.combine_chunks() for c in table.columns]
            writer.write_batch(pyarrow.record_batch(columns, schema=table.schema))
