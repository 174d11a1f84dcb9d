"""Files, bytes and pictures among a row's values. Each is read when it is hashed or sent, and is not kept."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core.limits import file_size
from .._core.transcript import Image
from .._values.sent.content import Content, has_content
from .._values.sent.drawing import is_pil


@dataclass(frozen=True, eq=False)
class Attachment:
    column: str
    value: Any
    in_json: bool = False  # it stands between the quotes of a JSON string

    def __str__(self) -> str:
        value = self.value
        if isinstance(value, Path):
            return f"[file {value}]"
        if isinstance(value, bytes | bytearray):
            kind, size = self._content.kind, file_size(len(value))
            return f"[{size}]" if kind == "other" else f"[{kind}, {size}]"
        return f"[image, {value.width} × {value.height}]" if is_pil(value) else "[image]"

    def digest(self) -> str:
        return self._content.digest()

    def pieces(self, long_edge: int) -> list[str] | list[Image]:
        loaded = self._content.load(long_edge)
        if not isinstance(loaded, str):
            return loaded
        return [json.dumps(loaded, ensure_ascii=False)[1:-1] if self.in_json else loaded]

    @property
    def _content(self) -> Content:
        return Content(self.column, self.value)


def is_attachment(value: Any) -> bool:
    return has_content(value)
