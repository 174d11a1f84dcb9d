"""A limit on the work that text may cause, in proportion to its length.

Markdown has shapes whose cost grows far faster than their size. Each step is paid for from a budget, and what is left
when that runs out is shown as it was written. A unit is about a microsecond, or two bytes of HTML.
"""

from __future__ import annotations

from dataclasses import dataclass

_FLAT = 10_000  # enough that a short text is drawn in full, however dense
_PER_CHARACTER = 5


@dataclass
class Budget:
    limit: int
    spent: int = 0

    @classmethod
    def for_text(cls, text: str) -> Budget:
        return cls(_FLAT + _PER_CHARACTER * len(text))

    @property
    def left(self) -> int:
        return self.limit - self.spent

    def pay(self, units: int) -> bool:
        self.spent += units
        return self.spent <= self.limit
