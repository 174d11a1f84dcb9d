"""A map's results so far, each beside the input that it is about."""

from __future__ import annotations

from .._limits import TABLE_COLUMNS
from .._transcript import ERROR_COLUMN, Column, Json, Progress
from .grid import Grid
from .page import Page


class MapTable:
    def __init__(self, page: Page, key: str, parent: str) -> None:
        self._page, self._key, self._parent = page, key, parent
        self._grid: Grid | None = None
        self._results: dict[int, Json] = {}
        self._found: dict[str, str] = {}  # the columns that some result has; the error's, only once a row has failed
        self._read = 0
        page.put(key, parent, "<div></div>")

    def show(self, progress: Progress) -> None:
        new = dict(progress.results[self._read : progress.result_count])
        self._read = progress.result_count
        self._results |= new
        if not self._results:
            return
        self._grid = grid = self._grid or Grid(self._page, self._key, self._parent)
        self._found |= {name: "any" for result in new.values() for name in result if name not in progress.columns}
        inputs, added = progress.inputs, self._added_columns(progress)
        if grid.columns != inputs.columns + added:
            grid.start_over(inputs.columns + added)
            new = self._results
        for number, result in new.items():
            grid.put_row(number, [*inputs.rows[number], *(result.get(column.name) for column in added)])
        grid.draw(progress.done + progress.failed, expected=progress.total, notes=inputs.notes)

    def _added_columns(self, progress: Progress) -> list[Column]:
        added = [Column(*column) for column in (progress.columns | self._found).items() if column[0] != ERROR_COLUMN]
        if ERROR_COLUMN in self._found:
            # It goes last, or last of those that are shown.
            added.insert(TABLE_COLUMNS - len(progress.inputs.columns) - 1, Column(ERROR_COLUMN, "str?"))
        return added
