"""Seeded random schemas, each with a valid answer and one that is wrong in a single place."""

import math
import random
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple

import pydantic
from pydantic import Field

KEYS = ["n", "value", "rows", "first seen", "first_seen", "größe", "名前", "価格", "a/b", "$ref", "type", "7", "k" * 70]


class Case(NamedTuple):
    spec: Any
    valid: Any  # as JSON
    invalid: Any
    expected: Any  # what Python makes of the valid one


TYPES = [
    Case(int, 3, 2**53, 3),
    Case(str, "Zoë", None, "Zoë"),
    Case(date, "2024-02-29", "2026-02-30", date(2024, 2, 29)),
    Case(Decimal, "1.123456789012345678", 1.123456789012345678, Decimal("1.123456789012345678")),
    Case(Literal["a", "b"], "b", "B", "b"),
    Case(Annotated[str, Field(pattern=r"^\w+$")], "Zoë", "a b", "Zoë"),
    Case(Annotated[str, Field(pattern=r"^\d{3}\-\d{4}$")], "555-0100", "5550100", "555-0100"),
    Case(Annotated[float, Field(multiple_of=0.01, lt=math.inf)], 19.99, 19.995, 19.99),
]
SCHEMAS = [
    Case(spec, valid, invalid, valid)
    for spec, valid, invalid in [
        ({"type": "integer", "nullable": True}, None, "3"),
        ({"type": "string", "enum": ["a"], "nullable": True, "x-unit": "m"}, None, "b"),
        ({"type": "number", "multipleOf": 0.01, "default": math.inf}, 19.99, 19.995),
        ({"type": "string", "pattern": r"^(?P<word>\w+)\-\Z"}, "Zoë-", "Zoë"),
        ({"type": "string", "not": {"pattern": "^a"}}, "b", "a"),
        ({"oneOf": [{"type": "string", "pattern": "a"}, {"type": "string", "pattern": "b"}]}, "a", "ab"),
        ({"type": "string", "if": {"pattern": "^a"}, "then": {"minLength": 3}}, "b", "a"),
        ({"type": "array", "contains": {"const": 1}, "minContains": 0, "maxContains": 1}, [2], [1, 1]),
        ({"type": "object", "patternProperties": {r"^\w$": {}}, "additionalProperties": False}, {"ë": 1}, {"ab": 1}),
        ({"type": "object", "dependentRequired": {"a b": ["c"]}}, {"a b": 1, "c": 2}, {"a b": 1}),
        ({"type": "object", "anyOf": [{"required": ["a"]}, {"required": ["b"]}]}, {"b": 1}, {"c": 1}),
    ]
]


def generated(seed):
    """Even seeds give Python types, and odd ones JSON Schemas."""
    rng = random.Random(seed)
    if seed % 2 == 0:
        return python_type(rng, 3)
    components = {}
    case = json_schema(rng, 3, components)
    return case._replace(spec={**case.spec, "components": components})


def as_sent(schema, answer):
    """The answer as a model would write it, going by the request alone."""
    keys = list(schema.request.get("properties", ()))
    if schema.wire.wrapper:
        return {keys[0]: answer}
    return dict(zip(keys, answer.values(), strict=True)) if keys else answer


def answers(rng, parts):
    wrong = rng.randrange(len(parts))
    return [part.valid for part in parts], [part.invalid if i == wrong else part.valid for i, part in enumerate(parts)]


def python_type(rng, depth):
    shape = rng.choice(["model", "model", "tuple", "list", "dict", "optional"])
    if depth == 0 or (depth < 3 and rng.random() < 0.4):
        return rng.choice(TYPES)
    parts = [python_type(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    valid, invalid = answers(rng, parts)
    one = parts[0]
    if shape == "tuple":
        return Case(tuple[tuple(part.spec for part in parts)], valid, invalid, tuple(part.expected for part in parts))
    if shape == "list":
        return Case(list[one.spec], [one.valid] * 2, [one.valid, one.invalid], [one.expected] * 2)
    if shape == "dict":
        return Case(dict[str, one.spec], {"a b": one.valid}, {"a b": one.invalid}, {"a b": one.expected})
    if shape == "optional" and one.invalid is not None:
        return one._replace(spec=one.spec | None)
    keys = rng.sample(KEYS, len(parts))
    fields = {f"f{i}": (part.spec, Field(alias=keys[i])) for i, part in enumerate(parts)}
    model = pydantic.create_model(f"Model{rng.randrange(10**6)}", **fields)
    expected = model.model_construct(**{keys[i]: part.expected for i, part in enumerate(parts)})
    return Case(model, dict(zip(keys, valid, strict=True)), dict(zip(keys, invalid, strict=True)), expected)


def json_schema(rng, depth, components):
    shape = rng.choice(["object", "object", "tuple", "list", "reference", "union"])
    if depth == 0 or (depth < 3 and rng.random() < 0.4):
        return rng.choice(SCHEMAS)
    parts = [json_schema(rng, depth - 1, components) for _ in range(rng.randint(1, 3))]
    valid, invalid = answers(rng, parts)
    one = parts[0]
    if shape == "tuple":
        return Case({"type": "array", "prefixItems": [p.spec for p in parts], "items": False}, valid, invalid, valid)
    if shape == "list":
        return Case({"type": "array", "items": one.spec}, [one.valid], [one.valid, one.invalid], [one.valid])
    if shape == "reference":
        name = f"a b{len(components)}"
        components[name] = one.spec
        return one._replace(spec={"$ref": f"#/components/{name.replace(' ', '%20')}"})
    if shape == "union":
        return one._replace(spec={"oneOf": [one.spec, {"type": "boolean"}]})
    keys = rng.sample(KEYS, len(parts))
    spec = {"type": "object", "properties": {key: parts[i].spec for i, key in enumerate(keys)}, "required": keys}
    valid, invalid = dict(zip(keys, valid, strict=True)), dict(zip(keys, invalid, strict=True))
    return Case(spec, valid, invalid, valid)


def is_expected(value, case):
    """A table holds its rows as plain dicts, with a type that has no dtype as its JSON."""
    if hasattr(value, "to_pandas") and not isinstance(case.spec, dict):
        adapter = pydantic.TypeAdapter(Any)
        return adapter.dump_python(list(value), mode="json") == adapter.dump_python(case.expected, mode="json")
    return value == case.expected
