"""Python's own values from the Arrow streams that weir writes, for use with no other package.

The numbers of slots and types are those of Arrow's Schema.fbs and Message.fbs.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from enum import IntEnum
from itertools import pairwise
from typing import Any

EPOCH = datetime(1970, 1, 1)
SCHEMA_MESSAGE, DICTIONARY_MESSAGE = 1, 2


class Type(IntEnum):
    NULL = 1
    INT = 2
    FLOAT = 3
    BINARY = 4
    UTF8 = 5
    BOOL = 6
    DECIMAL = 7
    DATE = 8
    TIME = 9
    TIMESTAMP = 10
    LIST = 12
    STRUCT = 13
    FIXED_BINARY = 15
    MAP = 17
    DURATION = 18


class Table:
    """A table of FlatBuffers, whose fields go by their slots."""

    def __init__(self, data: memoryview, link: int) -> None:
        self.data = data
        self.at = link + self._read("I", link)

    def _read(self, code: str, at: int) -> int:
        return int(struct.unpack_from(f"<{code}", self.data, at)[0])

    def _place(self, slot: int) -> int:
        vtable = self.at - self._read("i", self.at)
        entry = 4 + 2 * slot
        offset = self._read("H", vtable + entry) if entry < self._read("H", vtable) else 0
        return self.at + offset if offset else 0

    def _vector(self, slot: int, size: int) -> range:
        if not (link := self._place(slot)):
            return range(0)
        start = link + self._read("I", link) + 4
        return range(start, start + size * self._read("I", start - 4), size)

    def has(self, slot: int) -> bool:
        return self._place(slot) != 0

    def integer(self, slot: int, code: str = "i") -> int:
        return self._read(code, self._place(slot)) if self.has(slot) else 0

    def table(self, slot: int) -> Table:
        return Table(self.data, self._place(slot))

    def tables(self, slot: int) -> list[Table]:
        return [Table(self.data, link) for link in self._vector(slot, 4)]

    def pairs(self, slot: int) -> Iterator[tuple[int, ...]]:
        return (struct.unpack_from("<qq", self.data, at) for at in self._vector(slot, 16))

    def text(self, slot: int) -> str:
        places = self._vector(slot, 1)
        return str(self.data[places.start : places.stop], "utf-8")


class Field:
    def __init__(self, table: Table) -> None:
        self.name = table.text(0)
        self.type = Type(table.integer(2, "B"))
        self.parameters = table.table(3)
        self.encoding = table.table(4) if table.has(4) else None
        self.children = [Field(child) for child in table.tables(5)]
        self.metadata = {pair.text(0): pair.text(1) for pair in table.tables(6)}


def zone_of(name: str) -> tzinfo:
    if name == "UTC":
        return timezone.utc
    if re.fullmatch(r"[+-]\d\d:?\d\d", name):
        return datetime.strptime(name, "%z").tzinfo or timezone.utc

    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def time_reader(field: Field) -> Callable[[int], timedelta | time | datetime]:
    """Python's times end at the microsecond, so any nanoseconds are dropped."""
    per_second = 1000 ** field.parameters.integer(0, "h")

    def span(count: int) -> timedelta:
        return timedelta(microseconds=count * 1_000_000 // per_second)

    if field.type == Type.DURATION:
        return span
    if field.type == Type.TIME:
        return lambda count: (EPOCH + span(count)).time()
    if not field.parameters.has(1):
        return lambda count: EPOCH + span(count)
    zone, start = zone_of(field.parameters.text(1)), EPOCH.replace(tzinfo=timezone.utc)
    return lambda count: (start + span(count)).astimezone(zone)


def converter_of(field: Field) -> Callable[[Any], Any] | None:
    """From what is stored for a value that is not null, to that value; None if they are one."""
    match field.type, field.metadata.get("ARROW:extension:name"):
        case _, "arrow.json":
            from json import loads

            return loads
        case _, "arrow.uuid":
            from uuid import UUID

            return lambda stored: UUID(bytes=stored)
        case Type.UTF8, _:
            return bytes.decode
        case Type.DECIMAL, _:
            exponent = f"e-{field.parameters.integer(1)}"
            return lambda b: Decimal(f"{int.from_bytes(b, 'little', signed=True)}{exponent}")
        case Type.DATE, _:
            return lambda days: date.fromordinal(EPOCH.toordinal() + days)
        case Type.TIME | Type.TIMESTAMP | Type.DURATION, _:
            return time_reader(field)
        case Type.MAP, _:
            return lambda entries: {entry["key"]: entry["value"] for entry in entries}
    return None


class Batch:
    """The arrays of one message, which are read once, in the order of their fields."""

    def __init__(self, header: Table, body: memoryview, dictionaries: dict[int, list[str]]) -> None:
        self.nodes = header.pairs(1)
        self.buffers = (body[start : start + size] for start, size in header.pairs(2))
        self.dictionaries = dictionaries

    def _numbers(self, code: str) -> Sequence[Any]:
        buffer = next(self.buffers)
        return struct.unpack(f"<{len(buffer) // struct.calcsize(code)}{code}", buffer)

    def _integers(self, bits: int, signed: int = True) -> Sequence[int]:
        code = {8: "B", 16: "H", 32: "I", 64: "Q"}[bits]
        return self._numbers(code.lower() if signed else code)

    def _bits(self, count: int) -> list[bool]:
        digits = f"{int.from_bytes(next(self.buffers), 'little'):0{count}b}"
        return [digit == "1" for digit in digits[::-1][:count]]

    def _fixed(self, size: int) -> list[bytes]:
        data = bytes(next(self.buffers))
        return [data[at : at + size] for at in range(0, len(data), size)]

    def _stored(self, field: Field, count: int) -> Sequence[Any]:
        parameter = field.parameters.integer
        match field.type:
            case Type.INT:
                return self._integers(parameter(0), parameter(1, "B"))
            case Type.FLOAT:
                return self._numbers("efd"[parameter(0, "h")])
            case Type.BOOL:
                return self._bits(count)
            case Type.DECIMAL:
                return self._fixed(parameter(2) // 8)
            case Type.FIXED_BINARY:
                return self._fixed(parameter(0))
            case Type.DATE:
                return self._integers(32)
            case Type.TIME:
                return self._integers(parameter(1))
            case Type.TIMESTAMP | Type.DURATION:
                return self._integers(64)
            case Type.STRUCT:
                columns = {child.name: self.column(child) for child in field.children}
                return [{name: columns[name][row] for name in columns} for row in range(count)]
        offsets = self._integers(32)
        items = self.column(field.children[0]) if field.children else bytes(next(self.buffers))
        return [items[start:end] for start, end in pairwise(offsets)]

    def names(self) -> list[str]:
        """The entries of a dictionary, which weir makes only of strings."""
        _validity, offsets, data = next(self.buffers), self._integers(32), next(self.buffers)
        return [str(data[start:end], "utf-8") for start, end in pairwise(offsets)]

    def column(self, field: Field) -> Sequence[Any]:
        count, nulls = next(self.nodes)
        if field.type == Type.NULL:
            return [None] * count
        valid = self._bits(count if nulls else 0)
        convert: Callable[[Any], Any] | None
        if field.encoding:
            codes = field.encoding.table(1)
            stored = self._integers(codes.integer(0), codes.integer(1, "B"))
            convert = self.dictionaries[field.encoding.integer(0, "q")].__getitem__
        else:
            stored, convert = self._stored(field, count), converter_of(field)
        if not nulls:
            return list(map(convert, stored) if convert else stored)
        return [
            None if not is_valid else convert(value) if convert else value
            for value, is_valid in zip(stored, valid, strict=True)
        ]


class Stream:
    """Rows as tuples. Only one batch at a time is decoded."""

    def __init__(self, data: memoryview) -> None:
        self.fields: list[Field] = []
        self._dictionaries: dict[int, list[str]] = {}
        self._batches: list[tuple[Table, memoryview]] = []
        while data and (size := int.from_bytes(data[4:8], "little")):
            message, data = Table(data[8 : 8 + size], 0), data[8 + size :]
            length = message.integer(3, "q")
            self._take(message.integer(1, "B"), message.table(2), data[:length])
            data = data[length:]

    def _take(self, kind: int, header: Table, body: memoryview) -> None:
        if kind == SCHEMA_MESSAGE:
            self.fields = [Field(table) for table in header.tables(1)]
        elif kind == DICTIONARY_MESSAGE:
            self._dictionaries[header.integer(0, "q")] = Batch(header.table(1), body, {}).names()
        else:
            self._batches.append((header, body))

    def __len__(self) -> int:
        return sum(header.integer(0, "q") for header, _ in self._batches)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for header, body in self._batches:
            batch = Batch(header, body, self._dictionaries)
            columns = [batch.column(field) for field in self.fields]
            yield from zip(*columns, strict=True) if columns else [()] * header.integer(0, "q")
