"""A map's results so far, each beside the input that it is about."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..._core.limits import TABLE_COLUMNS, TABLE_ROWS
from ..._core.progress import ERROR_COLUMN, Progress, ShownInputs, item_rows
from ..._core.transcript import Column, Json
from .grid import Grid
from .page import Page


class MapTable:
    def __init__(self, page: Page, key: str, parent: str) -> None:
        self._page, self._key, self._parent = page, key, parent
        self._grid: Grid | None = None
        self._results: dict[int, list[Json]] = {}  # by the input's row: its result, or one for each of its items
        self._found: dict[str, str] = {}  # the columns that some result has; the error's, only once a row has failed
        self._read = 0
        self._inputs = ShownInputs()
        page.put(key, parent, "<div></div>")

    def show(self, progress: Progress) -> None:
        arrived = progress.results[self._read : progress.result_count]
        new = {row: _lines_of(result, progress) for row, result in arrived}
        any_replaced = not new.keys().isdisjoint(self._results)
        self._read = progress.result_count
        self._results |= new
        if not self._results:
            return
        self._grid = grid = self._grid or Grid(self._page, self._key, self._parent)
        # As in the frame, a field that the schema does not declare gives way to an input's column of that name.
        known = {*progress.columns, *progress.inputs.taken}
        self._found |= {name: "any" for lines in new.values() for line in lines for name in line if name not in known}
        inputs, added = progress.inputs, self._added_columns(progress)
        if grid.columns != inputs.columns + added or any_replaced:
            grid.start_over(inputs.columns + added)
            new = self._results
        for number, row, line in self._changed_lines(new.keys() | self._rows_with_new(inputs), progress):
            values = [*inputs.rows[row], *(line.get(column.name) for column in added)]
            grid.put_row(number, values, failed=ERROR_COLUMN in line)
        count = progress.done + progress.failed + progress.extra_rows
        expected = progress.total + progress.extra_rows
        grid.draw(count, expected=expected, notes=inputs.notes, lacks_thumbnails=inputs.lacks_thumbnails)

    def _rows_with_new(self, inputs: ShownInputs) -> set[int]:
        """A row's thumbnail may come after its result."""
        drawn, self._inputs = self._inputs, inputs
        if drawn is inputs or not drawn.rows:
            return set()
        return {row for row in self._results if drawn.rows[row] is not inputs.rows[row]}

    def _changed_lines(self, new: Collection[int], progress: Progress) -> Iterator[tuple[int, int, Json]]:
        """Each with its number in the table, and its row. A row's items move those of the later rows down."""
        if not progress.explodes:
            yield from ((row, row, self._results[row][0]) for row in new)
        elif new:
            first = min(new)
            lines = ((row, line) for row in sorted(self._results) for line in self._results[row])
            for number, (row, line) in zip(range(TABLE_ROWS), lines, strict=False):
                if row >= first:
                    yield number, row, line

    def _added_columns(self, progress: Progress) -> list[Column]:
        added = [Column(*column) for column in (progress.columns | self._found).items() if column[0] != ERROR_COLUMN]
        if ERROR_COLUMN in self._found:
            # It goes last, or last of those that are shown.
            added.insert(TABLE_COLUMNS - len(progress.inputs.columns) - 1, Column(ERROR_COLUMN, "str?"))
        return added


def _lines_of(result: Json, progress: Progress) -> list[Json]:
    return item_rows(result, has_fields=progress.explodes == "records") if progress.explodes else [result]
