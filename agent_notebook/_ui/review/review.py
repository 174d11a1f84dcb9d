"""`Review`: a frame's rows, one at a time, for a person to label."""

from __future__ import annotations

import os
from typing import Any

import ipywidgets

from ..._measure.review.labelling import Labelling


class Review(ipywidgets.DOMWidget):  # type: ignore[misc]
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
        super().__init__()

    @property
    def todo(self) -> list[int]:
        return self._labelling.todo

    def set(self, position: int, /, **values: Any) -> None:
        self._labelling.set(position, values)

    def to_frame(self) -> Any:
        return self._labelling.to_frame()

    def corrected(self) -> Any:
        return self._labelling.corrected()

    def estimate(self, field: str, by: Any = None) -> Any:
        from ..._measure.review.estimates import estimate_of

        return estimate_of(self._labelling, field, by)
