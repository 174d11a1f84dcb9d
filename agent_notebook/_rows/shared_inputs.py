"""The inputs that go with every row of a map."""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from pathlib import Path

from .._core.transcript import Context, Json, Notice
from .._records.dependencies import input_hash
from .._records.folder import digest_of
from .._requests.settings import Settings
from .._values.variables.attached_files import contents_of
from .._values.variables.context import gather
from .._values.variables.whole import Whole


@dataclass(frozen=True)
class SharedInputs:
    context: Context | None = None
    digest: str = ""  # a part of each row's key
    unhashable: tuple[str, ...] = ()

    @classmethod
    def of(cls, inputs: Json, settings: Settings) -> SharedInputs:
        if not inputs:
            return cls()
        inputs = dict(inputs)
        for name, value in inputs.items():
            # As in a row, a file goes whole or is refused, since the row could not get at the rest.
            files = [it for it in contents_of(name, value) if isinstance(it.value, Path)]
            if not isinstance(value, Whole) and any(it.is_media or not settings.opens_files for it in files):
                inputs[name] = Whole(value)
        context = gather("", {}, inputs, "", settings.long_edge)
        hashes = {name: input_hash(value) for name, value in inputs.items()}
        unhashable = tuple(name for name, hashed in hashes.items() if hashed is None)
        return cls(context, uuid.uuid4().hex if unhashable else digest_of(hashes), unhashable)

    def blocks(self, cache: str) -> list[Context | Notice]:
        """What the map's output says of them."""
        blocks: list[Context | Notice] = [self.context] if self.context else []
        if self.unhashable and cache != "off":
            text = (
                f"Rows are not recorded or replayed, since a change to {', '.join(self.unhashable)} could not be seen."
            )
            blocks.append(Notice(f"{text} Attach its data as a frame, a list or text.", warning=True))
        return blocks
