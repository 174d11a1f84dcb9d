"""The distinct prompts of a map, and which rows have each. Only hashes are kept; a text is made again when needed."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from .._core.errors import BadInput, Failure
from .._core.limits import PROMPT_CHARS
from .._core.transcript import Image
from .._records.folder import digest_of
from .._requests.request import Request
from .._values.sent.content import within_one_request
from .attachments import Attachment
from .file_names import named_for_tools
from .source import Source
from .template import Filled, Template

_NO_INPUT = "[no input]\0"


@dataclass(frozen=True)
class Prompt:
    place: int  # among the distinct prompts
    text: str  # in which files and pictures are only named
    key: str  # what its record is found by
    has_media: bool = False


class Prompts:
    """`inputs_digest` stands for what is sent along with every row.

    With `stored_keys`, which says what is on disk, blank lines at the end of the prompt are dropped.
    `opens_files` says that the rows have tools for that.
    """

    def __init__(
        self,
        source: Source,
        template: Template,
        inputs_digest: str = "",
        stored_keys: Callable[[Set[str]], Set[str]] | None = None,
        *,
        opens_files: bool = False,
    ) -> None:
        self._opens_files = opens_files
        self.source, self._template = source, template.with_ending("") if stored_keys else template
        self._typed_ending, self._stored_keys = template.ending, stored_keys
        self._kept_keys: dict[int, str] = {}  # by place, for rows that are stored under a former key
        self._shared = [inputs_digest] if inputs_digest else []
        self.columns = template.columns  # those that the prompts use
        self.text_columns = set(template.columns) - set(template.content_columns)
        self.row_count = len(source)
        self.places: dict[str, int] = {}  # by the prompt's hash
        self.first_rows = array("q")  # by place
        self.copies: Counter[int] = Counter()  # by place
        self.place_of_row = array("q")
        self._media_keys: dict[int, str] = {}  # by place, since they are slow to make
        self._rows(0, 1)  # a whole column that cannot be sent is refused before the job is shown

    @property
    def has_media(self) -> bool:
        return bool(self._media_keys)

    def scan(self) -> Iterator[None]:
        """Learn the rows. It pauses after each chunk and each row with media, where the caller may give up."""
        for start in range(0, self.row_count, self.source.chunk_rows):
            try:
                rows = self._rows(start, self.source.chunk_rows)
            except BadInput as error:
                raise Failure("input", str(error)) from None
            places: dict[Filled, int] = {}
            for row, filled in enumerate(rows, start):
                if filled in places:
                    continue
                key = self._key(filled)
                places[filled] = self.places.setdefault(key, len(self.places))
                if places[filled] == len(self.first_rows):
                    self.first_rows.append(row)
                if not isinstance(filled, str):
                    self._media_keys[places[filled]] = key
                    yield
            found = [places[filled] for filled in rows]
            self.copies.update(found)
            self.place_of_row.extend(found)
            yield
        if self._stored_keys:
            yield from self._take_former_keys(self._stored_keys)

    def former_keys(self) -> Iterator[tuple[str, int]]:
        """After `scan`: each other key that an earlier release gave to one of these prompts, with its place."""
        size, ending = self.source.chunk_rows, self._typed_ending if self._stored_keys else ""
        for template in self._template.former(ending, self.source.is_widened):
            for start in range(0, self.row_count, size):
                values = self._values(start, size)
                pairs = zip(template.fill(values), self._template.fill(values), strict=True)
                for row, (former, today) in enumerate(pairs, start):
                    is_first = self.first_rows[place := self.place_of_row[row]] == row
                    if is_first and _named(former) != _named(today) and (key := self._key(former)) not in self.places:
                        yield key, place

    def _take_former_keys(self, stored_keys: Callable[[Set[str]], Set[str]]) -> Iterator[None]:
        """A row that has a record or a batch only under a former key keeps that key."""
        candidates: dict[str, int] = {}
        for key, place in self.former_keys():
            candidates[key] = place
            yield
        if not candidates:
            return
        keys = list(self.places)
        stored = stored_keys({*keys, *candidates})
        for key, place in candidates.items():
            if key in stored and keys[place] not in stored:
                self._kept_keys[place] = key
        self.places.clear()
        self.places.update({self._kept_keys.get(place, key): place for place, key in enumerate(keys)})

    def texts(self, places: Iterable[int]) -> list[Prompt]:
        """The prompts at these places, which are in order."""
        prompts, size = [], self.source.chunk_rows
        for chunk, wanted in groupby(places, lambda place: self.first_rows[place] // size):
            rows = self._rows(chunk * size, size)
            prompts += [self._prompt(place, rows[self.first_rows[place] % size]) for place in wanted]
        return prompts

    def at(self, place: int) -> Prompt:
        return self._prompt(place, self._rows(self.first_rows[place], 1)[0])

    def in_chunks(self, places: Sequence[int]) -> Iterator[list[Prompt]]:
        """Like `texts`, for more places than should be in memory at once."""
        for start in range(0, len(places), self.source.chunk_rows):
            yield self.texts(places[start : start + self.source.chunk_rows])

    def request_for(self, prompt: Prompt, common: Request) -> Request:
        """For a prompt with media, this reads them, so it is not for the shared loop, and may raise `Failure`."""
        request = replace(common, prompt=prompt.text, shared_chars=self._template.shared_chars)
        if not prompt.has_media:
            return request
        (filled,) = self._rows(self.first_rows[prompt.place], 1)
        parts = (filled,) if isinstance(filled, str) else filled
        try:
            pieces = self._pieces(parts, common)
        except BadInput as error:
            raise Failure("input", str(error)) from None
        # Otherwise the answer would be recorded for the old content.
        if self._key(filled) != self._media_keys.get(prompt.place):
            raise Failure("input", "This row's file changed while the map ran. Run it again.")
        if len(pieces) == 1 and isinstance(pieces[0], str):
            return replace(request, prompt=pieces[0])
        # The service refuses a block of text that is blank.
        return replace(request, pieces=tuple(it for it in pieces if isinstance(it, Image) or it.strip()))

    @property
    def pack_opening(self) -> str:
        return self._template.pack_opening

    def packed(self, prompts: Sequence[Prompt], common: Request) -> Iterator[list[str | Image] | None]:
        """Each row's values, for a pack. None where they cannot be read, or have changed since the scan."""
        rows = [self.first_rows[prompt.place] for prompt in prompts]
        for _, run in groupby(range(len(rows)), lambda at: rows[at] - at):  # neighbours are read in one go
            ats = list(run)
            values = self._values(rows[ats[0]], len(ats))
            for at, alone, own in zip(
                ats, self._template.fill(values), self._template.fill_for_pack(values), strict=True
            ):
                try:
                    pieces = self._pieces((own,) if isinstance(own, str) else own, common)
                except BadInput:
                    pieces = None
                if prompts[at].has_media:
                    yield pieces if self._key(alone) == self._media_keys[prompts[at].place] else None
                else:
                    yield pieces if alone == prompts[at].text else None

    def _pieces(self, parts: Sequence[str | Attachment], common: Request) -> list[str | Image]:
        """Text that follows text is joined to it, so a file's text goes as the same text in a column would."""
        long_edge = common.settings.long_edge
        loaded = {part: part.pieces(long_edge) for part in parts if isinstance(part, Attachment)}
        flat = [piece for part in parts for piece in ([part] if isinstance(part, str) else loaded[part])]
        shared = common.context.images if common.context else []
        fitted = iter(within_one_request([piece for piece in flat if isinstance(piece, Image)], beside=shared))
        pieces: list[str | Image] = []
        for is_text, group in groupby(flat, lambda piece: isinstance(piece, str)):
            run = list(group)
            pieces += ["".join(map(str, run))] if is_text else [next(fitted) for _ in run]
        return pieces

    def _prompt(self, place: int, filled: Filled) -> Prompt:
        kept = self._kept_keys.get(place)
        if isinstance(filled, str):
            return Prompt(place, filled, kept or self._key(filled))
        return Prompt(place, _named(filled), kept or self._media_keys.get(place, ""), has_media=True)

    def _key(self, filled: Filled) -> str:
        if isinstance(filled, str):
            return digest_of(filled, *self._shared)
        return digest_of([part if isinstance(part, str) else [_digest(part)] for part in filled], *self._shared)

    def _values(self, start: int, count: int) -> list[list[Any]]:
        columns = [self.source.values(column, start, count) for column in self.columns]
        return [named_for_tools(values) for values in columns] if self._opens_files else columns

    def _rows(self, start: int, count: int) -> list[Filled]:
        columns = self._values(start, count)
        rows = self._template.fill(columns)
        for at in self.source.failed_before(start, count) if not self._template.sends_whole_row else ():
            if any(values[at] is None for values in columns):
                rows[at] = _NO_INPUT
        return rows


def check_sendable(request: Request) -> None:
    if request.prompt == _NO_INPUT:
        raise Failure("input", "Not asked, since an earlier map left its input empty. Finish that map first.")
    texts = [piece for piece in request.pieces or [request.prompt] if isinstance(piece, str)]
    if not request.prompt.strip():
        raise Failure("input", "This row's prompt is empty. Fill in the row, or drop it.")
    if sum(map(len, texts)) > PROMPT_CHARS:
        raise Failure("input", f"This row's prompt is over {PROMPT_CHARS:,} characters. Give a part of it.")


def _named(filled: Filled) -> str:
    return filled if isinstance(filled, str) else "".join(map(str, filled))


def _digest(attachment: Attachment) -> str:
    try:
        return attachment.digest()
    except BadInput as error:  # its row fails when its turn comes, and the others go on
        return str(error)
