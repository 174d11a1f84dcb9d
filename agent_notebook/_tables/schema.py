"""Every accepted form of schema, as one `Schema` that knows what to ask for and how to check the reply."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args, get_origin

import pydantic
import typing_extensions

from .._errors import BadInput, Failure
from .._limits import SCHEMA_BYTES, one_line
from .._transcript import Json
from .draft7 import for_cli, resolve
from .kinds import ANY, Kind, Mismatch, convert, kind_of, time_zone_clashes
from .shorthand import parse_shorthand
from .table import Table

_MOST_PROBLEMS = 20


class InvalidAnswer(Failure):
    """An answer that does not fit. `problems` are lines for the model; `valid_rows` are a table's rows that passed."""

    def __init__(self, message: str, problems: list[str], valid_rows: Table | None = None) -> None:
        super().__init__("output", message)
        self.problems, self.valid_rows = problems, valid_rows


@dataclass(frozen=True)
class Schema:
    source: Json  # as the user gave it
    request: Json  # as the CLI takes it
    wrapper: str | None
    kind: Kind  # of the value, or for a Python type of the value that it dumps
    asked: Kind
    adapter: pydantic.TypeAdapter[Any] | None = None
    check: Callable[[Any], None] | None = None

    @property
    def columns(self) -> dict[str, Kind] | None:
        """The columns, if this is a table."""
        row = self.kind.item
        return row.fields if row and row.name == "object" else None

    @property
    def column_types(self) -> dict[str, str] | None:
        return None if self.columns is None else {name: str(kind) for name, kind in self.columns.items()}

    def read(self, output: Any, raw_json: str = "") -> tuple[Any, Any]:
        """The checked answer as the user's own type, and as plain Python values.

        `raw_json` is the model's own text, where it is known: it shows what JavaScript lost.
        """
        try:
            if raw_json:
                _refuse_overflow(raw_json)
            if self.wrapper and not (isinstance(output, dict) and self.wrapper in output):
                raise Mismatch(f"{self.wrapper!r} is missing")
            return self._accept(output[self.wrapper] if self.wrapper else output)
        except Mismatch as error:
            first = error
        problems, valid_rows = [], None
        rows = output.get(self.wrapper) if isinstance(output, dict) else None
        if self.columns is not None and isinstance(rows, list):
            valid_rows = Table([], self.columns)
            for i, row in enumerate(rows):
                try:
                    valid_rows += self._accept([row])[0]
                except Mismatch as error:
                    problems.append(str(Mismatch(error.problem, [i, *error.path[1:]])))
        message = f"The answer does not fit the schema: {first}. Adjust the prompt or the schema."
        raise InvalidAnswer(message, problems[:_MOST_PROBLEMS] or [str(first)], valid_rows)

    def _accept(self, value: Any) -> tuple[Any, Any]:
        own = plain = value
        if self.check:
            self.check(plain)
        if self.adapter:
            convert(plain, self.asked)  # pydantic would round what this refuses
            own = self._validated(self.adapter, plain)
            plain = self.adapter.dump_python(own, mode="json", by_alias=False)
        plain = convert(plain, self.kind)
        if self.columns is None:
            return own if self.adapter else plain, plain
        table = self._table(plain, self.columns)
        return table, table

    @staticmethod
    def _validated(adapter: pydantic.TypeAdapter[Any], value: Any) -> Any:
        try:
            return adapter.validate_json(json.dumps(value))
        except pydantic.ValidationError as error:
            raise Mismatch(error.errors()[0]["msg"], error.errors()[0]["loc"]) from None
        except Exception as error:
            raise Mismatch(f"its validator raised {error!r}") from None

    @staticmethod
    def _table(rows: list[Json], declared: dict[str, Kind]) -> Table:
        if None in rows:
            raise Mismatch("a row is null")
        columns = declared | {key: ANY for row in rows for key in row if key not in declared}
        for clash in time_zone_clashes(rows, columns).values():
            raise Mismatch(clash)
        return Table(({name: row.get(name) for name in columns} for row in rows), columns)


def parse_schema(spec: Any, *, one_row: bool = False) -> Schema:
    """With `one_row`, a table's schema stands for one of its rows."""
    if isinstance(spec, os.PathLike) or (isinstance(spec, str) and re.fullmatch(r"(?i)[^\n{]+\.json", spec.strip())):
        spec = _load(Path(spec.strip() if isinstance(spec, str) else spec).expanduser())
    elif isinstance(spec, str) and spec.lstrip().startswith("{"):
        spec = _load(spec)
    if isinstance(spec, str):
        _check_size(spec)
        row = parse_shorthand(spec)
        return _build(row if one_row else {"type": "array", "items": row})
    if isinstance(spec, Mapping):
        return _from_json_schema(dict(spec), one_row)
    if isinstance(spec, type) or get_origin(spec):
        return _from_type(get_args(spec)[0] if one_row and get_origin(spec) is list else spec)
    raise BadInput(
        f"A schema cannot be a {type(spec).__name__}. "
        "Give shorthand, a pydantic model, dataclass or TypedDict, a list[...] of one, or a JSON Schema."
    )


def _load(source: Path | str) -> Any:
    try:
        loaded = json.loads(source.read_bytes() if isinstance(source, Path) else source)
    except OSError as error:
        raise BadInput(f"The schema file {source} cannot be read: {error.strerror}. Check its path.") from None
    except ValueError as error:
        raise BadInput(f"The schema is not valid JSON: {error}. Mend it there.") from None
    if not isinstance(loaded, dict):
        raise BadInput(f"The schema file {source} must hold a JSON Schema object.")
    return loaded


def _from_json_schema(source: Json, one_row: bool) -> Schema:
    from .json_schema import checker_for

    try:
        source = json.loads(_check_size(json.dumps(source)))
    except TypeError as error:
        raise BadInput(f'The schema is not JSON: {error}. For columns, write "name: str, age: int".') from None
    if source and not source.keys() & {"type", "properties", "$ref", "anyOf", "oneOf", "allOf", "enum", "const"}:
        raise BadInput('The schema has no "type", so it is not a JSON Schema. For columns, write "name: str".')
    if one_row and isinstance(source.get("items"), dict):
        source = {key: source[key] for key in ("$defs", "definitions") if key in source} | source["items"]
    return _build(source, check=checker_for(source))


def _from_type(annotation: Any) -> Schema:
    try:
        adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(_for_pydantic(annotation))
        source, dumped = adapter.json_schema(), adapter.json_schema(mode="serialization", by_alias=False)
    except (pydantic.PydanticUserError, NameError) as error:
        raise BadInput(f"{annotation!r} cannot be a schema: {str(error).splitlines()[0]}") from None
    if '"writeOnly": true' in json.dumps(dumped):
        raise BadInput(f"{annotation!r} has a secret field, which would arrive as asterisks. Make it a str.")
    _require_every_field(dumped)
    return _build(source, adapter=adapter, kind=kind_of(dumped, dumped))


def _require_every_field(dumped: Json) -> None:
    """A field with a default is optional to ask for, but always there afterwards."""
    for node in (dumped, *dumped.get("$defs", {}).values()):
        filled = [name for name, child in node.get("properties", {}).items() if _has_real_default(child)]
        node["required"] = [*node.get("required", ()), *filled]


def _has_real_default(field: Json) -> bool:
    default = field.get("default")
    return default is not None and not (isinstance(default, float) and not math.isfinite(default))


def _for_pydantic(annotation: Any, inside: tuple[Any, ...] = ()) -> Any:
    """Before Python 3.12, pydantic takes only the TypedDict of typing_extensions."""
    if get_origin(annotation) is list and get_args(annotation):
        return list[_for_pydantic(get_args(annotation)[0], inside)]  # type: ignore[misc]
    if not typing_extensions.is_typeddict(annotation) or annotation in inside:
        return annotation
    fields = {
        name: hint if name in annotation.__required_keys__ else typing_extensions.NotRequired[hint]
        for name, declared in typing_extensions.get_type_hints(annotation, include_extras=True).items()
        for hint in [_for_pydantic(declared, (*inside, annotation))]
    }
    return typing_extensions.TypedDict(annotation.__name__, fields)  # type: ignore[operator]


def _build(source: Json, kind: Kind | None = None, **checks: Any) -> Schema:
    asked = kind_of(source, source)
    kind = kind or asked
    is_object = not source or (resolve(source, source).get("type", "object") == "object" and kind.name == "object")
    wrapper = None if is_object else "rows" if kind.name == "list" else "value"
    request = for_cli(source, wrapper)
    _check_size(json.dumps(request))
    return Schema(source, request, wrapper, kind, asked, **checks)


def _check_size(text: str) -> str:
    if len(text) > SCHEMA_BYTES:
        raise BadInput(f"The schema takes {len(text):,} bytes, and the limit is {SCHEMA_BYTES:,}. Shorten it.")
    return text


def _refuse_overflow(raw_json: str) -> None:
    def finite(literal: str) -> None:
        if abs(float(literal)) == float("inf"):
            raise Mismatch(f"{one_line(literal, 30)} is too large for a float")

    try:
        json.loads(raw_json, parse_float=finite, parse_int=finite)
    except json.JSONDecodeError:
        return
