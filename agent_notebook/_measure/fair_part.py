"""Which rows of an unfinished comparison are a fair sample of it.

Requests go in a random order of the rows, so any start of that order is fair. Rows further on may have answers too,
from the records of a run with `--limit` or as copies of a row that was asked, but those are no random choice.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .design import Design
from .sheet import ANSWERED, NOT_RUN, Sheet


def unreached_rows(design: Design, sheet: Sheet) -> NDArray[np.bool_]:
    """Those with a cell that has not been asked, or that waits for the judge."""
    waits = sheet.state == NOT_RUN
    if design.is_judged:
        waits |= (sheet.state == ANSWERED) & np.isnan(sheet.score)
    return np.asarray(waits.any((0, 1)))


def fair_rows(design: Design, sheet: Sheet) -> NDArray[np.bool_]:
    """The rows that may count: the start of the order, as far as this run's requests got."""
    turns = np.asarray(design.turns)
    to_ask = np.sort(turns[unreached_rows(design, sheet) | sheet.asked_now])
    # By count and not by the furthest row, since after failures the scheduler tries rows from the far end.
    asked = int(sheet.asked_now.sum())
    return np.asarray(turns < (to_ask[asked] if asked < len(to_ask) else len(turns)))
