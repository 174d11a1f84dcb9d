"""The form of a pack's reply, a list of numbered answers, and which of its numbers can be believed."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeGuard

from .._core.transcript import Json
from .._requests.request import Reply
from .._values.tables.kinds import ANY, Kind
from .._values.tables.normal_form import unused_name
from .._values.tables.row_context import Row
from .._values.tables.schema import Schema
from .._values.tables.wire import Wire

_LIST, _ANSWER = "answers", "answer"
_PLAIN_KEYWORDS = {"type", "properties", "required", "additionalProperties", "title", "description"}
_VALUE_TOKENS, _TEXT_TOKENS, _PROSE_TOKENS, _ITEMS = 8, 50, 300, 5  # guesses at the size of an answer


@dataclass(frozen=True)
class _Unchecked(Schema):
    def read(self, output: Any, raw_json: str = "", row: Row | None = None) -> tuple[Any, Any]:
        """One bad answer must not fail the others, so each is checked later, by its row's schema."""
        return output, output


class PackForm:
    """`row` is the schema of one row's answer, or None for text."""

    def __init__(self, row: Schema | None) -> None:
        self._is_text = row is None
        own: Json = dict(row.request) if row else {"type": "string"}
        definitions = {"$defs": own.pop("$defs")} if "$defs" in own else {}
        # An open object could have a key of any name, so only a closed one takes the number among its fields.
        self._is_flat = own.get("additionalProperties") is False and own.keys() <= _PLAIN_KEYWORDS
        item = own if self._is_flat else _closed({_ANSWER: own})
        self.number_key = key = unused_name("row", set(item.get("properties", ())))
        item = item | {
            "properties": {key: {"type": "integer"}, **item.get("properties", {})},
            "required": [key, *item.get("required", ())],
        }
        request = _closed({_LIST: {"type": "array", "items": item}}) | definitions
        self.schema: Schema = _Unchecked(request, request, Wire(request, None, {}), ANY, for_one_row=True)
        self.answer_tokens = _VALUE_TOKENS + (_tokens_for(row.kind) if row else _PROSE_TOKENS)

    def replies(self, reply: Reply, count: int) -> dict[int, Reply]:
        """By number, from 1 to `count`: the answers that surely belong to their rows, as if each had come alone."""
        items = _items_in(reply.structured)
        try:
            exact = _items_in(json.loads(reply.raw_structured, parse_float=Decimal))
        except ValueError:
            exact = []
        if len(exact) != len(items):
            exact = items
        numbers = [item.get(self.number_key) if isinstance(item, dict) else None for item in items]
        believed = believed_numbers([int(it) for it in numbers if _is_whole(it)], count)
        found = {}
        for number, item, written in zip(numbers, items, exact, strict=True):
            if _is_whole(number) and number in believed and isinstance(written, dict):
                answer = self._answer_in(item)
                if not self._is_text and answer is not None:
                    found[int(number)] = Reply("", answer, _exact_json(self._answer_in(written)), reply.saw_secrets)
                elif isinstance(answer, str):
                    found[int(number)] = Reply(answer, saw_secrets=reply.saw_secrets)
        return found

    def _answer_in(self, item: Json) -> Any:
        return {key: item[key] for key in item if key != self.number_key} if self._is_flat else item.get(_ANSWER)


def believed_numbers(numbers: list[int], count: int) -> set[int]:
    """A model that loses count gives answers under their neighbours' numbers, which shows at the ends of the list.

    If it skips a row and counts on, the last number is missing. If it starts at 0 there is a 0, and if it takes one
    row for two there is a number past the last. Where it repeats one number and skips another, those between are off.
    """
    seen = Counter(numbers)
    if count not in seen or 0 in seen or count + 1 in seen:
        return set()
    rows = range(1, count + 1)
    missing, doubled = [it for it in rows if not seen[it]], [it for it in rows if seen[it] > 1]
    shifted = range(min(missing + doubled), max(missing + doubled)) if missing and doubled else ()
    return {it for it in rows if seen[it] == 1 and it not in shifted}


def _is_whole(number: object) -> TypeGuard[float]:
    return type(number) is int or (type(number) is float and number.is_integer())


def _items_in(output: Any) -> list[Any]:
    items = output.get(_LIST) if isinstance(output, dict) else None
    if isinstance(items, str):  # the CLI takes a list's JSON text for the list
        try:
            items = json.loads(items)
        except ValueError:
            return []
    return items if isinstance(items, list) else []


def _closed(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


def _exact_json(value: Any) -> str:
    """With each number as the model wrote it, which shows the digits that a float has lost."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{_exact_json(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_exact_json, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value)


def _tokens_for(kind: Kind) -> int:
    if kind.fields:
        return sum(map(_tokens_for, kind.fields.values()))
    if kind.item:
        return _ITEMS * _tokens_for(kind.item)
    return _TEXT_TOKENS if kind.name in ("str", "any", "object", "list") else _VALUE_TOKENS
