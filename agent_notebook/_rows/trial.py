"""What a comparison hands to the map that runs its leader."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._records.row_log import RecordedRow


@dataclass(frozen=True)
class Trial:
    held_out: tuple[str, ...] = ()  # the truth columns, which the model must not see
    # Where nothing was recorded: the leader's answers by row key, and the key of the way that they were asked for.
    answers: dict[str, RecordedRow] = field(default_factory=dict, repr=False)
    key: str = field(default="", repr=False)
