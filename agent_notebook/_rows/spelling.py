"""One way to write each value in a prompt, whatever dtype its file gave it. It depends on that value alone."""

from __future__ import annotations

import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any

from .._values.optional_types import is_a

_SETTLED = {str, int, bool, NoneType, date}
_EXACT_WHOLE = 2**53  # past this a float has lost digits, which writing it out in full would hide


def spelled(values: list[Any]) -> list[Any]:
    """The same list, if no value in it needs to change."""
    if set(map(type, values)) <= _SETTLED:
        return values
    new = list(map(_spelled, values))
    return values if all(map(operator.is_, new, values)) else new


def header_text(name: str) -> str:
    """A spreadsheet's date header is read as a midnight, and a year as 2019.0 if its column had a blank."""
    found = re.fullmatch(r"(\d{4}-\d\d-\d\d) 00:00:00|(-?\d+)\.0", name)
    return found[1] or found[2] if found else name


def _spelled(value: Any) -> Any:
    if type(value) in _SETTLED:
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) <= _EXACT_WHOLE else value
    if isinstance(value, list):
        return spelled(value)
    if isinstance(value, dict):
        items = list(value.values())
        return value if (new := spelled(items)) is items else dict(zip(value, new, strict=True))
    if isinstance(value, Decimal):
        return _number(value)
    if type(value).__name__ in ("NaTType", "NAType"):  # inside a list or a dict
        return None
    if is_a(value, "numpy", "datetime64", "timedelta64"):
        return _numpy_time(value)
    if isinstance(value, datetime):
        is_date = value.tzinfo is None and value.time() == time() and not getattr(value, "nanosecond", 0)
        return value.date() if is_date and 1 <= value.year <= date.max.year else value
    return _duration(value) if isinstance(value, timedelta) else value


def _number(value: Decimal) -> Any:
    if not value.is_finite():
        return None if value.is_nan() else float(value)
    if value == value.to_integral_value() and value.adjusted() < 100:
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else re.sub(r"(\.\d*?)0+$", r"\1", str(value))


def _numpy_time(value: Any) -> Any:
    coarse = value.astype(f"{value.dtype.kind}8[us]")
    plain = coarse.item()  # None for NaT, and an int past the year 9999
    return _spelled(plain) if plain is None or (coarse == value and not isinstance(plain, int)) else value


def _duration(value: timedelta) -> Any:
    """As Python writes one, except that an hour less than nothing is -1:00:00, and not -1 day, 23:00:00."""
    if getattr(value, "nanoseconds", 0):
        return value
    size = abs(value)
    return "-" * (value < timedelta()) + str(timedelta(size.days, size.seconds, size.microseconds))
