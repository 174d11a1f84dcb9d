"""A schema in a form that both the CLI and the API take, and the way back from an answer in that form.

The CLI reads draft-07 with JavaScript's patterns and arithmetic. The API reads draft 2020-12, and wants a plain object
at the top, with plain keys. So the request has only keywords that mean the same to both and to Python. It may let
through more than the user's schema, never less: what is left out is put into words for the model, and checked here.
"""

from __future__ import annotations

import json
import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Any

from ..._core.limits import SCHEMA_BYTES
from ..._core.transcript import Json
from .kinds import Mismatch
from .normal_form import COMBINATORS, nodes_of, resolve, unused_name, with_children

_PORTABLE = {
    *("$ref", "type", "enum", "const", "title", "description", "default", "examples", "format", "required"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
    *("properties", "additionalProperties", "propertyNames", "items", "allOf", "anyOf"),
}
# "not" and "if" are among these because a looser schema inside them would make the whole stricter.
_LEFT_OUT = {
    *("not", "if", "then", "else", "contains", "minContains", "maxContains", "patternProperties"),
    *("dependencies", "dependentRequired", "dependentSchemas", "unevaluatedItems", "unevaluatedProperties"),
}
# The CLI does not enforce formats. With a pattern it sends a bad date back to the model to be mended.
_FORMAT_PATTERNS = {"date": r"^\d{4}-\d{2}-\d{2}$", "date-time": r"^\d{4}-\d{2}-\d{2}([Tt ]\d{2}:\d{2}.*)?$"}
# Every JavaScript object has these, so the CLI would find a function where an optional field was left out.
_INHERITED = {"constructor", "toString", "toLocaleString", "valueOf", "hasOwnProperty", "isPrototypeOf", "__proto__"}
_PLAIN_KEY = re.compile(r"(?!__proto__$)[a-zA-Z0-9_.-]{1,64}")  # JavaScript loses a key called __proto__

VARIABLE = "variable"  # it stands beside the wrapper of a table's rows, so no column's name can be taken for it
_INSTEAD_OF_ROWS = (
    "If you computed the table, give this instead of rows: the name of a pandas or Polars DataFrame that your python "
    "code assigned in this turn, with exactly the columns of a row. All its rows become the answer, even those that "
    "you did not see, so never copy computed rows by hand."
)


@dataclass(frozen=True)
class Wire:
    request: Json
    wrapper: str | None  # the one key that holds the answer
    renamed: dict[str, str]  # the user's key to the model's; the API minds only those at the top
    may_be_bare: bool = False  # a record can hold an object without the wrapper

    def restore(self, output: Any) -> Any:
        """The answer in the user's own shape. One that has that shape already, as in a record, stays as it is."""
        if self.wrapper:
            if self.may_be_bare and isinstance(output, dict) and output.keys() != {self.wrapper}:
                return output
            if not (isinstance(output, dict) and self.wrapper in output):
                raise Mismatch(f"{self.wrapper!r} is missing")
            return output[self.wrapper]
        if not (self.renamed and isinstance(output, dict)):
            return output
        for own, sent in self.renamed.items():
            if own in output and sent in output:
                raise Mismatch(f"it is given twice, as {sent!r} and as {own!r}", [own])
        own_names = {sent: own for own, sent in self.renamed.items()}
        return {own_names.get(key, key): value for key, value in output.items()}

    def or_variable(self) -> Wire:
        """A table's request, in which a variable may be named in place of the rows."""
        properties = self.request["properties"] | {VARIABLE: {"type": "string", "description": _INSTEAD_OF_ROWS}}
        request = {key: value for key, value in self.request.items() if key != "required"}
        return replace(self, request=request | {"properties": properties, "minProperties": 1})

    def line_for_model(self, mismatch: Mismatch) -> str:
        first = [self.renamed.get(step, step) if isinstance(step, str) else step for step in mismatch.path[:1]]
        return str(Mismatch(mismatch.problem, first + mismatch.path[1:]))


def wire_for(normal: Json, wrapper: str | None) -> Wire:
    """`wrapper` is None for an object, which is still wrapped if it is a union or may be null."""
    wire = _wire(normal, wrapper, explain=True)
    return wire if len(json.dumps(wire.request)) <= SCHEMA_BYTES else _wire(normal, wrapper, explain=False)


def wire_for_object(class_name: str) -> Wire:
    description = (
        f"The name of a variable that holds the answer, a {class_name}. First compute it with the python tool, and "
        "assign it in this turn. The user gets the object itself, so do not print or copy its contents."
    )
    return wire_for({"type": "string", "description": description}, VARIABLE)


def pattern_in_words(pattern: str) -> str:
    return f"It must match the regular expression `{pattern}`."


def described(node: Json, *sentences: str) -> Json:
    return node | {"description": "\n".join(filter(None, [node.get("description"), *sentences]))} if sentences else node


def _wire(normal: Json, wrapper: str | None, *, explain: bool) -> Wire:
    definitions = {name: _portable(node, explain) for name, node in normal.get("$defs", {}).items()}
    shared = {"$defs": definitions} if definitions else {}
    body = _portable(normal, explain)
    # The API wants the object itself at the top, where pydantic puts a reference for a recursive model.
    top = {key: value for key, value in (resolve(body, shared) | body).items() if key != "$ref"}
    may_be_bare = wrapper is None and (top.get("type", "object") != "object" or not top.keys().isdisjoint(COMBINATORS))
    if may_be_bare:
        wrapper = unused_name("value", {key for node in nodes_of(normal) for key in node.get("properties", ())})
    if wrapper:
        top = {"type": "object", "properties": {wrapper: body}, "required": [wrapper], "additionalProperties": False}
        return Wire(top | shared, wrapper, {}, may_be_bare)
    renamed = _plain_keys([*top.get("properties", ())])
    return Wire({**_with_keys(top, renamed), "type": "object", **shared}, None, renamed)


def _plain_keys(keys: list[str]) -> dict[str, str]:
    renamed, taken = {}, set(keys)
    for key in keys:
        if not _PLAIN_KEY.fullmatch(key):
            letters = unicodedata.normalize("NFKD", key.replace("ß", "ss"))
            unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
            stem = re.sub(r"[^a-zA-Z0-9_.-]+", "_", unaccented).strip("_")[:56]
            renamed[key] = unused_name(stem or "field", taken)
            taken.add(renamed[key])
    return renamed


def _with_keys(top: Json, renamed: dict[str, str]) -> Json:
    if not renamed:
        return top
    properties = {}
    for key, node in top["properties"].items():
        if key in renamed and isinstance(node, dict):
            node = described(node, f"Its real name is {json.dumps(key, ensure_ascii=False)}.")
        properties[renamed.get(key, key)] = node
    kept = {key: value for key, value in top.items() if key not in ("propertyNames", "enum", "const", "examples")}
    return kept | {"properties": properties, "required": [renamed.get(key, key) for key in top.get("required", ())]}


def _portable(node: Any, explain: bool) -> Any:
    if not isinstance(node, dict):
        return node
    kept = {key: value for key, value in node.items() if key in _PORTABLE and _is_json(key, value)}
    sentences = []
    if "pattern" in node:
        sentences.append(pattern_in_words(node["pattern"]))
    if kept.get("multipleOf", 1) % 1:  # in floating point, 19.99 is no multiple of 0.01
        sentences.append(f"It must be a multiple of {kept.pop('multipleOf')}.")
    if "oneOf" in node:  # once they are looser, a valid answer may fit two of the choices
        choice = {"anyOf": node["oneOf"]}
        kept |= {"allOf": [*kept.get("allOf", ()), choice]} if "anyOf" in kept else choice
        sentences.append("It must fit exactly one of the choices.")
    if places := node.get("prefixItems", node["items"] if isinstance(node.get("items"), list) else None):
        rest = node.get("items" if "prefixItems" in node else "additionalItems", True)
        kept |= _tuple_as_list(places, rest, node.get("maxItems"))
        sentences.append(f"Its items are, in this order: {json.dumps(places, ensure_ascii=False)}.")
    if "patternProperties" in node:
        kept.pop("additionalProperties", None)
    if left_out := {key: value for key, value in node.items() if key in _LEFT_OUT}:
        if "patternProperties" in node and "additionalProperties" in node:
            sentences.append(
                f"Keys that no name or pattern covers must fit {json.dumps(node['additionalProperties'])}."
            )
        sentences.append(f"It must also fit this JSON Schema: {json.dumps(left_out, ensure_ascii=False)}.")
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(kept.get(exclusive), bool) and kept.pop(exclusive) and bound in kept:  # as draft-04 has it
            kept[exclusive] = kept.pop(bound)
    if pattern := _FORMAT_PATTERNS.get(node.get("format", "")):
        kept["pattern"] = pattern
    kept = with_children(kept, lambda child: _portable(child, explain))
    for key in _INHERITED.intersection(kept.get("properties", ())).difference(kept.get("required", ())):
        kept["properties"][key] = {"description": f"It must fit {json.dumps(kept['properties'][key])}."}
    return described(kept, *sentences) if explain else kept


def _tuple_as_list(places: list[Any], rest: Any, most: int | None) -> Json:
    """The two drafts spell a tuple in ways that exclude each other."""
    if rest is False or (most is not None and most <= len(places)):
        return {"items": {"anyOf": places}, "maxItems": len(places) if most is None else min(most, len(places))}
    return {"items": {} if rest is True else {"anyOf": [*places, rest]}}


def _is_json(key: str, value: Any) -> bool:
    """Python writes infinity and NaN as words that JSON does not have."""
    if key in ("properties", "additionalProperties", "propertyNames", "items", "allOf", "anyOf"):
        return True
    try:
        json.dumps(value, allow_nan=False)
    except ValueError:
        return False
    return True
