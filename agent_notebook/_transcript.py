"""What happened in one run, as typed blocks, and the changes to them. No I/O.

Every change goes through a `Transcript` method, under its lock, and is announced to its watchers.
A `parts` list only grows; to take text back, the list is replaced, which is how a reader notices.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from ._errors import Failure

Json = dict[str, Any]
RunStatus = Literal["running", "done", "stopped", "failed"]
CallStatus = Literal["writing", "waiting", "running", "done", "failed", "denied", "stopped", "incomplete"]
OPEN_STATUSES = ("writing", "waiting", "running")


@dataclass(frozen=True)
class Image:
    mime: str
    base64: str


@dataclass(frozen=True)
class Output:
    """One thing that a tool printed or displayed. `html` is raw: the renderer cleans it."""

    text: str
    html: str | None = None
    image: Image | None = None
    stderr: bool = False


@dataclass(eq=False)
class Text:
    parts: list[str] = field(default_factory=list)
    thinking: bool = False

    @property
    def text(self) -> str:
        return "".join(self.parts)


@dataclass(eq=False)
class Call:
    id: str
    name: str
    input: Json = field(default_factory=dict)
    status: CallStatus = "writing"
    parts: list[str] = field(default_factory=list)  # the input's JSON, while it streams
    result: str | None = None
    outputs: list[Output] = field(default_factory=list)
    started: float | None = None
    duration: float | None = None
    ran: bool = False  # it was carried out in this process, whatever came of it
    created: list[str] = field(default_factory=list)
    rebound: list[str] = field(default_factory=list)
    note: str = ""
    children: list[Block] = field(default_factory=list)


@dataclass(eq=False)
class Notice:
    text: str
    warning: bool = False
    detail: str = ""


@dataclass(eq=False)
class Context:
    """What left the kernel along with the prompt."""

    summary: str
    text: str
    images: list[Image] = field(default_factory=list)


Block = Text | Call | Notice | Context


@dataclass(eq=False)
class Data:
    """The structured answer: a draft in `parts` until `value` has passed validation."""

    columns: dict[str, str] | None  # name to type, for a table
    parts: list[str] = field(default_factory=list)
    valid: bool = False
    value: Any = None


@dataclass(frozen=True)
class Choice:
    value: str
    label: str
    description: str = ""


@dataclass(eq=False)
class Question:
    """Something that the run waits for the user to decide."""

    id: str
    title: str
    choices: list[Choice]
    call: Call | None = None
    detail: str = ""
    text_label: str = ""  # where set, the user may also type
    text_is_answer: bool = False
    multiple: bool = False


@dataclass(eq=False)
class Summary:
    status: RunStatus = "running"
    activity: str = "Starting"
    failure: Failure | None = None
    model: str | None = None
    started: float = field(default_factory=time.monotonic)
    duration: float | None = None
    usage: Json = field(default_factory=dict)
    cost_usd: float | None = 0.0  # None: spent, but never reported
    session_id: str | None = None
    scripted: bool = False
    turn: int | None = None
    recorded_at: str | None = None  # set on a replay
    unchecked: int = 0


@dataclass(eq=False)
class Progress:
    """How far a map has come. `total`, `done` and `failed` count rows; `to_ask` and `asked`, distinct prompts."""

    total: int
    full_length: int  # before any limit
    columns: dict[str, str]
    has_tools: bool = False
    done: int = 0
    failed: int = 0
    replayed: int = 0
    to_ask: int = 0
    asked: int = 0
    asking_since: float = 0.0
    latest: list[tuple[int, Json]] = field(default_factory=list)
    failures: list[tuple[int, Transcript]] = field(default_factory=list)

    def projected(self, spent: float) -> float:
        return spent / self.asked * self.to_ask


Part = Block | Data | Question | Summary | Progress


@dataclass(frozen=True)
class Change:
    kind: Literal["add", "update", "remove"]
    part: Part
    parent: Call | None = None


class Transcript:
    def __init__(self, prompt: str = "") -> None:
        self.prompt = prompt
        self.blocks: list[Block] = []
        self.data: Data | None = None
        self.progress: Progress | None = None
        self.questions: list[Question] = []
        self.summary = Summary()
        self.lock = threading.RLock()
        self._watchers: list[Callable[[Change], None]] = []

    def watch(self, watcher: Callable[[Change], None]) -> None:
        """Call `watcher` with each change until the run ends. It must be quick."""
        with self.lock:
            if self.summary.status == "running":
                self._watchers.append(watcher)

    def add(self, part: Block | Data | Question, parent: Call | None = None) -> None:
        with self.lock:
            if isinstance(part, Data):
                self.data = part
            elif isinstance(part, Question):
                self.questions.append(part)
            else:
                (parent.children if parent else self.blocks).append(part)
            self._announce(Change("add", part, parent))

    def append(self, part: Text | Call | Data, delta: str) -> None:
        with self.lock:
            part.parts.append(delta)
            self._announce(Change("update", part))

    def update(self, part: Part, **fields: Any) -> None:
        with self.lock:
            vars(part).update(fields)
            self._announce(Change("update", part))

    def remove(self, part: Block | Question) -> None:
        with self.lock:
            if isinstance(part, Question):
                self.questions.remove(part)
            else:
                self.blocks.remove(part)
            self._announce(Change("remove", part))

    def set_activity(self, activity: str) -> None:
        if activity != self.summary.activity:
            self.update(self.summary, activity=activity)

    def start_call(self, call: Call) -> None:
        self.update(call, status="running", started=time.monotonic())

    def end_call(self, call: Call, status: CallStatus, **fields: Any) -> None:
        if call.started is not None and call.duration is None and status != "denied":
            fields["duration"] = time.monotonic() - call.started
        self.update(call, status=status, **fields)

    def finish(self, failure: Failure | None) -> None:
        """End the run. No call is left looking as if it were still going."""
        with self.lock:
            for call in walk_calls(self.blocks):
                if call.status in OPEN_STATUSES:
                    self.end_call(call, "incomplete" if call.status == "writing" else "stopped")
            status = "done" if failure is None else "stopped" if failure.cause == "stopped" else "failed"
            self.update(self.summary, status=status, failure=failure, duration=time.monotonic() - self.summary.started)
            self._watchers.clear()

    @property
    def text(self) -> str:
        with self.lock:
            return _joined(self.blocks)

    @property
    def answer(self) -> str:
        with self.lock:
            last_call = max((i for i, block in enumerate(self.blocks) if isinstance(block, Call)), default=-1)
            return _joined(self.blocks[last_call + 1 :])

    @property
    def code(self) -> str:
        with self.lock:
            calls = (call for call in walk_calls(self.blocks) if call.name == "python" and call.ran)
            return "\n\n".join(call.input["code"] for call in calls)

    def _announce(self, change: Change) -> None:
        for watcher in self._watchers:
            watcher(change)


def walk_calls(blocks: Iterable[Block]) -> Iterator[Call]:
    """Every call in order, a subagent's right after their parent."""
    for block in blocks:
        if isinstance(block, Call):
            yield block
            yield from walk_calls(block.children)


def _joined(blocks: Iterable[Block]) -> str:
    return "\n\n".join(block.text for block in blocks if isinstance(block, Text) and not block.thinking)
