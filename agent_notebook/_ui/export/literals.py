"""A value as Python source that makes it again, with no pickle. Text only ever enters the source through `repr`."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import keyword
import math
import pathlib
import sys
import textwrap
import uuid
import zoneinfo
from collections.abc import Iterable, Mapping
from typing import Any

DATA_CHARS = 2_000_000  # of source, for one value
_WIDTH = 96
_ALIASES = {"pandas": "pd", "polars": "pl", "pyarrow": "pa", "numpy": "np"}


class Unwritable(Exception):
    """Its message finishes a sentence that starts with the variable's name."""


def too_large() -> Unwritable:
    return Unwritable(f"takes more than {DATA_CHARS:,} characters as code. Save it to a file, and load that here")


def is_from(value: object, library: str, *classes: str) -> bool:
    return library in sys.modules and isinstance(value, tuple(getattr(sys.modules[library], it) for it in classes))


def bracketed(opening: str, items: Iterable[str], closing: str, *, fill: bool = False) -> str:
    """On one line if that fits. Otherwise an item to a line, or with `fill` as many as fit."""
    parts, size = [], 0
    for item in items:
        parts.append(item)
        if (size := size + len(item) + 2) > DATA_CHARS:
            raise too_large()
    if size + len(opening) <= _WIDTH and not any("\n" in part for part in parts):
        return opening + ", ".join(parts) + closing
    lines: list[str] = []
    for part in parts:
        if fill and lines and len(lines[-1]) + len(part) < _WIDTH and "\n" not in lines[-1] + part:
            lines[-1] += f" {part},"
        else:
            lines.append(f"{part},")
    return "\n".join([opening, textwrap.indent("\n".join(lines), "    "), closing])


def call(function: str, *arguments: str) -> str:
    return bracketed(f"{function}(", arguments, ")")


class Literals:
    """Writes values for a notebook whose variables are `namespace`, and gathers the imports that they need."""

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self._namespace = namespace
        self.modules: dict[str, str] = {}  # by alias

    def module(self, name: str) -> str:
        """Its alias, which must not replace a variable, as `datetime` would after `from datetime import datetime`."""
        alias, module = _ALIASES.get(name, name.replace(".", "_")), sys.modules[name]
        while self._namespace.get(alias, module) is not module:
            alias = f"_{alias}"
        self.modules[alias] = name
        return alias

    def listed(self, values: Iterable[Any]) -> str:
        return bracketed("[", map(self.of, values), "]", fill=True)

    def of(self, value: Any) -> str:
        kind = type(value)
        if value is None or kind in (bool, int, str, bytes):
            return repr(value)
        if kind is float:
            return repr(value) if math.isfinite(value) else f"float('{value}')"
        if kind is list:
            return self.listed(value)
        if kind is tuple:
            return f"({self.of(value[0])},)" if len(value) == 1 else bracketed("(", map(self.of, value), ")", fill=True)
        if kind in (set, frozenset):
            return f"{kind.__name__}({bracketed('[', sorted(map(self.of, value)), ']', fill=True)})"
        if kind is dict:
            return bracketed("{", (f"{self.of(key)}: {self.of(item)}" for key, item in value.items()), "}")
        if kind in (datetime.date, datetime.datetime, datetime.time, datetime.timedelta):
            return self._time(value)
        if kind in (decimal.Decimal, uuid.UUID) or is_from(value, "pydantic", "AnyUrl"):
            return f"{self._class(kind)}({str(value)!r})"
        if isinstance(value, pathlib.Path):
            return f"{self.module('pathlib')}.Path({value.as_posix()!r})"
        if isinstance(value, enum.Enum):
            return f"{self._class(kind)}({self.of(value.value)})"
        if is_from(value, "pydantic", "BaseModel"):
            return self._model(value)
        if dataclasses.is_dataclass(kind):
            names = [field.name for field in dataclasses.fields(value) if field.init]
            return call(self._class(kind), *self._keywords({name: getattr(value, name) for name in names}))
        return self.of_library(value)

    def of_library(self, value: Any) -> str:
        raise Unwritable(f"holds a {type(value).__name__}, which cannot be written as code")

    def _time(self, value: Any) -> str:
        module, zone = self.module("datetime"), getattr(value, "tzinfo", None)
        if isinstance(value, datetime.timedelta):
            return module + repr(value).removeprefix("datetime")
        if isinstance(zone, zoneinfo.ZoneInfo):
            naive = self._time(value.replace(tzinfo=None))
            return f"{naive}.replace(tzinfo={self.module('zoneinfo')}.ZoneInfo({zone.key!r}), fold={value.fold})"
        return f"{module}.{type(value).__name__}.fromisoformat({value.isoformat()!r})"

    def _model(self, value: Any) -> str:
        """Validating it again would apply each validator twice."""
        fields, given = dict(value), value.model_fields_set
        arguments = self._keywords(fields)
        if given != fields.keys():
            arguments.insert(0, f"_fields_set={self.of(given)}")
        return call(f"{self._class(type(value))}.model_construct", *arguments)

    def _keywords(self, fields: dict[str, Any]) -> list[str]:
        if all(name.isascii() and name.isidentifier() and not keyword.iskeyword(name) for name in fields):
            return [f"{name}={self.of(item)}" for name, item in fields.items()]
        return [f"**{self.of(fields)}"]

    def _class(self, kind: type) -> str:
        path, home = kind.__qualname__.split("."), kind.__module__
        if all(map(str.isidentifier, path)) and not home.startswith("agent_notebook"):
            if home == self._namespace.get("__name__"):
                return kind.__qualname__
            if hasattr(sys.modules.get(home), path[0]):
                return f"{self.module(home)}.{kind.__qualname__}"
        raise Unwritable(f"holds a {kind.__name__}, a class that the notebook cannot name")
