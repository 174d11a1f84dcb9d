"""What came of taking turns back, in words for the user and for the model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..._core.transcript import Notice

_MOST_NAMED = 12
# Variables and files that are kept for the same reason share a sentence.
CHANGED_SINCE, NO_COPY = "it has changed since", "no copy was kept"


@dataclass
class Report:
    """Fill it in from the newest step to the oldest. For each name, the oldest step has the last word."""

    outcomes: dict[str, str] = field(default_factory=dict)  # "restored", "removed" or "stays"
    kept: dict[str, str] = field(default_factory=dict)  # the change may still be there, and why
    effects: list[str] = field(default_factory=list)
    _taken_back: Counter[str] = field(default_factory=Counter)  # how many changes, by name

    @property
    def changed_anything(self) -> bool:
        return any(outcome != "stays" for outcome in self.outcomes.values())

    def note(self, outcome: str, names: Iterable[str]) -> None:
        for name in names:
            self._taken_back[name] += outcome != "stays"
            if outcome != "stays" or name not in self.outcomes:
                self.outcomes[name] = outcome

    def notices(self) -> list[Notice]:
        done = [
            f"{verb.capitalize()} {_listed(names)}." for verb in ("restored", "removed") if (names := self._with(verb))
        ]
        if staying := self._with("stays"):
            done.append(f"Left in place: {_listed(staying)}.")
        notices = [Notice(" ".join(done), detail=self._in_full())] if done else []
        return notices + [Notice(sentence, warning=True) for sentence in self._not_taken_back()]

    def remains(self) -> list[str]:
        """For the model, which no longer knows the turns that did these things."""
        staying = self._with("stays")
        return [*([f"Left in place: {', '.join(staying)}."] if staying else []), *self._not_taken_back()]

    def _with(self, outcome: str) -> list[str]:
        return sorted(name for name, had in self.outcomes.items() if had == outcome and name not in self.kept)

    def _in_full(self) -> str:
        groups = {outcome: self._with(outcome) for outcome in ("restored", "removed", "stays")}
        if all(len(names) <= _MOST_NAMED for names in groups.values()):
            return ""
        return "\n".join(f"{outcome}: {', '.join(names)}" for outcome, names in groups.items() if names)

    def _not_taken_back(self) -> list[str]:
        groups: dict[str, list[str]] = {}
        for name, reason in sorted(self.kept.items()):
            if count := self._taken_back[name]:
                how_far = "1 change was" if count == 1 else f"{count:,} changes were"
                groups.setdefault(f"Only partly restored, as {reason}", []).append(f"{name} ({how_far} taken back)")
            else:
                groups.setdefault(f"Not restored, as {reason}", []).append(name)
        sentences = [f"{opening}: {', '.join(names)}." for opening, names in groups.items()]
        if self.effects:
            sentences.append(f"Not taken back: {'; '.join(dict.fromkeys(self.effects))}.")
        return sentences


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
