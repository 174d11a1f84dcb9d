"""Which of the notebook's cells a run is given, and whether they are still what a record read."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from .._core.errors import BadInput
from .._core.limits import RESULT_IMAGES, plural
from .._core.transcript import Image, Json
from .._hosts.host import Host
from .cell_text import CellText, SteadyCell, cell_text, steady_cells

ATTACHED_CHARS = 100_000
_IMAGE_CHARS = 12_000_000  # of base64 in all; a request may have 32 MB
_OPEN, _RAN = "from the open notebook", "as the kernel ran them"
_EVERY = 10**9
Sameness = Literal["same", "same as far as the kernel knows", "changed"]


@dataclass(frozen=True)
class CellsRead:
    label: str
    names: list[str]
    text: str
    images: list[Image] = field(default_factory=list)

    def compared_with(self, recorded: str) -> Sameness:
        """The kernel knows only the code that has run, so a record from the other source is held to just that."""
        then, now = steady_cells(recorded), steady_cells(self.text)
        if then == now:
            return "same"
        if (f"Cells {_OPEN}" in recorded) == (f"Cells {_OPEN}" in self.text):
            is_whole = True
        else:
            is_whole = _has_all_above(recorded, then) and _has_all_above(self.text, now)
            then, now = ([cell for cell in reversed(cells) if cell.has_run_above] for cells in (then, now))
        if is_whole and len(then) != len(now):
            return "changed"
        is_same = all(old.agrees_with(new) for old, new in zip(then, now, strict=False))
        return "same as far as the kernel knows" if is_same else "changed"


def _has_all_above(text: str, cells: list[SteadyCell]) -> bool:
    """If not, Markdown takes up places in one source that code does in the other."""
    return f": {sum(cell.side == 'above' for cell in cells):,} above this one and " in text


@dataclass(frozen=True)
class CellReader:
    """Reads around one cell. With none, as in the conversation widget, every cell is above."""

    host: Host
    cell_id: str | None = None
    in_cell: bool = False
    attached: CellsRead | None = None  # those that go with the prompt

    def read(self, above: int, below: int, skip: int, limit: int) -> CellsRead:
        """The nearest cells that fit in `limit` characters. It waits for the page, so it is not for the shared loop."""
        document = self.host.read_document(self.cell_id)
        if document is None:
            return CellsRead("no cells", [], "There are no cells here: this is a script.")
        before, after = self._sides(document.cells)
        wanted = [
            (side, distance, cell)
            for side, cells, count in (("above", before, above), ("below", after, below))
            for distance, cell in enumerate(cells[skip : skip + count], skip + 1)
        ]
        taken: dict[str, list[CellText]] = {"above": [], "below": []}
        room = limit
        for side, distance, cell in wanted:
            one = cell_text(cell, f"{distance} {side}")
            images = [image for kept in chain(*taken.values(), [one]) for image in kept.images]
            if len(images) > RESULT_IMAGES or sum(len(image.base64) for image in images) > _IMAGE_CHARS:
                one = one.without_images()
            if (room := room - len(one.text)) < 0:
                break
            taken[side].append(one)
        cells = [*reversed(taken["above"]), *taken["below"]]
        source, asked = _OPEN if document.is_open else _RAN, len(wanted)
        count = plural(asked, "cell") if len(cells) == asked else f"the nearest {len(cells):,} of {asked:,} cells"
        heading = f"Cells {source}: {len(before):,} above this one and {len(after):,} below. Shown: {count}."
        if not document.is_open:
            heading += " Markdown, and edits that were not run, are not known."
        images = [image for cell in cells for image in cell.images]
        return CellsRead(
            f"{count} {source}" + (f", with {plural(len(images), 'figure')}" if images else ""),
            [cell.name for cell in cells],
            "\n".join([heading, *(cell.text for cell in cells)]),
            images,
        )

    def _sides(self, cells: list[Json]) -> tuple[list[Json], list[Json]]:
        """The cells above and below that have any source, nearest first."""
        ids = [cell.get("id") for cell in cells]
        if self.cell_id and self.cell_id in ids:
            at = ids.index(self.cell_id)
        else:  # where the front end gives no ids, the running cell is the last that the kernel knows
            at = len(cells) - 1 if self.in_cell and not self.cell_id else len(cells)
        before, after = reversed(cells[: max(at, 0)]), cells[at + 1 :]
        return [cell for cell in before if cell["source"].strip()], [cell for cell in after if cell["source"].strip()]


def cells_to_attach(cells: object, host: Host) -> CellsRead | None:
    """For `cells=`, as the user gave it. They are those above the cell that asks, even if a widget shows the run."""
    if cells is None:
        return None
    if not host.has_cells:
        raise BadInput("cells needs a notebook or IPython, and this is a script. Attach values with inputs=.")
    if isinstance(cells, str) and cells.strip().lower() == "all":
        count = _EVERY
    elif isinstance(cells, bool) or not hasattr(cells, "__index__") or (count := cells.__index__()) < 1:
        raise BadInput(f'cells cannot be {cells!r}. Give a whole number, 1 or more, or "all".')
    asking = host.current_cell()
    reader = CellReader(host, asking.id if asking else None, in_cell=asking is not None)
    return reader.read(count, 0, 0, ATTACHED_CHARS)
