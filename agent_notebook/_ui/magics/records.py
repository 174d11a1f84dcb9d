"""`%agent_prune`, and the lines of `%agent_status` about the records folder."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from ..._core.errors import BadInput, Failure
from ..._core.limits import file_size, one_line, plural
from ..._core.transcript import Json
from ..._hosts.host import Host
from ..._records import pruning
from ..._records.batch_files import read_batch_file
from ..._records.folder import BATCHES, ROWS, TURNS
from ..._records.pruning import RecordFile
from .flags import parse_line

_DAYS = 30
_LISTED = 15
_YES = re.compile(r"(?i)(?:^|\s)(?:--|[–—])yes(?=\s|$)")
_COUNT = re.compile(r"(?i)(?:^|\s)([0-9]{1,5})(?:\s*(?:d|days?))?(?=\s|$)")


def parse_prune_line(line: str) -> tuple[Json, int, bool]:
    """`[DAYS] [--yes] [--using NAME]`, in any order: the flags, the days, and whether it need not ask."""
    typed = re.sub(r"(?:^|\s)#.*", "", line).strip()
    count = _COUNT.search(typed)
    rest = _YES.sub("", _COUNT.sub("", typed, count=1)).strip()
    if rest and not re.fullmatch(r"(?:--|[–—])using[\s=]+\S+", rest):
        raise BadInput(
            f"%agent_prune takes a whole number of days, --yes and --using NAME; not {one_line(typed, 60)!r}."
        )
    return parse_line(rest)[0], int(count[1]) if count else _DAYS, bool(_YES.search(typed))


def prune(folder: Path, days: int, host: Host, *, confirmed: bool) -> None:
    listed, for_batches = pruning.unused(folder, days)
    if for_batches:
        print(f"A batch is out, and may need {plural(for_batches, 'unused file')} of rows. See %agent_status.")
    if not listed:
        return print(f"Nothing to drop in {folder}, of the records not used for {plural(days, 'day')}.")
    print(f"Not used for {plural(days, 'day')}, in {folder}:", *_listing(listed), sep="\n")
    if not confirmed:
        if not host.someone_can_type():
            return print("Nothing was dropped, since nobody can answer here. To drop them, add --yes.")
        question = f"Drop {_amount(listed)}? To have them again, you would pay again. [y/N] "
        if input(question).strip().lower() not in ("y", "yes"):
            return print("Nothing was dropped.")
    # While the question waited, another kernel may have used a record or sent a batch.
    still_unused = {*pruning.unused(folder, days).files}
    dropped, errors = [], []
    for file in filter(still_unused.__contains__, listed):
        try:
            pruning.drop(file)
            dropped.append(file)
        except OSError as error:
            errors.append(error.strerror)
    print(f"Dropped {_amount(dropped)}." if dropped else "Nothing was dropped.")
    if errors:
        print(f"{plural(len(errors), 'file')} could not be deleted ({errors[0]}).")
    if spared := [file for file in listed if file not in still_unused and file.kind in (TURNS, ROWS)]:
        print(f"Left out, as the folder changed meanwhile: {_amount(spared)}.")


def folder_status(folder: Path) -> Iterator[tuple[str, str]]:
    files = pruning.record_files(folder)
    yield "Records", _amount(files) if files else "none"
    for path in (file.path for file in files if file.kind == BATCHES):
        try:
            if batch := read_batch_file(path):
                name, sent = batch.id or "not confirmed by the service", _date(batch.sent_at, "%Y-%m-%d %H:%M")
                yield "Batch", f"{name}: {plural(len(batch.rows), 'row')} to collect, sent {sent}. Run its map again."
        except Failure as failure:
            yield "Problem", str(failure)


def _listing(files: list[RecordFile]) -> Iterator[str]:
    records = sorted((file for file in files if file.kind in (TURNS, ROWS)), key=lambda file: -file.size)
    for file in records[:_LISTED]:
        if file.kind == TURNS:
            what = f"Turn: {one_line(pruning.prompt_of(file), 60)}"
        else:
            what = f"{plural(len(pruning.row_hashes(file)), 'row')} of a map or comparison"
        yield f"  {_date(file.used_at)}  {file_size(file.size):>9}  {what}"
    if rest := records[_LISTED:]:
        yield f"  and {len(rest):,} more, none larger"


def _amount(files: Iterable[RecordFile]) -> str:
    files = list(files)
    turns, rows = (sum(file.kind == kind for file in files) for kind in (TURNS, ROWS))
    counts = [plural(turns, "turn")] * bool(turns) + [f"{plural(rows, 'file')} of rows"] * bool(rows)
    return f"{' and '.join(counts) or plural(len(files), 'file')} ({file_size(sum(file.size for file in files))})"


def _date(seconds: float, form: str = "%Y-%m-%d") -> str:
    return datetime.fromtimestamp(seconds).astimezone().strftime(form)
