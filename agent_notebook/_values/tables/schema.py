"""Every accepted form of schema, as one `Schema` that knows what to ask for and how to check the reply."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, is_dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, get_args, get_origin

import pydantic
from typing_extensions import is_typeddict

from ..._core.errors import BadInput, Failure
from ..._core.limits import SCHEMA_BYTES
from ..._core.transcript import Json
from .exactness import lost_digits, misplaced_keys
from .kinds import ANY, Kind, Mismatch, Mismatches, convert, table_kind_of, time_zone_clashes
from .normal_form import TOO_DEEP, normal_form, resolve
from .python_types import PythonType, item_of
from .row_context import Row, depends_on_row
from .serializers import as_columns
from .shorthand import parse_shorthand
from .table import Table
from .wire import VARIABLE, Wire, wire_for, wire_for_object

_MOST_PROBLEMS = 20
_SHARED = "Rows with the same prompt share one answer, so put the columns that the validator reads in the prompt."


class InvalidAnswer(Failure):
    """An answer that does not fit. `problems` are lines for the model; `valid_rows` are a table's rows that passed."""

    def __init__(self, message: str, problems: list[str], valid_rows: Table | None = None) -> None:
        super().__init__("output", message)
        self.problems, self.valid_rows = problems, valid_rows


@dataclass(frozen=True)
class Schema:
    source: Json  # as the user gave it; the keys of records depend on it
    normal: Json
    wire: Wire
    kind: Kind  # of the value, or for a Python type of the value that it dumps
    python_type: PythonType | None = None
    rows_type: PythonType | None = None  # a table's type, less any constraints on the list as a whole
    check: Callable[[Any], Iterable[Mismatch]] | None = None
    object_class: type | None = None  # the answer is an instance of it, which only code can make
    for_one_row: bool = False
    is_item_of_list: bool = False  # the user gave a list, and this is one item of it
    takes_variable: bool = False

    def with_python(self) -> Schema:
        """As it is for a model that can run code, and so hand over what it has computed."""
        if self.takes_variable or self.for_one_row or self.columns is None or self.wire.wrapper != "rows":
            return self
        return replace(self, wire=self.wire.or_variable(), takes_variable=True)

    def variable_in(self, output: Any) -> str | None:
        """The name that an answer hands over, if it does. Raises `InvalidAnswer`."""
        if not (self.takes_variable and isinstance(output, dict) and isinstance(output.get(VARIABLE), str)):
            return None
        name: str = output[VARIABLE].strip().strip("`'\"")
        if "rows" in output and not name:
            return None
        if output.get("rows"):
            problem = "it has both rows and a variable, and only one can be the answer"
            raise InvalidAnswer(f"The answer does not fit the schema: {problem}. Adjust the prompt.", [problem])
        return name

    @property
    def request(self) -> Json:
        return self.wire.request

    @property
    def columns(self) -> dict[str, Kind] | None:
        """The columns, if this is a table."""
        row = self.kind.item
        return row.fields if row and row.name == "object" else None

    @property
    def column_types(self) -> dict[str, str] | None:
        return None if self.columns is None else {name: str(kind) for name, kind in self.columns.items()}

    @property
    def takes_row(self) -> bool:
        return self.python_type is not None and self.python_type.takes_context

    def read_for_rows(self, output: Any, raw_json: str, rows: Sequence[Row]) -> tuple[Any, Any]:
        """As `read`, for an answer that must fit each of the rows that have its prompt, and be the same for all."""
        results, refusals = [], []
        for row in rows:
            try:
                results.append(self.read(output, raw_json, row))
            except InvalidAnswer as invalid:
                refusals.append(invalid)
            if results and refusals:
                raise InvalidAnswer(f"{refusals[0].message} {_SHARED}", refusals[0].problems)
        if refusals:
            raise refusals[0]
        own, plain = results[0]
        if others := [other for _, other in results[1:] if other != plain]:
            again = self.read(output, raw_json, rows[0])[1]
            if any(depends_on_row(plain, again, other) for other in others):
                raise Failure("output", f"The schema's validator gives each row another value. {_SHARED}")
        return own, plain

    def read(self, output: Any, raw_json: str = "", row: Row | None = None) -> tuple[Any, Any]:
        """The checked answer as the user's own type, and as plain Python values. Raises `InvalidAnswer`.

        `raw_json` is the model's own text, where it is known: it shows what JavaScript lost.
        """
        value, lost = None, []
        try:
            value = self.wire.restore(output)
            lost = self._lost_in_javascript(raw_json) if raw_json else []
            Mismatches.raise_any(lost)
            return self._accept(value, row)
        except Mismatch as mismatch:
            found = [mismatch]
        except Mismatches as mismatches:
            found = mismatches.found
        except RecursionError:
            value, found = None, [Mismatch("it is nested too deeply")]
        valid_rows = None
        if self.columns is not None and isinstance(value, list):
            valid_rows, in_rows = self._sift(value, self.columns, lost, row)
            said = {mismatch.problem for mismatch in in_rows}
            found = [*(each for each in found if not each.path and each.problem not in said), *in_rows] or found
        problems = problem_lines(map(self.wire.line_for_model, found))
        message = f"The answer does not fit the schema: {found[0]}. Adjust the prompt or the schema."
        raise InvalidAnswer(message, problems, valid_rows)

    def _lost_in_javascript(self, raw_json: str) -> list[Mismatch]:
        try:
            exact = json.loads(raw_json, parse_float=Decimal, parse_int=Decimal)
        except json.JSONDecodeError:
            return []
        with suppress(Mismatch):
            exact = self.wire.restore(exact)
        if isinstance(exact, str) and self.kind.name == "list":  # the CLI takes a list's JSON text for the list
            with suppress(json.JSONDecodeError):
                exact = json.loads(exact, parse_float=Decimal, parse_int=Decimal)
        return list(lost_digits(exact, self.normal))

    def _accept(self, value: Any, row: Row | None) -> tuple[Any, Any]:
        if self.check:
            Mismatches.raise_any(self.check(value))
        own, plain = self._converted(value, self.python_type, row)
        if self.columns is None:
            return own, plain
        if plain is None:
            return None, Table([], self.columns)
        Mismatches.raise_any(Mismatch(clash, [i]) for i, clash in time_zone_clashes(plain, self.columns).items())
        table = _table(plain, self.columns)
        return table, table

    def _converted(self, value: Any, python_type: PythonType | None, row: Row | None) -> tuple[Any, Any]:
        if python_type:
            own = python_type.validate(value, row)
            plain = as_columns(python_type.adapter, own, self.kind)
        else:
            Mismatches.raise_any(misplaced_keys(value, self.normal, others_are_dropped=False))
            own = plain = convert(value, self.kind)
        if self.columns is not None and plain and None in plain:
            raise Mismatch("a row is null", [plain.index(None)])
        return own, plain

    def _sift(
        self, rows: list[Any], columns: dict[str, Kind], lost: list[Mismatch], context: Row | None
    ) -> tuple[Table, list[Mismatch]]:
        """The rows that pass by themselves, and what is wrong with the others."""
        found = [mismatch for mismatch in (*lost, *(self.check(rows) if self.check else ())) if mismatch.path]
        refused = {mismatch.path[0] for mismatch in found}
        passed: list[tuple[int, Json]] = []
        for i, row in enumerate(rows):
            if i in refused:
                continue
            try:
                passed += [(i, plain) for plain in self._converted([row], self.rows_type, context)[1]]
            except Mismatch as mismatch:
                found.append(Mismatch(mismatch.problem, [i, *mismatch.path[1:]]))
            except Mismatches as mismatches:
                found += [Mismatch(each.problem, [i, *each.path[1:]]) for each in mismatches.found]
        clashes = time_zone_clashes([row for _, row in passed], columns)
        found += [Mismatch(clash, [passed[place][0]]) for place, clash in clashes.items()]
        valid = [row for place, (_, row) in enumerate(passed) if place not in clashes]
        return _table(valid, columns), sorted(found, key=lambda mismatch: str(mismatch.path[0]).zfill(12))


def problem_lines(lines: Iterable[str]) -> list[str]:
    problems = list(dict.fromkeys(lines))
    if len(problems) > _MOST_PROBLEMS:
        problems[_MOST_PROBLEMS:] = [f"and {len(problems) - _MOST_PROBLEMS:,} more"]
    return problems


def class_name(kind: type) -> str:
    """Without the inner modules, which move between a library's versions: the keys of records depend on it."""
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package in ("builtins", "__main__") else f"{package}.{kind.__name__}"


def _table(rows: list[Json], declared: dict[str, Kind]) -> Table:
    columns = declared | {key: ANY for row in rows for key in row if key not in declared}
    return Table(({name: row.get(name) for name in columns} for row in rows), columns)


def parse_schema(spec: Any, *, one_row: bool = False) -> Schema:
    """With `one_row`, a table's schema stands for one of its rows."""
    try:
        schema = _parse(spec, one_row)
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
    if one_row and schema.object_class:
        name = class_name(schema.object_class)
        raise BadInput(f'A map\'s rows cannot hand over a {name}. Give columns, as in "name: str", or a data model.')
    return replace(schema, for_one_row=one_row)


def _parse(spec: Any, one_row: bool) -> Schema:
    spec = spec.lstrip("\ufeff") if isinstance(spec, str) else spec
    if isinstance(spec, os.PathLike) or (isinstance(spec, str) and re.fullmatch(r"(?i)[^\n{]+\.json", spec.strip())):
        spec = _load(Path(spec.strip() if isinstance(spec, str) else spec).expanduser())
    elif isinstance(spec, str) and spec.lstrip().startswith("{"):
        spec = _load(spec)
    if isinstance(spec, str):
        _check_size(spec)
        row = parse_shorthand(spec)
        source = row if one_row else {"type": "array", "items": row}
        return _build(source, normal_form(source, source))
    if isinstance(spec, Mapping):
        is_item = one_row and isinstance(spec.get("items"), dict)
        return replace(_from_json_schema(dict(spec), one_row), is_item_of_list=is_item)
    if isinstance(spec, type) or get_origin(spec):
        is_item = one_row and get_origin(spec) is list
        return replace(_from_type(get_args(spec)[0] if is_item else spec), is_item_of_list=is_item)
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
    start = source
    if one_row and isinstance(source.get("items"), dict):
        start = source["items"]
        row = {key: source[key] for key in ("$defs", "definitions") if key in source} | start
        with suppress(BadInput):  # then the row needs more of the whole than its definitions
            normal = normal_form(row, row)
            return _build(row, normal, check=checker_for(normal, row))
    normal = normal_form(start, source)
    return _build(source, normal, check=checker_for(normal, source))


def _from_type(annotation: Any) -> Schema:
    try:
        python_type = rows_type = PythonType(annotation)
        source, kind = python_type.adapter.json_schema(), python_type.dumped_kind()
        if (item := item_of(annotation)) and get_origin(annotation) is not list:
            rows_type = PythonType(list[item])  # type: ignore[valid-type]
    except (pydantic.PydanticUserError, NameError) as error:
        if isinstance(annotation, type) and not get_origin(annotation) and not _is_data_model(annotation):
            return _from_class(annotation)
        raise BadInput(f"{annotation!r} cannot be a schema: {str(error).splitlines()[0]}") from None
    return _build(source, python_type.normal, kind, python_type=python_type, rows_type=rows_type)


def _is_data_model(kind: type) -> bool:
    return issubclass(kind, pydantic.BaseModel) or is_dataclass(kind) or is_typeddict(kind)


def _from_class(kind: type) -> Schema:
    name = class_name(kind)
    try:
        isinstance(None, kind)
    except TypeError as error:
        raise BadInput(f"{name} cannot be a schema: {error}.") from None
    return Schema({"x-class": name}, {}, wire_for_object(name), ANY, object_class=kind, takes_variable=True)


def _build(source: Json, normal: Json, kind: Kind | None = None, **checks: Any) -> Schema:
    kind = kind or table_kind_of(normal)
    declared = resolve(normal, normal).get("type", "object")
    # OpenAPI's nullable object has its type as a list only in the normal form.
    is_object = kind.name == "object" and (declared == "object" or resolve(source, source).get("type") == "object")
    wire = wire_for(normal, None if is_object or not source else "rows" if kind.name == "list" else "value")
    _check_size(json.dumps(wire.request))
    if kind.nullable:  # as a row, null is null in every column
        kind = replace(kind, fields={name: replace(field, nullable=True) for name, field in kind.fields.items()})
    return Schema(source, normal, wire, kind, **checks)


def _check_size(text: str) -> str:
    if len(text) > SCHEMA_BYTES:
        raise BadInput(f"The schema takes {len(text):,} bytes, and the limit is {SCHEMA_BYTES:,}. Shorten it.")
    return text
