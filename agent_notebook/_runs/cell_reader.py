"""Which of the notebook's cells a run is given, and whether they are still what a record read."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal

from .._errors import BadInput
from .._hosts.host import Host
from .._limits import RESULT_IMAGES, plural
from .._transcript import Image, Json
from .cell_text import CellText, cell_text, steady_cells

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
            return "changed"
        ran_then, ran_now = (
            [body for side, kind, body in reversed(cells) if side == "above" and kind == "code"]
            for cells in (then, now)
        )
        is_same = all(old == new for old, new in zip(ran_then, ran_now, strict=False))
        return "same as far as the kernel knows" if is_same else "changed"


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
        heading = f"Cells {source}. There are {len(before):,} above this one and {len(after):,} below; here is {count}."
        if not document.is_open:
            heading += " Markdown, and edits that were not run, are not known."
        return CellsRead(
            f"{count} {source}",
            [cell.name for cell in cells],
            "\n".join([heading, *(cell.text for cell in cells)]),
            [image for cell in cells for image in cell.images],
        )

    def attaching(self, cells: object) -> CellReader:
        """For `cells=`, as the user gave it."""
        if not self.host.has_cells:
            raise BadInput("cells needs a notebook or IPython, and this is a script. Attach values with inputs=.")
        if isinstance(cells, str) and cells.strip().lower() == "all":
            return replace(self, attached=self.read(_EVERY, 0, 0, ATTACHED_CHARS))
        if isinstance(cells, bool) or not hasattr(cells, "__index__") or cells.__index__() < 1:
            raise BadInput(f'cells cannot be {cells!r}. Give a whole number, 1 or more, or "all".')
        return replace(self, attached=self.read(cells.__index__(), 0, 0, ATTACHED_CHARS))

    def _sides(self, cells: list[Json]) -> tuple[list[Json], list[Json]]:
        """The cells above and below that have any source, nearest first."""
        ids = [cell.get("id") for cell in cells]
        if self.cell_id and self.cell_id in ids:
            at = ids.index(self.cell_id)
        else:  # where the front end gives no ids, the running cell is the last that the kernel knows
            at = len(cells) - 1 if self.in_cell and not self.cell_id else len(cells)
        before, after = reversed(cells[: max(at, 0)]), cells[at + 1 :]
        return [cell for cell in before if cell["source"].strip()], [cell for cell in after if cell["source"].strip()]
