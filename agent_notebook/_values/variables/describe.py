"""An attached input, described with some of its values, within a fixed size and without reading all of it."""

from __future__ import annotations

import inspect
import reprlib
import sys
from contextlib import suppress
from itertools import islice
from typing import Any

from ..._core.errors import BadInput
from ..._core.limits import INPUT_CHARS, INPUT_FILES, WHOLE_CHARS, cut, file_size, one_line, plural
from ..optional_types import is_a
from ..sent.content import has_content
from ..sent.text import text_or_none
from .attached_files import Described, contents_of, describe_contents
from .catalogue import Unreadable, catalogue_of, is_connection
from .in_full import FullWriter, Opaque, TooLong
from .outline import outline
from .random_rows import describe_random_rows
from .table_lines import as_frame, is_table, table_lines
from .whole import RandomRows, Whole

_WHOLE_ROWS, _HEAD_ROWS, _TAIL_ROWS, _SAMPLE_COLUMNS = 60, 10, 5, 40
_CELL_CHARS = 200  # each cell may have this much, and more in a table of few cells
_CELLS_CUT = "[… long cells are cut …]"


class _ShortRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother, self.maxlong = 3, 300, 2000, 200
        self.maxlist = self.maxtuple = self.maxset = self.maxfrozenset = self.maxdeque = self.maxdict = 30

    def repr_dict(self, value: dict[Any, Any], level: int) -> str:
        # reprlib sorts every key first, which is slow for a large dict and hides its order.
        if level <= 0:
            return "{...}"
        pairs = [f"{self.repr1(k, level - 1)}: {self.repr1(v, level - 1)}" for k, v in islice(value.items(), 30)]
        if len(value) > len(pairs):
            pairs.append("...")
        return "{" + ", ".join(pairs) + "}"

    def repr_set(self, value: set[Any], level: int) -> str:
        return super().repr_set(set(islice(value, self.maxset + 1)), level)

    def repr_bytes(self, value: bytes | bytearray, level: int) -> str:
        text = text_or_none(value) if len(value) <= INPUT_CHARS else None
        return f"<{file_size(len(value))} of data>" if text is None else self.repr_str(text, level)

    repr_bytearray = repr_bytes

    def repr_instance(self, value: Any, level: int) -> str:
        # SQLAlchemy hides a URL's password, but not one among its query's parameters.
        if is_a(value, "sqlalchemy.engine", "Engine", "URL"):
            return f"<sqlalchemy.{type(value).__name__}>"
        return super().repr_instance(value, level)


def describe(name: str, value: Any, long_edge: int) -> Described:
    """`long_edge` is the size at which the model sees images."""
    if isinstance(value, RandomRows):
        return describe_random_rows(name, value, long_edge)
    is_whole = isinstance(value, Whole)
    held = value.value if is_whole else value
    if contents := contents_of(name, value):
        described = describe_contents(name, contents, long_edge, whole=is_whole)
        return described._replace(text=f"{name}: {outline(held).text(200)}\n{described.text}")
    text = _whole(name, held) if is_whole else _database(name, value) if is_connection(value) else _part(name, value)
    return Described(text, [], _extent(name, value, text))


def _part(name: str, value: Any) -> str:
    shape = outline(value)
    heading = cut(f"{name}: {shape.text(200)}", INPUT_CHARS // 2)
    try:
        values = "" if shape.lazy else _values(value)
    except Exception as error:
        values = f"(its values could not be read: {type(error).__name__})"
    return f"{heading}\n{cut(values, INPUT_CHARS - len(heading))}".rstrip()


def _extent(name: str, value: Any, description: str) -> str:
    """How much of an input its description holds."""
    held = value.value if isinstance(value, Whole) else value
    if is_connection(held):
        first_line = description.split("\n")[1]
        _, readable, counts = first_line.partition(" catalogue: ")
        return f"the catalogue of {name} ({counts})" if readable else f"only the type of {name} {first_line}"
    if isinstance(value, Whole):
        return f"the source of {name}" if _is_code(held) else f"all of {name}"
    if isinstance(value, str):
        return f"{'part' if ' characters cut …]' in description else 'all'} of {name}"
    if isinstance(value, list | tuple) and value and has_content(value[0]):
        return f"only a list of what {name} holds (attach up to {INPUT_FILES} items to send their content)"
    if not is_table(value) or "(its values could not be read" in description:
        return f"a description of {name}"
    if " characters cut …]" in description:
        return f"part of {name}"
    shown = f"{_HEAD_ROWS + _TAIL_ROWS} of" if len(value) > _WHOLE_ROWS else "all"
    losses = [f"first {_SAMPLE_COLUMNS} columns"] if " columns are shown …]" in description else []
    if _CELLS_CUT in description:
        losses.append("long cells cut")
    return f"{shown} {plural(len(value), 'row')} of {name}" + (f" ({', '.join(losses)})" if losses else "")


def _database(name: str, connection: Any) -> str:
    try:
        tables = catalogue_of(connection).text()
    except Unreadable as reason:
        tables = f"(its tables could not be read: {reason})"
    return f"{name}: {outline(connection).type}\n{tables}"


def _whole(name: str, value: Any) -> str:
    heading = f"{name}: {outline(value).text(200)}"
    if is_connection(value):
        raise BadInput(f"{name!r} is a database. Leave out :all to send its tables and columns, or attach a frame.")
    try:
        text = _values(value) if isinstance(value, str) or _is_code(value) else FullWriter(WHOLE_CHARS).write(value)
        if len(text) > WHOLE_CHARS:
            raise TooLong
    except TooLong:
        raise BadInput(
            f"All of {name!r} is over {WHOLE_CHARS:,} characters. Attach a part of it, or leave out :all."
        ) from None
    except (Opaque, RecursionError) as error:
        why = f"a {error} does not show all that it holds" if isinstance(error, Opaque) else "it is nested too deeply"
        raise BadInput(
            f"{name!r} cannot be sent whole: {why}. Attach its data as a frame, a list or text, or leave out :all."
        ) from None
    return f"{heading}\n{text}"


def _is_code(value: Any) -> bool:
    return inspect.isfunction(value) or inspect.ismethod(value) or inspect.isclass(value)


def _values(value: Any) -> str:
    if isinstance(value, str):
        return value
    if _is_code(value):
        with suppress(OSError, TypeError):
            return inspect.getsource(value)
        # Python keeps no source for a class from a cell, but it does for its methods.
        methods = filter(inspect.isfunction, vars(value).values()) if inspect.isclass(value) else ()
        heading = f"{value.__name__}{inspect.signature(value)}\n{inspect.getdoc(value) or ''}"
        return "\n".join([heading, *map(_values, methods)])
    if is_a(value, "numpy", "ndarray"):
        return str(sys.modules["numpy"].array2string(value, threshold=400, edgeitems=3))
    if is_table(value):
        return _sample(as_frame(value))
    return _ShortRepr().repr(value)


def _sample(frame: Any) -> str:
    count, width = len(frame), min(frame.shape[1], _SAMPLE_COLUMNS)
    shown = count if count <= _WHOLE_ROWS else _HEAD_ROWS + _TAIL_ROWS
    cells = _SampleCells(max(_CELL_CHARS, INPUT_CHARS // 2 // max(1, shown * width)))
    if count <= _WHOLE_ROWS:
        lines = table_lines(frame, 0, count, width, cells.text)
    else:
        lines = table_lines(frame, 0, _HEAD_ROWS, width, cells.text)
        lines.append(f"[… {count - shown:,} rows not shown …]")
        lines += table_lines(frame, count - _TAIL_ROWS, count, width, cells.text)[1:]
    labels = [f"[… only the first {_SAMPLE_COLUMNS} columns are shown …]"] if frame.shape[1] > width else []
    if cells.any_cut:
        labels.append(_CELLS_CUT)
    return "\n".join([*labels, *lines])


class _SampleCells:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.any_cut = False

    def text(self, value: Any) -> str:
        with suppress(TooLong, Opaque, RecursionError):
            if len(whole := FullWriter(self._limit).cell(value)) <= self._limit:
                return whole
        self.any_cut = True
        return one_line(value if isinstance(value, str) else _ShortRepr().repr(value), self._limit)
