"""Which cell each variable comes from. A cell's place is its rank among cells, in the order of their first runs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

NO_CELL = -1


class Origins:
    """It holds only ids, so it keeps no value alive."""

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self._namespace = namespace
        self._ids: dict[str, int] = {}
        self._origins: dict[str, tuple[int, bool]] = {}
        self.abandoned: set[str] = set()  # bound by an agent cell, and seemingly not by its latest run
        self.credit(NO_CELL, by_agent=False)

    def credit(self, place: int, *, by_agent: bool) -> None:
        """Put down to this cell what has been bound since the last call, unless a cell above it binds that too."""
        ids = self._ids_now()
        self._origins = {name: origin for name, origin in self._origins.items() if name in ids}
        if by_agent and place != NO_CELL:
            self.abandoned |= {name for name, origin in self._origins.items() if origin == (place, True)}
        for name, _ in ids.items() - self._ids.items():
            self.abandoned.discard(name)
            first, only_agents = self._origins.get(name, (place, True))
            self._origins[name] = min(first, place), only_agents and by_agent
        self._ids = ids

    def rebound(self) -> set[str]:
        """Since the last `credit`."""
        return {name for name, _ in self._ids_now().items() - self._ids.items()}

    def from_here_on(self, place: int) -> dict[str, bool]:
        """The names that only this cell or later ones have bound, and whether all of those were agent cells."""
        unchanged = self._ids_now().items() & self._ids.items()
        return {name: self._origins[name][1] for name, _ in unchanged if self._origins[name][0] >= place}

    def _ids_now(self) -> dict[str, int]:
        return {name: id(value) for name, value in list(self._namespace.items())}
