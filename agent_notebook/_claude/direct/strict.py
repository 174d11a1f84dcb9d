"""Which schemas the service can enforce, as it does for a tool marked `strict`. Any other would get a 400."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._core.transcript import Json

_KINDS = {"type", "anyOf", "$ref", "enum", "const"}
_KEYWORDS = {
    *_KINDS,
    *("$defs", "title", "description", "default", "format", "pattern"),
    *("properties", "required", "additionalProperties", "items"),
}
_FORMATS = (None, "date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")
_MOST_OPTIONAL, _MOST_UNIONS, _MOST_NODES = 24, 16, 200


def can_be_strict(schema: Json) -> bool:
    """The schema is taken as it is. To close an open object would forbid answers that the user allows."""
    optional = unions = 0
    for count, node in enumerate(_nodes(schema)):
        if count == _MOST_NODES or not _is_enforceable(node):  # a recursive schema has no end of nodes
            return False
        optional += len(node.get("properties", {}).keys() - set(node.get("required", ())))
        unions += "anyOf" in node or isinstance(node.get("type"), list)
    return optional <= _MOST_OPTIONAL and unions <= _MOST_UNIONS


def _nodes(schema: Json) -> Iterator[Any]:
    waiting = [schema]
    while waiting:
        yield (node := waiting.pop())
        waiting += [*node.get("properties", {}).values(), *node.get("anyOf", ())]
        if "items" in node:
            waiting.append(node["items"])
        if "$ref" in node:
            waiting.append(schema.get("$defs", {}).get(node["$ref"].removeprefix("#/$defs/")))


def _is_enforceable(node: Any) -> bool:
    if not isinstance(node, dict) or not node.keys() <= _KEYWORDS or _KINDS.isdisjoint(node):
        return False
    types = node["type"] if isinstance(node.get("type"), list) else [node.get("type")]
    if "object" in types and not (node.get("additionalProperties") is False and "required" in node):
        return False
    if "array" in types and "items" not in node:
        return False
    values = [*node.get("enum", ()), node.get("const")]
    return node.get("format") in _FORMATS and not any(isinstance(value, dict | list) for value in values)
