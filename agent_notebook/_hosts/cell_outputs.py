"""One cell's outputs, put together from messages as a front end would. They are bounded, and plain data."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass

from .._core.limits import RESULT_CHARS, SHOWN_HTML_CHARS, cut
from .._core.transcript import Json

IMAGE_CHARS = 4_000_000
_MOST_OUTPUTS = 100
_HEAD, _TAIL = RESULT_CHARS * 3 // 4, RESULT_CHARS // 4


@dataclass
class _PrintedText:
    name: str
    head: str = ""
    tail: str = ""
    length: int = 0

    @property
    def size(self) -> int:
        return len(self.head) + len(self.tail)

    def write(self, text: str) -> None:
        room = _HEAD - len(self.head)
        self.head += text[:room]
        self.tail = (self.tail + text[room:][-_TAIL:])[-_TAIL:]
        self.length += len(text)

    def output(self) -> Json:
        label = f"\n[… {self.length - self.size:,} characters cut …]\n" if self.length > self.size else ""
        return {"output_type": "stream", "name": self.name, "text": self.head + label + self.tail}


@dataclass
class _Whole:
    text: str  # JSON, so that it holds none of the user's objects
    display_id: str | None = None

    @property
    def size(self) -> int:
        return len(self.text)

    def output(self) -> Json:
        output: Json = json.loads(self.text)
        return output


class CellOutputs:
    def __init__(self) -> None:
        self._items: list[_PrintedText | _Whole] = []
        self._cut = 0
        self._clear_next = False

    @property
    def size(self) -> int:
        return sum(item.size for item in self._items)

    def take(self, kind: str, content: Json) -> None:
        if self._clear_next or (kind == "clear_output" and not content.get("wait")):
            self._items, self._cut, self._clear_next = [], 0, False
        if kind == "clear_output":
            self._clear_next = bool(content.get("wait"))
        elif kind == "stream":
            last = self._items[-1] if self._items else None
            if not (isinstance(last, _PrintedText) and last.name == content["name"]):
                self._items.append(last := _PrintedText(content["name"]))
            last.write(content["text"])
        else:
            self._items.append(_whole(kind, content))
        if len(self._items) > _MOST_OUTPUTS:  # the last ones stay, since an error comes last
            del self._items[_MOST_OUTPUTS // 2]
            self._cut += 1

    def update(self, content: Json) -> None:
        display_id = content["transient"]["display_id"]
        for index, item in enumerate(self._items):
            if isinstance(item, _Whole) and item.display_id == display_id:
                self._items[index] = _whole("display_data", content)

    def drop(self) -> None:
        self._items, self._cut = [], self._cut + len(self._items)

    def as_list(self) -> list[Json]:
        outputs = [item.output() for item in self._items]
        if self._cut:
            label = {"output_type": "stream", "name": "stdout", "text": f"[… {self._cut:,} outputs cut …]\n"}
            outputs.insert(_MOST_OUTPUTS // 2 if len(outputs) == _MOST_OUTPUTS else 0, label)
        return outputs


def _whole(kind: str, content: Json) -> _Whole:
    output: Json = {"output_type": kind}
    if kind == "error":
        output["ename"], output["evalue"] = content["ename"], cut(content["evalue"], RESULT_CHARS)
        output["traceback"] = cut("\n".join(content["traceback"]), RESULT_CHARS).splitlines()
    else:
        output["data"], output["metadata"] = _bounded(content["data"]), content.get("metadata") or {}
    if kind == "execute_result":
        output["execution_count"] = content["execution_count"]
    return _Whole(json.dumps(output, default=str), (content.get("transient") or {}).get("display_id"))


def _bounded(bundle: Json) -> Json:
    kept: Json = {}
    too_large = []
    for mime, value in bundle.items():
        if isinstance(value, bytes):
            value = base64.b64encode(value).decode()
        size = len(value if isinstance(value, str) else json.dumps(value, default=str))
        if mime in ("text/plain", "text/markdown"):
            kept[mime] = cut(str(value), RESULT_CHARS)
        elif size <= (IMAGE_CHARS if mime.startswith("image/") else SHOWN_HTML_CHARS):
            kept[mime] = value
        else:
            too_large.append(mime)
    if too_large:
        kept["text/plain"] = f"{kept.get('text/plain', '')}\n[… {', '.join(too_large)} cut: too large …]".lstrip()
    return kept
