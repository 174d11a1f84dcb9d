"""`Review`: a frame's rows, one at a time, for a person to label."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import traitlets
from IPython.display import display

from ..._core.transcript import Json
from ..._hosts.current import current_host
from ..._measure.review.labelling import Labelling
from ..._output.live.cell_output import CellOutput
from ..._output.live.mirror import Mirror
from ..._output.live.place import Place
from ..._output.live.widget import LOADER, LiveWidget
from .panel import ReviewPanel
from .summary import ReviewSummary, summary_of

_HERE = Path(__file__).parent


class _UnsavedMirror(Mirror):
    """What is saved is the summary, so the page needs no frame to save the live view in."""

    def connect(
        self, send: Callable[[Json], None], *, can_hear: Callable[[], bool], page_saves: Callable[[], bool]
    ) -> None:
        super().connect(send, can_hear=can_hear, page_saves=lambda: False)


class Review(LiveWidget):
    """Label or correct a frame's rows. Each label is added to the file at `path` as it is given.

    `fields` is a list of the frame's columns of answers, or a schema. `show` names the columns to read. With `sample`,
    that many rows are drawn at random and the model's answers are hidden, so the labels can be used in an estimate.
    """

    _esm = LOADER + (_HERE / "review.js").read_text(encoding="utf-8")
    _styles = traitlets.Unicode((_HERE / "review.css").read_text(encoding="utf-8")).tag(sync=True)
    _saved_text = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        frame: Any,
        fields: Any,
        *,
        path: str | os.PathLike[str],
        show: Any = None,
        sample: int | None = None,
        seed: int = 0,
    ) -> None:
        self._labelling = Labelling(frame, fields, path, show, sample, seed)
        self._host, self._panel = current_host(), ReviewPanel(self._labelling, self._save)
        self._copies: list[CellOutput] = []
        super().__init__(_UnsavedMirror(self._panel, None), Place(self._host), self._host)
        if self._host.has_page:
            self._panel.summarise_soon()

    @property
    def todo(self) -> list[int]:
        """The positions in the frame of the rows still to label, in order."""
        return self._labelling.todo

    def set(self, position: int, /, **values: Any) -> None:
        """Label the row at this position, as a click does. When it returns, the label is on the disk."""
        self._labelling.set(position, values)
        if self._host.has_page:
            self._panel.note_label(int(position))

    def to_frame(self) -> Any:
        """The frame, with `<field>_truth` for each field, and `reviewed`: "random", "picked" or null."""
        return self._labelling.to_frame()

    def corrected(self) -> Any:
        """The frame, with the labels laid over the model's answers."""
        return self._labelling.corrected()

    def estimate(self, field: str, by: Any = None) -> Any:
        """The share of each value, or a number's mean, with a 95% interval. Only random labels enter it."""
        from ..._measure.review.estimates import estimate_of

        return estimate_of(self._labelling, field, by)

    def __repr__(self) -> str:
        labelling = self._labelling
        return f"<Review of {', '.join(labelling.fields)}: {len(labelling.done()):,} of {len(labelling.rows):,} done>"

    def _receive(self, message: Json) -> None:
        self._panel.start()
        super()._receive(message)

    def _save(self, summary: ReviewSummary) -> None:
        if summary.html == self._saved:
            return
        self._saved_text, self._saved = summary.text, summary.html
        if not self._place.is_kept:
            for copy in self._copies:
                copy.update(self._copy_bundle())

    def _copy_bundle(self) -> Json:
        html = f'<div class="anb-copy-{self._place.id}">{self._saved}</div>'
        return {"text/html": html, "text/plain": self._saved_text}

    def _ipython_display_(self) -> None:
        summary = summary_of(self._labelling)
        if not self._host.has_page:
            print(summary.text)
        elif self.comm is None or not self._host.someone_can_type():
            display({"text/html": summary.html, "text/plain": summary.text}, raw=True)
        else:
            # A review has no end at which it could be swapped. A static copy stands beside it, hidden while it lives.
            # A page that keeps the output takes the copy away.
            self._save(summary)
            self._copies.append(copy := CellOutput(self._host, self._place.id))
            copy.show(self._copy_bundle(), stand_in=True)
            self._place.show("Run this cell to carry on with the review.", is_updated=False)
