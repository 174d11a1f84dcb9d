"""A value written out with nothing left out. A `repr` is trusted only for types that are known not to abridge it."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import fractions
import pathlib
import uuid
from collections import deque
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from ..optional_types import is_a
from ..sent.text import text_or_none
from .table_lines import as_frame, is_table, table_lines

_EXACT = (
    *(type(None), str, int, float, complex, range, enum.Enum, decimal.Decimal, fractions.Fraction),
    *(uuid.UUID, datetime.date, datetime.time, datetime.timedelta, datetime.tzinfo, pathlib.PurePath),
)
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", dict: "{}"}


class TooLong(Exception):
    pass


class Opaque(Exception):
    """Holds the name of a type whose content cannot be written out."""


class FullWriter:
    """Writes one value, and gives up as soon as that takes more than `room` characters."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._open: set[int] = set()

    def write(self, value: Any) -> str:
        if _is_exact(value):
            return self._counted(str(value) if is_a(value, "numpy", "generic") else repr(value))
        if isinstance(value, bytes | bytearray):
            return self._counted(repr(self._decoded(value)))
        if is_a(value, "shapely", "Geometry"):
            return self._counted(value.wkt)
        if id(value) in self._open:
            return self._counted(f"<the {type(value).__name__} that holds this>")
        self._open.add(id(value))
        text = self._composite(value)
        self._open.remove(id(value))
        return text

    def _composite(self, value: Any) -> str:
        if is_table(value):
            frame = as_frame(value)
            self._expect(len(frame) * frame.shape[1])
            lines = "\n".join(table_lines(frame, 0, len(frame), frame.shape[1], self.cell))
            return lines if len(self._open) == 1 else f"<table\n{lines}\n>"
        if is_a(value, "numpy", "ndarray"):
            self._expect(value.size)
            # tolist() would turn nanosecond times into integers.
            return self.write((value.astype(str) if value.dtype.kind in "mM" else value).tolist())
        if (fields := _fields(value)) is not None:
            return f"{type(value).__name__}({self._joined(f'{name}={self.write(item)}' for name, item in fields)})"
        if isinstance(value, Mapping):
            text, brackets = self._joined(f"{self.write(k)}: {self.write(v)}" for k, v in value.items()), "{}"
        elif isinstance(value, list | tuple | set | frozenset | deque):
            text, brackets = self._joined(map(self.write, value)), _BRACKETS.get(type(value), "[]")
        else:
            raise Opaque(type(value).__name__)
        if type(value) is tuple and len(value) == 1:
            text += ","
        text = brackets[0] + text + brackets[1]
        return text if type(value) in _BRACKETS else f"{type(value).__name__}({text})"

    def cell(self, value: Any) -> str:
        """As in a table, where text has no quotes."""
        if isinstance(value, bytes | bytearray):
            value = self._decoded(value)
        return self._counted(str(value)) if _is_exact(value) else self.write(value)

    def _decoded(self, data: bytes | bytearray) -> str:
        self._expect(len(data) // 4)
        if (text := text_or_none(data)) is None:
            raise Opaque("run of binary data")
        return text

    def _joined(self, parts: Iterable[str]) -> str:
        self._room -= 2  # the brackets, so that empty containers count too
        self._expect(0)
        return ", ".join(parts)

    def _counted(self, text: str) -> str:
        self._expect(len(text))
        self._room -= len(text)
        return text

    def _expect(self, size: int) -> None:
        if size > self._room:
            raise TooLong


def _is_exact(value: Any) -> bool:
    return (
        isinstance(value, _EXACT)
        or is_a(value, "numpy", "generic")
        or is_a(value, "pandas", "Period", "Interval", "DateOffset")
        or is_a(value, "pandas.api.typing", "NAType", "NaTType")
    )


def _fields(value: Any) -> Iterable[tuple[str, Any]] | None:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    if is_a(value, "pydantic", "BaseModel"):
        return list(value)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return zip(value._fields, value, strict=True)
    return vars(value).items() if isinstance(value, SimpleNamespace) else None
