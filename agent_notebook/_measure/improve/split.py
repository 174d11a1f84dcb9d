"""Dividing the rows into those to learn from and those to test on, before any is asked."""

from __future__ import annotations

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable
from numbers import Real
from typing import NamedTuple

import numpy as np

from ..._core.errors import BadInput
from ..._values.sampling import tickets_for
from ..design import Design
from ..review.identity import BETWEEN_VALUES, hashes_of, row_texts

_LEAST = 8  # distinct rows on each side; with fewer than 6, no gain could ever be shown


class Split(NamedTuple):
    """Rows go by their positions in the frame that was given."""

    training: list[int]
    held_out: list[int]
    respelt: int  # rows left out, which differ from another only in case or spacing
    training_hashes: set[int]
    held_out_hashes: set[int]


def split(design: Design, share: float, seed: int) -> Split:
    """By content, so that neither the frame's order nor its index matters. Copies go together.

    Of a row's spellings only one is used, since a test would take the others for fresh evidence.
    """
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 < share < 1:
        raise BadInput(f"holdout cannot be {share!r}. Give a share between 0 and 1, such as 0.4.")
    texts = list(row_texts(design.source, design.shown_columns))
    hashes, spellings = hashes_of(map(_plain, texts)), hashes_of(texts)
    copies: dict[int, list[int]] = defaultdict(list)
    respelt, truth = 0, design.truth
    for row in np.lexsort((spellings, tickets_for(hashes, seed))).tolist():
        if truth is None or truth.is_known[row]:
            rows = copies[int(hashes[row])]
            if rows and spellings[rows[0]] != spellings[row]:
                respelt += 1
            else:
                rows.append(row)
    if len(copies) < (needed := math.ceil(_LEAST / min(share, 1 - share) - 1e-9)):
        which = " with a truth" if truth else ""
        raise BadInput(
            f"Improving a prompt takes at least {needed:,} distinct rows{which}, so that {_LEAST} can be learnt from "
            f"and {_LEAST} held out. There are {len(copies):,}. Give it more; 100 or more can show a modest gain."
        )
    class_of: dict[int, Hashable] = {key: truth.keys[rows[0]] if truth else () for key, rows in copies.items()}
    sizes = Counter(class_of.values())
    # Class after class, each in random order, taking rows evenly all the way. Values that occur once are one class.
    in_order = sorted(copies, key=lambda key: repr(class_of[key]) if sizes[class_of[key]] > 1 else "")
    held = {key for place, key in enumerate(in_order) if round((place + 1) * share) > round(place * share)}
    positions = design.source.positions
    sides = (
        [positions[row] for key in copies if (key in held) == side for row in copies[key]] for side in (False, True)
    )
    training, held_out = map(list, sides)
    return Split(training, held_out, respelt, set(copies) - held, held)


def _plain(row: str) -> str:
    values = unicodedata.normalize("NFKC", row).casefold().split(BETWEEN_VALUES)
    return BETWEEN_VALUES.join(" ".join(value.split()) for value in values)
