"""The rows that a batch job asks for: a map's own, or those of its check on packing.

A waiting row is a number, its code. In a batch's file it has a name, which a later run can match to a changed frame.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace
from itertools import chain
from typing import Protocol

from ..._core import shared_loop
from ..._core.transcript import Transcript
from ..._records.batch_files import BatchFile, BatchFiles
from ..._requests.execute import Recorder
from ..._requests.lifecycle import Lifecycle
from ..._requests.request import Outcome
from ..estimate import Sample
from ..pack.feed import PackFeed
from ..pack.packs import Pack, cut, most_rows
from ..tasks import RowTask
from .parts import MapParts

Group = tuple[int, ...]  # the codes of the rows in one request


class BatchRows(Protocol):
    """`sample`, `grouped` and `tasks` read the frame, so they are not for the shared loop."""

    store: BatchFiles  # where new batches are noted

    def left(self) -> Sequence[int]: ...

    def codes_in(self, file: BatchFile) -> dict[str, int]:
        """By name: the rows that this job takes from a batch."""

    def name_of(self, task: RowTask) -> str: ...

    def code_of(self, task: RowTask) -> int: ...

    def sample(self) -> Sample: ...

    def rows_unsent(self, codes: Sequence[int]) -> int:
        """Of the map, while these wait to be sent."""

    def copies(self, code: int) -> int:
        """How many of the frame's rows wait for this one."""

    def grouped(self, codes: Sequence[int]) -> list[Group]: ...

    def tasks(self, codes: Sequence[int], file: BatchFile | None = None) -> list[RowTask]:
        """To be sent, or to take their answers from `file`."""

    def begin(self, task: RowTask, row: Transcript) -> Recorder | None: ...

    async def finish(self, task: RowTask, row: Lifecycle[Outcome]) -> None: ...

    async def left_out(self, task: RowTask, pack: Transcript) -> None:
        """Its pack had no answer for it. If it is still left afterwards, it goes alone."""

    def unwritten(self) -> Set[str]:
        """The names of the answers that the disk did not take."""


class MapRows:
    """A code is a place, and a name is a prompt's key.

    A map that is run again with or without packing still collects the batches that it sent the other way. Those
    answers are recorded for the way that they were asked, so a packed one never replays as a single one.
    """

    def __init__(self, parts: MapParts) -> None:
        self._variant, self._backlog, self._prompts = parts.variant, parts.backlog, parts.prompts
        self._other_way = replace(parts.variant, answers=parts.variant.answers.other_way())
        self.store = self._variant.answers.batch_files()
        self.own_files: list[BatchFile] = []
        self._other_files: dict[BatchFile, dict[str, int]] = {}

    def read_files(self) -> None:
        self.own_files = self.store.read()
        self._other_files = {file: {} for file in self._other_way.answers.batch_files().read()}

    def earlier(self) -> list[BatchFile]:
        """After the replay, since an answer that was asked the other way only fills a gap."""
        places = self._prompts.places
        if self._other_files:
            gaps = set(self.left()).difference(*(self.codes_in(file).values() for file in self.own_files))
            self._other_files = {
                file: {key: places[key] for key in file.rows if places.get(key) in gaps} for file in self._other_files
            }
        return [file for file in [*self._other_files, *self.own_files] if self.codes_in(file)]

    def left(self) -> Sequence[int]:
        return self._backlog.left_to_ask()

    def codes_in(self, file: BatchFile) -> dict[str, int]:
        if file in self._other_files:
            return self._other_files[file]
        return {key: self._prompts.places[key] for key in file.rows & self._prompts.places.keys()}

    def name_of(self, task: RowTask) -> str:
        return task.key

    def code_of(self, task: RowTask) -> int:
        return task.prompt.place

    def sample(self) -> Sample:
        is_packed = self._variant.asking.pack > 1
        return PackFeed(self._backlog, [self._variant]).sample() if is_packed else self._backlog.sample()

    def rows_unsent(self, codes: Sequence[int]) -> int:
        return len(codes)

    def copies(self, code: int) -> int:
        return self._prompts.copies[code]

    def grouped(self, codes: Sequence[int]) -> list[Group]:
        if (size := most_rows(self._variant)) == 1:
            return [(code,) for code in codes]
        step = size * max(self._prompts.source.chunk_rows // size, 1)
        requests = chain.from_iterable(cut(self.tasks(codes[at : at + step])) for at in range(0, len(codes), step))
        return [group_of(it, self) for it in requests]

    def tasks(self, codes: Sequence[int], file: BatchFile | None = None) -> list[RowTask]:
        variant = self._other_way if file in self._other_files else self._variant
        prompts = {it.place: it for it in self._prompts.texts(sorted(codes))}
        return [RowTask(variant, prompts[code], prompts[code].key) for code in codes]

    def begin(self, task: RowTask, row: Transcript) -> Recorder | None:
        return self._backlog.begin(task, row)

    async def finish(self, task: RowTask, row: Lifecycle[Outcome]) -> None:
        # A packed map takes single answers, so it keeps them for its own replay too.
        is_for_both = task.variant is self._other_way and self._variant.asking.pack > 1 and row.result
        if is_for_both and task.last_reply and (recorder := self._variant.answers.recorder(task.key, row.transcript)):
            await shared_loop.in_thread(recorder.save, task.last_reply)
        await self._backlog.finish_from_batch(task, row)

    async def left_out(self, task: RowTask, pack: Transcript) -> None:
        """It stays in the backlog."""

    def unwritten(self) -> Set[str]:
        return self._variant.answers.unwritten | self._other_way.answers.unwritten

    def has_packed_answers_for_single_rows(self) -> bool:
        return self._variant.asking.pack == 1 and any(self._other_files.values())


def group_of(request: Pack | RowTask, rows: BatchRows) -> Group:
    return tuple(map(rows.code_of, request.tasks if isinstance(request, Pack) else [request]))


def with_tasks(
    groups: Iterable[Group], rows: BatchRows, at_a_time: int, file: BatchFile | None = None
) -> Iterator[list[list[RowTask]]]:
    """Each group's tasks, a few groups at a time, since all their prompts may not fit in memory."""

    def read(chunk: list[Group]) -> list[list[RowTask]]:
        tasks = iter(rows.tasks([code for group in chunk for code in group], file))
        return [[next(tasks) for _ in group] for group in chunk]

    chunk: list[Group] = []
    count = 0
    for group in groups:
        chunk.append(group)
        if (count := count + len(group)) >= at_a_time:
            yield read(chunk)
            chunk, count = [], 0
    if chunk:
        yield read(chunk)
