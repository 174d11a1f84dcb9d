"""Random rows of an attached input, each sent whole, as with `-i NAME:200`."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from ..._core.errors import BadInput
from ..._core.limits import WHOLE_CHARS, plural
from ..optional_types import is_a
from ..sampling import drawn_rows, take_rows
from ..sent.content import has_content
from .attached_files import Described, contents_of, describe_contents
from .in_full import FullWriter, Opaque, TooLong
from .outline import outline
from .table_lines import as_frame, is_table
from .whole import RandomRows

_SEED = 0


def random_rows(name: str, value: Any, count: int) -> RandomRows:
    rows = _rows_of(name, value)
    drawn = drawn_rows(len(rows), count, _SEED)

    def first(count: int) -> RandomRows:
        positions = sorted(drawn[:count])
        part = [rows[at] for at in positions] if isinstance(rows, Sequence) else take_rows(rows, positions)
        return RandomRows(part, positions, len(rows), outline(value).text(200))

    sample = first(count)
    if contents_of(name, sample) or _text(name, sample) is not None:
        return sample
    counts = range(1, min(len(drawn), WHOLE_CHARS))
    most = bisect_left(counts, True, key=lambda fewer: _text(name, first(fewer)) is None)
    fix = f"Attach {name}:{most}, or fewer columns." if most else "Not even one row fits, so shorten them."
    raise BadInput(f"{name}:{count} is over {WHOLE_CHARS:,} characters. {fix}")


def describe_random_rows(name: str, sample: RandomRows, long_edge: int) -> Described:
    count, rows = len(sample.positions), plural(sample.total, "row")
    extent = f"all {rows}" if count == sample.total else f"{count:,} random of {rows}"
    heading = f"{name}: {sample.outline}\n({extent}, each whole and in its original order)"
    if contents := contents_of(name, sample):
        text, media, _ = describe_contents(name, contents, long_edge, whole=True)
    else:
        text, media = _text(name, sample) or "", []
    return Described(f"{heading}\n{text}", media, f"{extent} of {name}")


def _rows_of(name: str, value: Any) -> Any:
    is_series = is_a(value, "pandas", "Series") or is_a(value, "polars", "Series")
    if is_a(value, "pandas", "Index") or (is_series and any(map(has_content, value.head(1)))):
        return list(value)  # as a table, an index would be written twice, and files would go as their names
    if is_table(value):
        return as_frame(value) if is_a(value, "pyarrow", "Array", "ChunkedArray") else value
    if is_a(value, "pandas.api.extensions", "ExtensionArray"):  # as from Series.unique()
        return list(value)
    is_list = isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)
    if is_list or (is_a(value, "numpy", "ndarray") and value.ndim):
        return value
    fix = "Collect it first." if outline(value).lazy else "Give a frame, a Series, a list or an array."
    raise BadInput(f"{name!r} is a {type(value).__name__}, which has no rows to pick from. {fix}")


def _text(name: str, sample: RandomRows) -> str | None:
    """None if it is too long."""
    try:
        text = FullWriter(WHOLE_CHARS).write(sample.value)
    except TooLong:
        return None
    except (Opaque, RecursionError) as error:
        why = f"a {error} does not show all that it holds" if isinstance(error, Opaque) else "they nest too deeply"
        raise BadInput(
            f"The rows of {name!r} cannot be sent whole: {why}. Attach only columns of plain data."
        ) from None
    return text if len(text) <= WHOLE_CHARS else None
