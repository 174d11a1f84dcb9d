"""Finding a turn's record whatever its inputs and variables hold today, and saying which of them have changed.

A record's key covers the content of its inputs. So a turn with inputs also leaves an empty file, whose name leads from
`question`, the key without that content, to the record's key.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from .._requests.settings import Settings
from .._values.variables.context import words_in
from . import turn_files
from .dependencies import Dependencies, source_of
from .folder import PROMPTS, TURNS, mark_used, prepare
from .format import Record


@dataclass(frozen=True)
class PinnedRecords:
    key: str
    question: str
    dependencies: Dependencies
    settings: Settings

    def note_key(self) -> None:
        if self.dependencies.inputs and any((self.settings.cache_dir / TURNS).glob(f"{self.key}.*")):
            with suppress(OSError):  # a pinned turn then says that it has no record
                (prepare(self.settings.cache_dir, PROMPTS) / f"{self.question}.{self.key}.key").touch()

    def find(self) -> tuple[turn_files.TurnFile | None, list[str]]:
        """The newest record, and a sentence about each that cannot be used. One whose variables fit comes first."""
        folder, source = self.settings.cache_dir, source_of(self.settings.environ)
        keys = {self.key, *(path.name.split(".")[1] for path in (folder / PROMPTS).glob(f"{self.question}.*.key"))}
        results = [turn_files.find(folder, key, source, any_source=True) for key in sorted(keys)]
        best = max(
            (found for candidates, _ in results for found in candidates),
            key=lambda found: (not self._changed_variables(found.record), found.record.recorded_at),
            default=None,
        )
        if best:
            mark_used(best.path)
        return best, [problem for _, problems in results for problem in problems]

    def news(self, record: Record) -> list[str]:
        """What the model was told then, and would be told otherwise today."""
        news = [f"The variable {name} has another type or other columns." for name in self._changed_variables(record)]
        if record.key != self.key and self.dependencies.inputs:
            news.append("An attached input has changed.")
        for name, then in record.sizes.items():
            if (now := self.dependencies.sizes.get(name, then)) != then:
                news.append(f"{name} now has {now}.")
        return news

    def _changed_variables(self, record: Record) -> list[str]:
        now = self.dependencies.variables
        needed = words_in(record.prompt) - {*record.made, *record.optional, self.dependencies.out}
        return [
            name for name, then in record.variables.items() if now.get(name) != then and (name in now or name in needed)
        ]
