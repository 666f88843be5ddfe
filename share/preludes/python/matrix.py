"""The N operator: rows to a NumPy matrix, the code, and back."""

from __future__ import annotations

import itertools
import re
import sys
from collections.abc import Iterable
from types import CodeType
from typing import Any

try:
    import numpy as np  # type: ignore[import-not-found, unused-ignore]
except ImportError as error:
    raise ImportError(f"{sys.executable} lacks NumPy: install python3-numpy") from error

NUMBER = re.compile(r"(?ai)\s*[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|nan)")
CELLS_AT_ONCE = 65536


def number(cell: str) -> float:
    """The number that starts a cell, or 0, as in the cell operators."""
    match = NUMBER.match(cell)
    return float(match[0]) if match else 0.0


def parse(lines: list[str]) -> Any:
    """Short rows are filled with zeros."""
    if all(lines):
        try:
            return np.loadtxt(lines, delimiter="\t", comments=None, ndmin=2)
        except ValueError:
            pass
    rows = [line.rstrip("\t").split("\t") for line in lines]
    matrix = np.zeros((len(rows), max(map(len, rows))))
    for index, row in enumerate(rows):
        matrix[index, : len(row)] = [number(cell) for cell in row]
    return matrix


def write(prefix: str, result: object) -> None:
    """Anything but a matrix is written as one column."""
    matrix = np.asarray(result).astype(float) + 0.0  # the sum turns -0 into 0
    if matrix.ndim != 2:
        matrix = matrix.reshape(-1, 1)
    template = "\t".join(["%.15g"] * matrix.shape[1]) + "\n"
    step = max(1, CELLS_AT_ONCE // max(1, matrix.shape[1]))
    for start in range(0, len(matrix), step):
        rows = matrix[start : start + step]
        text = (template * len(rows)) % tuple(rows.ravel().tolist())
        text = text.replace("inf", "Inf").replace("nan", "NaN")
        sys.stdout.write(prefix + text[:-1].replace("\n", "\n" + prefix) + "\n")


def partitions(lines: Iterable[str], keys: int) -> Iterable[tuple[str, list[str]]]:
    """Each run of rows that share their first cells: those cells, and the rest of each row."""
    if not keys:
        rows = list(lines)
        return [("", rows)] if rows else []
    split = ([*line.split("\t", keys), *[""] * keys][: keys + 1] for line in lines)
    groups = itertools.groupby(split, lambda cells: cells[:keys])
    return (("\t".join([*key, ""]), [cells[keys] for cells in group]) for key, group in groups)


def run(code: CodeType, keys: int, lines: Iterable[str], names: dict[str, Any]) -> None:
    for prefix, rows in partitions(lines, keys):
        names["x"] = parse(rows)
        exec(code, names)
        write(prefix, names["x"])
