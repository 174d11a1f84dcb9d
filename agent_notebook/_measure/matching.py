"""When two values count as the same answer. Each is made into a key by the schema's type, and the keys are compared."""

from __future__ import annotations

import ast
import json
import unicodedata
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from datetime import date, datetime, timezone
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import TypeAdapter

from .._values.tables.kinds import ANY, Kind

_READERS = {kind.__name__: TypeAdapter(kind).validate_python for kind in (bool, int, float, date, datetime)}


class _Unknown(Enum):
    UNKNOWN = "unknown"


UNKNOWN = _Unknown.UNKNOWN  # in place of a key: this field of this row has no truth


class Items(frozenset[tuple[Hashable, int]]):
    """The key of a list or a set: each item's key with its count, so order does not matter and duplicates do."""


def key_of(value: Any, kind: Kind) -> Hashable:
    """Raises `ValueError` for a value that no answer of this kind could equal."""
    if value is None:
        return None
    if kind.name == "str":
        return _tidy(value)
    if kind.name == "enum":
        return _choice(value, kind.choices)
    if kind.name in _READERS:
        return _scalar(value, kind.name)
    if kind.name != "any" and isinstance(value, str):
        value = _literal(value)
    if isinstance(value, list | tuple) and kind.name != "object":
        return Items(Counter(key_of(item, kind.item or ANY) for item in value).items())
    if isinstance(value, dict) and kind.name != "list":
        items = ((name, key_of(item, kind.fields.get(name, ANY))) for name, item in value.items() if item is not None)
        return frozenset(items)
    if kind.name != "any":
        raise ValueError
    return _tidy(value)


def _tidy(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError
    if isinstance(value, float) and value.is_integer():  # a column of whole numbers with a gap in it
        value = int(value)
    text = unicodedata.normalize("NFC", str(value)).replace("\r\n", "\n")
    return text.strip().removesuffix(".").rstrip().casefold()


def _choice(value: Any, choices: tuple[str, ...]) -> str:
    if value in choices:
        return str(value)
    [choice] = [choice for choice in choices if _tidy(choice) == _tidy(value)]  # none, or several, is a ValueError
    return choice


def _scalar(value: Any, name: str) -> Hashable:
    if name in ("date", "datetime") and isinstance(value, int | float | Decimal):  # it would be read as seconds
        raise ValueError
    read = _READERS[name](value.strip().removesuffix(".") if isinstance(value, str) else value)
    if isinstance(read, datetime) and read.tzinfo:
        return read.astimezone(timezone.utc).replace(tzinfo=None)
    return float(f"{read:.12g}") if name == "float" else read


def _literal(text: str) -> Any:
    """A list or dict that has been through a CSV file."""
    with suppress(ValueError):
        return json.loads(text)
    try:
        return ast.literal_eval(text.strip())
    except (SyntaxError, TypeError):
        raise ValueError from None
