"""The batches that have been sent, one file each, for as long as they hold rows that no map has taken."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Set
from dataclasses import dataclass, field
from pathlib import Path

from .._core.errors import Failure
from .checksum import sealed, verified
from .folder import BATCHES, prepare, usable, write_atomically


@dataclass(eq=False)
class BatchFile:
    path: Path
    tag: str  # starts each `custom_id`, so that results show whose they are
    sent_at: float
    count: int  # of the requests that were sent
    rows: set[str]  # the keys of those that are still to be taken
    after: list[str] | None  # the id and time of the account's newest batch before this one
    id: str | None = None  # None until the service has confirmed it
    packs: dict[str, list[str]] = field(default_factory=dict)  # by request: its rows, in the order of their numbers

    def requests(self) -> set[str]:
        """The names of those that have rows still to be taken. A row that went alone gave its request its name."""
        packs = {name for name, rows in self.packs.items() if not self.rows.isdisjoint(rows)}
        return packs | self.rows.difference(*self.packs.values())

    def write(self) -> None:
        fields = {"format": 2, **vars(self), "rows": sorted(self.rows)}
        del fields["path"]
        if not self.packs:
            del fields["packs"]
        prepare(self.path.parent.parent, BATCHES)
        write_atomically(self.path, json.dumps(sealed(fields)).encode())

    def release(self, rows: Set[str]) -> None:
        """These rows are done with. The file goes with its last row."""
        if self.rows.isdisjoint(rows):
            return
        self.rows = self.rows - rows
        if self.rows:
            self.write()
        else:
            self.delete()

    def delete(self) -> None:
        self.rows = set()
        self.path.unlink(missing_ok=True)


class BatchFiles:
    """Those of one question, sent to one source."""

    def __init__(self, folder: Path, key: str, source: str) -> None:
        self._folder, self._key, self._source = folder / BATCHES, key, source

    def read(self) -> list[BatchFile]:
        """Oldest first."""
        paths = sorted(usable(self._folder, self._key, self._source, any_source=False))
        return [file for path in paths if (file := read_batch_file(path))]

    def new(self, requests: dict[str, list[str]], after: list[str] | None) -> BatchFile:
        """`requests` has the rows of each, by its name."""
        tag = uuid.uuid4().hex[:12]
        path = self._folder / f"{self._key}.{self._source}.{time.time_ns()}-{tag}.json"
        packs = {name: rows for name, rows in requests.items() if len(rows) > 1}
        rows = {row for its in requests.values() for row in its}
        return BatchFile(path, tag, time.time(), len(requests), rows, after, packs=packs)


def read_batch_file(path: Path) -> BatchFile | None:
    """None if it has gone. A damaged one is an error, since to pass over it would be to pay for its rows again."""
    try:
        found = verified(path.read_bytes())
        rows, packs = set(found["rows"]), found.get("packs", {})
        return BatchFile(path, found["tag"], found["sent_at"], found["count"], rows, found["after"], found["id"], packs)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, LookupError, TypeError):
        problem = f"{path} names a batch that was sent, and cannot be read."
        raise Failure("replay", f"{problem} Restore it, or delete it to pay for its rows again.") from None
