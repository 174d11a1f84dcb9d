"""What a comparison or an estimate must know of a frame that came from `Review.to_frame`."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from .._core.errors import BadInput
from .._core.limits import plural
from .._core.transcript import Notice
from .._rows.answer_columns import known_answers
from .._rows.source import Source
from .._values.tables.kinds import ANY
from .matching import is_blank

REVIEWED, NOTE, TRUTH = "reviewed", "review_note", "_truth"
KINDS = ("random", "picked")
SKIPPED = "skipped"  # a random row that has no label, where its blank would read as the answer null


def review_marks(source: Source) -> list[str | None] | None:
    """For each row, how it came to be labelled. None for any other frame."""
    if source.columns.count(REVIEWED) != 1:
        return None
    marks = [None if is_blank(mark, ANY) else str(mark) for mark in source.values(REVIEWED, 0, len(source))]
    return marks if set(marks) <= {*KINDS, SKIPPED, None} else None


def labelled_rows(source: Source, truth: Collection[str]) -> list[int] | None:
    """None unless the truth is a review's, which is blank in every other row."""
    if not truth or (marks := review_marks(source)) is None:
        return None
    for column in truth:
        if column + TRUTH in source.columns:
            raise BadInput(f"{column!r} has the model's own answers. The labels are in {column}{TRUTH}; name that.")
    for column in truth:
        values = source.values(column, 0, len(source))
        if not all(mark or is_blank(value, ANY) for mark, value in zip(marks, values, strict=True)):
            return None
    if not (labelled := [row for row, mark in enumerate(marks) if mark in KINDS]):
        raise BadInput("No row has been labelled yet. Label some in the review, and call to_frame() again.")
    return labelled


def review_columns(source: Source) -> set[str]:
    """Those that would give a row's answer away: the labels, the notes, and an earlier model's answers."""
    labels = [name for name in source.columns if name.endswith(TRUTH)]
    return {REVIEWED, NOTE, *labels, *(name.removesuffix(TRUTH) for name in labels), *known_answers(source.columns)}


def review_notices(source: Source, unlabelled: int) -> Iterator[Notice]:
    if unlabelled:
        yield Notice(f"Left out, and not asked: {plural(unlabelled, 'row')} with no label.")
    if picked := (review_marks(source) or []).count("picked"):
        yield Notice(f"{plural(picked, 'label')} picked, not random, so the scores may not hold for the whole frame.")
