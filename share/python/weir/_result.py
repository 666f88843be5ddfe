"""What a cell gives."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

    from ._arrow import Stream

Bundle = dict[str, Any]  # one output in each of its forms, by their MIME types


def _nullable(column: pyarrow.ChunkedArray) -> pandas.api.extensions.ExtensionArray | None:
    """numpy has no null, and would make floats of such integers, and objects of such booleans."""
    import pandas
    from pyarrow import types

    if not column.null_count:
        return None
    if types.is_boolean(column.type):
        return pandas.BooleanDtype().__from_arrow__(column)
    if not types.is_integer(column.type):
        return None
    name = f"{'UInt' if types.is_unsigned_integer(column.type) else 'Int'}{column.type.bit_width}"
    return pandas.api.types.pandas_dtype(name).__from_arrow__(column)


class Result:
    """The rows of a cell's last result, held as Arrow; and all that the cell showed.

    A cell that only defines names, saves, prints text or draws a plot has no rows and no columns.
    """

    def __init__(self, events: list[dict[str, Any]], output: memoryview) -> None:
        self._rows: memoryview | None = None
        self.displays: list[Bundle] = []
        for event in events:
            if "display" in event:
                self.displays.append(event["display"])
            elif "text" in event:
                self.displays.append({"text/plain": event["text"].removesuffix("\n")})
            if "rows" in event:
                self._rows = output[slice(*event["rows"])]

    def to_ipc(self) -> memoryview:
        """The bytes of the rows, as an Arrow stream."""
        if self._rows is None:
            raise ValueError("the cell gave no rows")
        return self._rows

    def to_arrow(self) -> pyarrow.Table:
        import pyarrow.ipc

        if self._rows is None:
            return pyarrow.table({})
        return pyarrow.ipc.open_stream(pyarrow.py_buffer(self._rows)).read_all()

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """The options are those of `pyarrow.Table.to_pandas`."""
        table = self.to_arrow()
        frame = table.to_pandas(**options)
        for place, column in enumerate([] if "types_mapper" in options else table.columns):
            if (values := _nullable(column)) is not None:
                frame.isetitem(place, values)
        return frame

    def to_polars(self) -> polars.DataFrame:
        import polars

        if self._rows is None:
            return polars.DataFrame()
        return polars.read_ipc_stream(bytes(self._rows))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    @cached_property
    def _stream(self) -> Stream:
        from ._arrow import Stream

        return Stream(self._rows or memoryview(b""))

    @property
    def columns(self) -> list[str]:
        return [field.name for field in self._stream.fields]

    def __len__(self) -> int:
        return len(self._stream)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        names = self.columns
        return (dict(zip(names, row, strict=True)) for row in self._stream)

    def item(self) -> Any:
        """The value of a result that has one row of one column, as `count` and `1 + 2` do."""
        if (len(self), len(self.columns)) != (1, 1):
            raise ValueError(f"there are {len(self)} rows of {len(self.columns)} columns, not one")
        return next(iter(self._stream))[0]

    def __repr__(self) -> str:
        return "\n".join(bundle["text/plain"] for bundle in self.displays)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Bundle:
        return self.displays[-1] if self.displays else {}

    def __reduce__(self) -> tuple[Any, ...]:
        events: list[dict[str, Any]] = [{"display": bundle} for bundle in self.displays]
        if self._rows is not None:
            events.append({"rows": [0, len(self._rows)]})
        return _restore, (events, bytes(self._rows or b""))


def _restore(events: list[dict[str, Any]], output: bytes) -> Result:
    return Result(events, memoryview(output))
