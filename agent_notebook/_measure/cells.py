"""What a frame, a spreadsheet or a CSV file holds in a column, as the JSON that a model would have answered."""

from __future__ import annotations

import ast
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from .._values.optional_types import is_a
from .._values.tables.kinds import ANY, Kind
from .matching import choice_for, is_blank, item_kinds

_read_bool, _read_datetime = TypeAdapter(bool).validate_python, TypeAdapter(datetime).validate_python

_GROUPED = r"[+-]?(\d*|[1-9]\d{{0,2}}(\{0}\d{{2,3}})*\{0}\d{{3}})(\{1}\d*)?([eE][+-]?\d{{1,3}})?"
_NUMBERS = {".": re.compile(_GROUPED.format(",", ".")), ",": re.compile(_GROUPED.format(".", ","))}  # by decimal mark
_AROUND_DIGITS = re.compile(r"^[$€£¥]\s*|(?<=^-)[$€£¥]|\s*[$€£¥]$|(?<=\d)[\s'’](?=\d{3}(?!\d))")

_YEAR_LAST = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4})")
_YEAR_FIRST = re.compile(r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)")
_CLOCK = re.compile(r"(?i),?[T ]\s*(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?)\s*([ap]m)?\s*(Z|UTC|[+-]\d\d:?\d\d)?$")
_WITH_MONTH_NAMES = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")

_SEPARATORS = ";|\n,"
_STARTS_LITERAL = re.compile(r"[\[({]|(set|frozenset|array)\(")
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.+-]+|\S""")
_CONSTANTS = {"nan": None, "NaN": None, "NaT": None, "null": None, "true": True, "false": False}
_WRAPPERS = re.compile(r"Decimal|Timestamp|UUID|array|set|frozenset|(u?int|float|datetime)\d+|str_")


class Ambiguous(ValueError):
    """Its message is the fix."""


class Cells:
    """A spelling such as 01/02/2024 is read as the column's other values show, or else refused."""

    def __init__(self, column: list[Any]) -> None:
        self._texts = {value.strip() for value in column if isinstance(value, str)}

    def read(self, value: Any, kind: Kind) -> Any:
        """Raises `ValueError`."""
        value = _builtin(value)
        if value is None or (kind.nullable and is_blank(value, kind)):
            return None
        if kind.name in ("int", "float") or kind.form == "decimal":
            return self._number(value, kind)
        if kind.name in ("date", "datetime"):
            return self._moment(value, kind)
        if kind.name == "bool":
            return _read_bool(re.sub(r"\.0?$", "", value.strip()) if isinstance(value, str) else value)
        if kind.name == "enum":
            return choice_for(value, kind.choices)
        if kind.name == "str":
            return _text(value)
        if isinstance(value, str):
            value = self._parts(value.strip(), kind)
        if isinstance(value, Mapping) and kind.name != "list":
            others = kind.others or ANY
            return {str(name): self.read(item, kind.fields.get(name, others)) for name, item in value.items()}
        if kind.name == "object" or (kind.form == "tuple" and isinstance(value, set | frozenset)):
            raise ValueError
        if isinstance(value, list | tuple | set | frozenset):
            return list(map(self.read, value, item_kinds(kind)))
        return to_jsonable_python(value, fallback=str) if kind.name == "any" else self.read([value], kind)

    def _number(self, value: Any, kind: Kind) -> int | float | str:
        if isinstance(value, str):
            value = self._written_number(value, kind)
        if not isinstance(value, int | float | Decimal) or not math.isfinite(Decimal(value)):
            raise ValueError
        if kind.form == "decimal":  # past 15 digits, a float has only the noise of arithmetic
            return f"{value:.15g}" if isinstance(value, float) else str(Decimal(value))
        if kind.name == "int" and value != int(value):
            raise ValueError
        return int(value) if kind.name == "int" else float(value)

    def _written_number(self, text: str, kind: Kind) -> Decimal:
        text = _bare_number(text)
        readings = _numbers_in(text)
        if len(set(readings.values())) > 1:
            marks = self._decimal_marks
            if len(marks) == 1:
                return readings[next(iter(marks))]
            if kind.name == "int" and "," in text and not marks:
                return readings["."]
            if "," in text or marks or kind.name == "int" or self._has_commas_in_numbers:
                raise Ambiguous("Make the column numbers, as read_csv does with decimal= and thousands=.")
        if not readings:
            raise ValueError
        return next(iter(readings.values()))

    @cached_property
    def _decimal_marks(self) -> set[str]:
        readings = (_numbers_in(_bare_number(text)) for text in self._texts)
        return {mark for found in readings if len(found) == 1 for mark in found}

    @cached_property
    def _has_commas_in_numbers(self) -> bool:
        return any("," in text and _numbers_in(_bare_number(text)) for text in self._texts)

    def _moment(self, value: Any, kind: Kind) -> str:
        if isinstance(value, str):
            value = self._written_moment(value.strip().removesuffix("."))
        if not isinstance(value, date):  # a number could be seconds, a spreadsheet's days, or a year
            raise ValueError
        if not isinstance(value, datetime):
            value = datetime.combine(value, time())
        if kind.name == "date" and value.time() != time():
            raise ValueError
        return value.date().isoformat() if kind.name == "date" else datetime.isoformat(value)

    def _written_moment(self, text: str) -> date:
        if not (clock := _CLOCK.search(text)):
            return self._day(text)
        hour, rest, half, zone = clock.groups("")
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
        return _read_datetime(f"{self._day(text[: clock.start()].strip())}T{hours:02}{rest}{zone.replace('UTC', 'Z')}")

    def _day(self, text: str) -> date:
        if match := _YEAR_FIRST.fullmatch(text):
            return date(*map(int, match.groups()))
        if match := _YEAR_LAST.fullmatch(text):
            first, second, year = map(int, match.groups())
            if first == second or max(first, second) > 12:
                return date(year, min(first, second), max(first, second))
            if len(self._day_is_first) != 1:
                raise Ambiguous("Write dates as YYYY-MM-DD, or convert the column with pd.to_datetime and its format=.")
            return date(year, second, first) if True in self._day_is_first else date(year, first, second)
        words = " ".join(re.split(r"[\s,.-]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text)))
        for layout in _WITH_MONTH_NAMES:
            with suppress(ValueError):
                return datetime.strptime(words, layout).date()
        raise ValueError

    @cached_property
    def _day_is_first(self) -> set[bool]:
        pairs = ((int(match[1]), int(match[2])) for match in map(_YEAR_LAST.match, self._texts) if match)
        return {first > 12 for first, second in pairs if max(first, second) > 12}

    def _parts(self, text: str, kind: Kind) -> Any:
        """The list or dict that `text` stands for."""
        if _STARTS_LITERAL.match(text):
            with suppress(ValueError):
                return _literal(text)
            if kind.name == "list" and text[0] + text[-1] in ("[]", "()", "{}"):
                text = text[1:-1]
                if re.search(r"""[\[{"]|(^|[\s,])'|\.\.\.""", text):  # damaged, or cut short when it was printed
                    raise ValueError
            elif kind.name == "list" and text[0] in "[{":
                raise ValueError
        return self._split(text, kind) if kind.name == "list" else text

    def _split(self, text: str, kind: Kind) -> list[str]:
        item = kind.item or ANY
        separator = next((mark for mark in _SEPARATORS if mark in text), None)
        if item.name in ("enum", "date", "datetime"):  # which may hold a comma
            with suppress(ValueError):
                self.read(text, item)
                return [text]
        elif item.name in ("int", "float") or item.form == "decimal":
            if separator == "," and (_NUMBERS["."] if item.name == "int" else _NUMBERS[","]).fullmatch(text):
                raise Ambiguous("Write a list in brackets, as in [1, 234].")
        elif separator and len(self._separators) > 1:
            raise Ambiguous('Use one separator in the column, or write lists in brackets, as in ["a, b", "c"].')
        return [part.strip() for part in text.split(separator or ",") if part.strip()]

    @cached_property
    def _separators(self) -> set[str]:
        return {mark for text in self._texts if not _STARTS_LITERAL.match(text) for mark in _SEPARATORS if mark in text}


def _builtin(value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return None
    if type(value) in (str, int, float, bool, list, dict) or isinstance(value, date | Decimal | set | frozenset):
        return value
    if is_a(value, "numpy", "datetime64"):
        return value.astype("datetime64[us]").item()
    if is_a(value, "numpy", "generic"):
        return value.item()
    if is_a(value, "pandas", "NAType"):
        return None
    return to_jsonable_python(value, by_alias=False, fallback=str)  # such as an enum's member, or a model


def _text(value: Any) -> str:
    if isinstance(value, list | dict | set | frozenset):
        raise ValueError
    if isinstance(value, float) and value.is_integer():  # a column of whole numbers with a gap in it
        value = int(value)
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        value = value.date()
    return str(value)


def _bare_number(text: str) -> str:
    return _AROUND_DIGITS.sub("", text.strip().removesuffix(".").replace("\N{MINUS SIGN}", "-"))


def _numbers_in(text: str) -> dict[str, Decimal]:
    """By the decimal mark that gives that number."""
    found = {}
    for mark, grouping in (".,", ",."):
        if _NUMBERS[mark].fullmatch(text):
            with suppress(ArithmeticError):
                found[mark] = Decimal(text.replace(grouping, "").replace(mark, "."))
    return found


def _literal(text: str) -> Any:
    """JSON, or what Python or NumPy prints. Nothing in it is run."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    tokens: list[str] = []
    for token in _TOKEN.findall(text):
        # NumPy prints ['a' 'b'], which Python would read as ['ab'].
        if tokens and tokens[-1] not in "[({,:=" and token not in "])},:=(":
            tokens.append(",")
        tokens.append(token)
    try:
        return _value_of(ast.parse("".join(tokens), mode="eval").body)
    except (SyntaxError, TypeError, RecursionError, MemoryError):
        raise ValueError from None


def _value_of(node: ast.expr | None) -> Any:
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return list(map(_value_of, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_value_of, keys), map(_value_of, values), strict=True))
        case ast.Name(name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments, keywords):
            given = list(map(_value_of, arguments))
            if name == "date":
                return date(*given)
            if name == "datetime":
                zone = "".join(ast.unparse(keyword.value) for keyword in keywords)
                return _read_datetime(datetime(*given).isoformat() + _offset_in(zone))
            if _WRAPPERS.fullmatch(name):
                return given[0] if given else []
        case ast.Constant() | ast.UnaryOp() if (value := ast.literal_eval(node)) is not ...:
            return value
    raise ValueError


def _offset_in(zone: str) -> str:
    """From a time zone as Python or pydantic prints it."""
    if not zone:
        return ""
    if re.search(r"(?i)\butc\b'?\)?$", zone):
        return "Z"
    if not (match := re.fullmatch(r"TzInfo\((-?\d+)\)", zone)):
        raise ValueError
    hours, minutes = divmod(abs(int(match[1])) // 60, 60)
    return f"{'-' if int(match[1]) < 0 else '+'}{hours:02}:{minutes:02}"
