"""A packed map's check as the rows of a small batch. Each row is there three times: packed, and twice singly."""

from __future__ import annotations

from collections.abc import Sequence, Set

from ..._core.transcript import Transcript
from ..._records.batch_files import BatchFile, BatchFiles
from ..._requests.execute import Recorder
from ..._requests.lifecycle import Lifecycle
from ..._requests.request import Outcome
from ..estimate import Sample
from ..pack.check import Check
from ..pack.checking import CheckFeed
from ..pack.packs import Pack, most_rows
from ..tasks import RowTask
from .rows import Group, group_of


class CheckRows:
    """A code is place * ways + way. A name is the way's, an underscore, and the prompt's key.

    `files` may hold packs of another size. Those are recorded for that size, and take no part in this check.
    """

    def __init__(self, check: Check, feed: CheckFeed, store: BatchFiles, files: list[BatchFile]) -> None:
        self._check, self._feed, self._prompts = check, feed, check.variant.prompts
        self._ways = list(check.answers)
        self._way_names = [f"pack{most_rows(check.variant)}", "first", "second"]
        for name in sorted({row.partition("_")[0] for file in files for row in file.rows} - {*self._way_names}):
            self._ways.append(check.packs_of(int(name.removeprefix("pack"))))
            self._way_names.append(name)
        self.store = store
        self._groups = [group_of(request, self) for request in feed.requests]
        self._ended: set[int] = set()

    def left(self) -> Sequence[int]:
        return [code for group in self._groups for code in group if code not in self._ended]

    def requests_left(self) -> list[Pack | RowTask]:
        return [it for it in self._feed.requests if not self._ended.issuperset(group_of(it, self))]

    def codes_in(self, file: BatchFile) -> dict[str, int]:
        parts, places = {name: name.partition("_") for name in file.rows}, self._prompts.places
        return {
            name: places[key] * len(self._ways) + self._way_names.index(way)
            for name, (way, _, key) in parts.items()
            if key in places
        }

    def name_of(self, task: RowTask) -> str:
        return f"{self._way_names[self._ways.index(task.variant)]}_{task.key}"

    def code_of(self, task: RowTask) -> int:
        return task.prompt.place * len(self._ways) + self._ways.index(task.variant)

    def sample(self) -> Sample:
        return self._feed.sample()

    def rows_unsent(self, codes: Sequence[int]) -> int:
        """So that the question of cost is about the whole map."""
        return self._check.rows_left

    def copies(self, code: int) -> int:
        return 0

    def grouped(self, codes: Sequence[int]) -> list[Group]:
        wanted = set(codes)
        return [left for group in self._groups if (left := tuple(code for code in group if code in wanted))]

    def tasks(self, codes: Sequence[int], file: BatchFile | None = None) -> list[RowTask]:
        pairs = (divmod(code, len(self._ways)) for code in codes)
        return [RowTask(self._ways[way], prompt := self._prompts.at(place), prompt.key) for place, way in pairs]

    def begin(self, task: RowTask, row: Transcript) -> Recorder | None:
        return self._feed.begin(task, row)

    async def finish(self, task: RowTask, row: Lifecycle[Outcome]) -> None:
        self._ended.add(self.code_of(task))
        if task.variant in self._check.answers:
            await self._feed.finish(task, row)

    async def left_out(self, task: RowTask, pack: Transcript) -> None:
        self._ended.add(self.code_of(task))
        if task.variant in self._check.answers:
            await self._feed.left_out(task, pack)

    def unwritten(self) -> Set[str]:
        named = zip(self._way_names, self._ways, strict=True)
        return {f"{name}_{key}" for name, way in named for key in way.answers.unwritten}
