"""The distinct prompts of a map, and which rows have each. Only hashes are kept; a text is made again when needed."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from .._records.folder import digest_of
from .source import CHUNK_ROWS, Source
from .template import Template


@dataclass(frozen=True)
class Prompt:
    place: int  # among the distinct prompts
    text: str

    @property
    def key(self) -> str:
        """What its record is found by."""
        return digest_of(self.text)


class Prompts:
    def __init__(self, source: Source, template: Template) -> None:
        self.source, self._template = source, template
        self.columns = template.columns  # those that the prompts use
        self.row_count = len(source)
        self.places: dict[str, int] = {}  # by the prompt's hash
        self.first_rows = array("q")  # by place
        self.copies: Counter[int] = Counter()  # by place
        self.place_of_row = array("q")

    def scan(self) -> Iterator[None]:
        """Learn the rows. It pauses after each chunk, where the caller may give up."""
        for start in range(0, self.row_count, CHUNK_ROWS):
            texts = self._chunk(start)
            places: dict[str, int] = {}
            for row, text in enumerate(texts, start):
                if text not in places:
                    places[text] = self.places.setdefault(digest_of(text), len(self.places))
                    if places[text] == len(self.first_rows):
                        self.first_rows.append(row)
            found = [places[text] for text in texts]
            self.copies.update(found)
            self.place_of_row.extend(found)
            yield

    def texts(self, places: Iterable[int]) -> list[Prompt]:
        """The prompts at these places, which are in order."""
        prompts = []
        for chunk, wanted in groupby(places, lambda place: self.first_rows[place] // CHUNK_ROWS):
            texts = self._chunk(chunk * CHUNK_ROWS)
            prompts += [Prompt(place, texts[self.first_rows[place] % CHUNK_ROWS]) for place in wanted]
        return prompts

    def _chunk(self, start: int) -> list[str]:
        return self._template.fill([self.source.values(column, start) for column in self._template.columns])
