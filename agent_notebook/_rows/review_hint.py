"""The line with which a finished map points to a review."""

from __future__ import annotations

from itertools import count

_SAMPLE = 100
_used_seeds: set[int] = set()


def note_sample_used(seed: int) -> None:
    """Its labels may tune a prompt, and would then flatter it, so the hint names another sample."""
    _used_seeds.add(seed)


def review_hint(frame_name: str, field: str, rows: int) -> str:
    seed = next(it for it in count() if it not in _used_seeds)
    typed = field if field.isidentifier() else repr(field)
    line = f"%agent_review {frame_name} {typed} --sample {min(rows, _SAMPLE)}{f' --seed {seed}' if seed else ''}"
    return f"To report a share with error bars, label some rows yourself: {line}"
