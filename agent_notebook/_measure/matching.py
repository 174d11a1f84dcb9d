"""When two values count as the same answer. Each is made into a key by the schema's type, and the keys are compared."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterator
from datetime import date, datetime, timezone
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import TypeAdapter

from .._values.tables.kinds import ANY, Kind

_READERS = {kind.__name__: TypeAdapter(kind).validate_python for kind in (bool, int, float, date, datetime)}
_read_decimal = TypeAdapter(Decimal).validate_python
_GAPS = {"", "nan", "NaN", "<NA>", "NaT", "#N/A"}  # as pandas and spreadsheets print them
_NULL_WORDS = {"none", "null", "n/a"}
_WHOLE_FLOAT = re.compile(r"-?\d+\.0")


class _Unknown(Enum):
    UNKNOWN = "unknown"


UNKNOWN = _Unknown.UNKNOWN  # in place of a key: this field of this row has no truth


class Items(frozenset[tuple[Hashable, int]]):
    """The key of a list or a set: each item's key with its count, so order does not matter and duplicates do."""


def key_of(value: Any, kind: Kind) -> Hashable:
    """For a validated value, or its JSON. None is the answer null. Raises `ValueError` if it is not of this kind."""
    is_empty_list = kind.name == "list" and isinstance(value, list | tuple | set) and not value
    if value is None or (kind.nullable and (is_empty_list or is_blank(value, kind))):
        return None
    if kind.form == "decimal":
        number = _read_decimal(value)
        return int(number) if number.adjusted() < 308 and number == int(number) else float(number)
    if kind.name == "enum":
        return choice_for(value, kind.choices)
    if kind.name in _READERS:
        return _scalar(value, kind.name)
    if isinstance(value, list | tuple) and kind.name in ("list", "any"):
        keys = map(key_of, value, item_kinds(kind))
        return tuple(keys) if kind.form == "tuple" else Items(Counter(keys).items())
    if isinstance(value, dict) and kind.name in ("object", "any"):
        pairs = ((name, key_of(item, kind.fields.get(name, kind.others or ANY))) for name, item in value.items())
        return frozenset(pair for pair in pairs if pair[1] is not None)
    if kind.name not in ("str", "any"):
        raise ValueError
    return _tidy(value)


def item_kinds(kind: Kind) -> Iterator[Kind]:
    return itertools.chain(kind.places, itertools.repeat(kind.item or ANY))


def is_blank(value: Any, kind: Kind) -> bool:
    """A word such as "None" is no blank where it is a label, or text that cannot be null. "NA" may be Namibia."""
    if not isinstance(value, str):
        return value is None
    text = value.strip()
    is_text = kind.name in ("str", "any") and not kind.form
    words = _NULL_WORDS if is_text else {*_NULL_WORDS, "na"}
    if text not in _GAPS and (text.lower() not in words or (is_text and not kind.nullable)):
        return False
    return not text or _tidy(text) not in map(_tidy, kind.choices or (kind.item or ANY).choices)


def choice_for(value: Any, choices: tuple[str, ...]) -> str:
    if value in choices:
        return str(value)
    [choice] = [choice for choice in choices if _tidy(choice) == _tidy(value)]  # none, or several, is a ValueError
    return choice


def _tidy(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError
    text = unicodedata.normalize("NFC", str(value)).replace("\r\n", "\n").strip().removesuffix(".").rstrip().casefold()
    return text[:-2] if _WHOLE_FLOAT.fullmatch(text) else text  # a gap in a column turns its 3 into 3.0


def _scalar(value: Any, name: str) -> Hashable:
    read: Hashable = _READERS[name](value)
    if isinstance(read, datetime) and read.tzinfo:
        return read.astimezone(timezone.utc).replace(tzinfo=None)
    return float(f"{read:.12g}") if name == "float" else read
