"""The notebook's cells, as far as a host can know them."""

from __future__ import annotations

from dataclasses import dataclass

from .._core.transcript import Json


@dataclass(frozen=True)
class Document:
    """`cells` are in nbformat 4, in order, with each source and text as one string. Only outputs are ever cut.

    A cell that ran before this package was loaded has `outputs_unknown` in its metadata, under `agent_notebook`.
    """

    cells: list[Json]
    is_open: bool  # they come from the open page; otherwise they are what the kernel ran
