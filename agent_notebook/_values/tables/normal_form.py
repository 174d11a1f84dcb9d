"""A JSON Schema with the same meaning and fewer spellings: every reference names one of `$defs`, and no `nullable`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from ..._core.errors import BadInput
from ..._core.transcript import Json

MOST_LEVELS = 120
TOO_DEEP = f"The schema is nested too deeply: the limit is {MOST_LEVELS} levels, and fewer for models. Flatten it."
COMBINATORS = ("anyOf", "oneOf", "allOf")
_SCHEMA_MAPS = {"properties", "patternProperties", "dependentSchemas", "dependencies"}
_SUBSCHEMAS = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames", "not", "if", "then", "else", *COMBINATORS),
}
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_ADDRESSING = {"$defs", "definitions", "$id", "id", "$schema", "$anchor", "$dynamicAnchor", "$recursiveAnchor"}


def normal_form(start: Json, root: Json) -> Json:
    """`start` is `root`, or the part of it that is wanted. Definitions that it does not use are left out."""
    names: dict[str, str] = {}
    waiting: list[str] = []

    def name_for(ref: str) -> str:
        if ref not in names:
            resolve({"$ref": ref}, root)
            stem = re.sub(r"[^A-Za-z0-9_.-]", "_", ref.rpartition("/")[2].lstrip("#")) or "Root"
            names[ref] = unused_name(stem, {*names.values()})
            waiting.append(ref)
        return names[ref]

    def rewrite(node: Any, level: int = 0) -> Any:
        if not isinstance(node, dict):
            return node
        if level > MOST_LEVELS:
            raise BadInput(TOO_DEEP)
        kept = {key: value for key, value in node.items() if key not in _ADDRESSING}
        kept = with_children(kept, lambda child: rewrite(child, level + 1))
        for key in _REFERENCES:
            if isinstance(kept.get(key), str):
                kept["$ref"] = f"#/$defs/{name_for(kept.pop(key))}"
        if "$ref" in kept and "properties" in kept:  # it extends a base, and following the reference would lose that
            kept["allOf"] = [{"$ref": kept.pop("$ref")}, *kept.get("allOf", ())]
        return _or_null(kept) if kept.pop("nullable", None) is True else kept

    normal: Json = rewrite(start)
    definitions = {}
    for ref in waiting:  # grows as definitions refer to others
        definitions[names[ref]] = rewrite(_target(ref, root))
    return {**normal, "$defs": definitions} if definitions else normal


def with_children(node: Json, change: Callable[[Any], Any]) -> Json:
    """A copy in which each schema directly inside `node` has been through `change`."""
    changed = dict(node)
    for key, value in node.items():
        if key in _SCHEMA_MAPS and isinstance(value, dict):
            changed[key] = {name: change(child) for name, child in value.items()}
        elif key in _SUBSCHEMAS:
            changed[key] = [change(child) for child in value] if isinstance(value, list) else change(value)
    return changed


def nodes_of(normal: Json) -> Iterator[Json]:
    waiting = [normal, *normal.get("$defs", {}).values()]
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            yield node
            with_children(node, waiting.append)


def unused_name(stem: str, taken: set[str]) -> str:
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def resolve(node: Any, root: Json) -> Json:
    """The schema that `node` stands for, after following its references."""
    seen = set()
    while isinstance(node, dict) and isinstance(ref := node.get("$ref"), str):
        if ref in seen or not ref.startswith("#"):
            raise BadInput(f"The schema's $ref {ref!r} is circular or outside it. Put the definition under $defs.")
        seen.add(ref)
        node = _target(ref, root)
    return node if isinstance(node, dict) else {}


def alternatives(nodes: list[Any], root: Json) -> list[Json]:
    found: dict[int, Json] = {}
    waiting = list(nodes)
    while waiting:
        node = resolve(waiting.pop(), root)
        if node and id(node) not in found:
            found[id(node)] = node
            waiting += [branch for key in COMBINATORS for branch in node.get(key, ())]
    return list(found.values())


def _target(ref: str, root: Json) -> Any:
    anchor, *steps = unquote(ref[1:]).split("/")
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        node: Any = root
        if anchor:
            node = {named.get("$anchor", named.get("$dynamicAnchor")): named for named in nodes_of(root)}[anchor]
        for step in steps:
            node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
        return node
    raise BadInput(f"The schema's $ref {ref!r} points at nothing. Define it, or remove it.")


def _or_null(node: Json) -> Json:
    """What OpenAPI means by `nullable`."""
    if isinstance(node.get("type"), str) and node.keys().isdisjoint({"$ref", "enum", "const", "not", *COMBINATORS}):
        return node | {"type": list(dict.fromkeys([node["type"], "null"]))}
    return {"anyOf": [node, {"type": "null"}]}
