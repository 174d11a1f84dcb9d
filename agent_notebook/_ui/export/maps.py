"""A map as code: its input, which the notebook makes itself, and only the new columns as data."""

from __future__ import annotations

import copy
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

from ..._core.progress import ERROR_COLUMN
from ..._values.optional_types import is_a
from .data import FrameLiterals, checked_literal, with_imports
from .literals import DATA_CHARS, bracketed, too_large

if TYPE_CHECKING:
    from ..._rows.job import MapEnd

_KEPT_VALUES = 1_000_000  # more would not fit in a notebook's file
_OTHER_ROWS = "These are not the rows that were answered."
Given = Literal["frame", "series", "arrow array", "arrow batch", "records", "items"]


@dataclass(frozen=True)
class MapResult:
    """What an export needs of a map. It holds none of the input's values."""

    given: Given
    dtypes: dict[Any, Any]  # of the input's columns
    length: int  # of the input
    rows: Sequence[int]  # the input's row for each of the result's
    added: Any  # a frame of the new columns; None if that is too large
    status: str
    unanswered: int
    checksums: dict[Any, int]  # of the text and numbers in each column that the prompt used

    @classmethod
    def of(cls, end: MapEnd) -> MapResult:
        frame, count = end.frame, len(end.new_columns)
        if hasattr(frame, "iloc"):
            added = frame.iloc[:, -count:].set_axis(end.new_columns, axis="columns").reset_index(drop=True)
            dtypes = dict(frame.dtypes.iloc[:-count])
        else:
            added = frame.select(end.new_columns)
            dtypes = dict(list(frame.schema.items())[:-count]) if is_a(frame, "polars", "DataFrame") else {}
        if len(frame) * count > _KEPT_VALUES:
            added = None
        elif hasattr(frame, "iloc"):  # the user may go on to change the result, or a list in it, in place
            added = added.copy()
            for name in added.columns[added.dtypes == "object"]:
                added[name] = type(added[name])(copy.deepcopy(added[name].tolist()), dtype=object)
        labels = list(getattr(frame, "column_names", None) or frame.columns)
        names = list(map(str, labels))  # as the prompt has them; a header may be a date or a number
        used = [labels[names.index(it)] for it in end.prompt_columns if names.count(it) == 1 and added is not None]
        checksums = {label: _checksum(frame[label]) for label in used if isinstance(label, str | int | float | date)}
        return cls(_kind_of(end.given), dtypes, end.length, end.rows, added, end.status, end.unanswered, checksums)


def map_code(name: str, input_name: str, result: MapResult, namespace: Mapping[str, Any]) -> tuple[str, str]:
    """Code that gives `name` the rows that were asked about, and code that adds the answers and shows them."""
    if (added := result.added) is None:
        raise too_large()
    library = type(added).__module__.partition(".")[0].removeprefix("geo")
    literals = FrameLiterals(namespace)
    rows = _as_frame(input_name, result, library, literals)
    if list(result.rows) == list(range(len(result.rows))):
        if len(result.rows) < result.length:
            rows += f"{'.iloc' * (library == 'pandas')}[:{len(result.rows)}]"
    else:
        positions = literals.listed(map(int, result.rows))
        rows += f"[{positions}]" if library == "polars" else f".take({positions})"
    start = [
        "# The answers below are matched to the rows by position.",
        f"assert len({input_name}) == {result.length}, {_OTHER_ROWS!r}",
        f"{name} = {rows}{'.copy()' * (library == 'pandas')}",
    ]
    for label, checksum in result.checksums.items():
        column = f"{name}[{literals.of(label)}]{'.to_pylist()' * (library == 'pyarrow')}"
        texts = f"[str(it) for it in {column} if isinstance(it, str | int | float)]"
        check = f"{literals.module('zlib')}.crc32(ascii({texts}).encode()) == {checksum}"
        start.append(f"assert {check}, {_OTHER_ROWS!r}")
    answers, lines = FrameLiterals(namespace), []
    labels = list(added.column_names if library == "pyarrow" else added.columns)
    for label in labels:
        values = checked_literal(added[label], answers, namespace)
        if library == "pandas":
            lines.append(f"{name}[{label!r}] = {values}.set_axis({name}.index)")
        elif library == "polars":
            lines.append(f"{name} = {name}.with_columns({values})")
        else:
            if label == ERROR_COLUMN and label in getattr(namespace.get(input_name), "column_names", ()):
                lines.append(f"{name} = {name}.select([it for it in {name}.column_names if it != {label!r}])")
            lines.append(f"{name} = {name}.append_column({label!r}, {values})")
    if sum(map(len, lines)) > DATA_CHARS:
        raise too_large()
    shown = f"[{labels!r}].reset_index(drop=True)" if library == "pandas" else f".select({labels!r})"
    return with_imports("\n".join(start), literals), with_imports("\n".join([*lines, name + shown]), answers)


def _checksum(column: Any) -> int:
    """As the exported code takes it."""
    values = column.to_pylist() if hasattr(column, "to_pylist") else column
    return zlib.crc32(ascii([str(it) for it in values if isinstance(it, str | int | float)]).encode())


def _kind_of(given: Any) -> Given:
    if is_a(given, "pandas", "Series", "Index") or is_a(given, "polars", "Series"):
        return "series"
    if is_a(given, "pyarrow", "Array", "ChunkedArray", "RecordBatch"):
        return "arrow batch" if hasattr(given, "schema") else "arrow array"
    if isinstance(given, list | tuple | range) or is_a(given, "numpy", "ndarray"):
        are_records = all(isinstance(item, Mapping) or is_a(item, "pandas", "Series") for item in given)
        return "records" if are_records else "items"
    return "frame"


def _as_frame(name: str, result: MapResult, library: str, literals: FrameLiterals) -> str:
    if result.given == "frame":
        return name
    if result.given == "series":
        return f"{name}.to_frame(name={literals.of(next(iter(result.dtypes)))})"
    alias = literals.module(library)
    if library == "pyarrow":
        return f"{alias}.table({name})" if result.given == "arrow batch" else f"{alias}.table({{'value': {name}}})"
    columns = []
    for label, dtype in result.dtypes.items():
        key = literals.of(label)
        values = f"[item.get({key}) for item in {name}]" if result.given == "records" else f"list({name})"
        kind = literals.pandas_type(dtype) if library == "pandas" else literals.polars_type(dtype)
        columns.append(f"{key}: {alias}.Series({values}, dtype={kind})")
    return f"{alias}.DataFrame({bracketed('{', columns, '}')})"
