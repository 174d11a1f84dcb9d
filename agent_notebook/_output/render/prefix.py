"""How far two texts agree, so that only the rest is sent or printed."""

from bisect import bisect_left


def shared_length(old: str, new: str) -> int:
    # Bisecting compares in C; a loop over the characters would cost more than rendering them.
    return bisect_left(range(1, len(old) + 1), True, key=lambda length: not new.startswith(old[:length]))
