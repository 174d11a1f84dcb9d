"""What happened in one run, as typed blocks, and the changes to them. No I/O.

The parts are frozen to everybody else: each change is a `Transcript` method, made under its lock and announced to
its watchers. A call goes from writing through waiting to running, and from any of those to an end.
A `parts` list only grows; to take text back, the list is replaced, which is how a reader notices.
"""

from __future__ import annotations

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from .errors import Failure

Json = dict[str, Any]
RateLimits = dict[str, tuple[float, float]]  # by what is limited: how much in a minute, and how much is left
RunStatus = Literal["running", "done", "stopped", "failed"]
CallStatus = Literal["writing", "waiting", "running", "done", "failed", "denied", "stopped", "incomplete"]
OPEN_STATUSES = ("writing", "waiting", "running")
STALLED = "Stalled"  # how the activity begins while an answer is overdue
FINISHING = "Finishing"  # the activity between the last word and the end
SENT_BACK = "The structured answer did not fit the schema, and was sent back."


@dataclass(frozen=True)
class Image:
    mime: str
    base64: str

    @property
    def size(self) -> int:
        """In bytes."""
        return len(self.base64) * 3 // 4 - self.base64[-2:].count("=")


PDF = "application/pdf"


@dataclass(frozen=True)
class Pdf(Image):
    """An attached document. It goes to the model among the images, but is named on the page, not drawn."""

    name: str


@dataclass(frozen=True, eq=False)
class Display:
    """Something for the front end's own renderers. Only code that ran in this process makes one; no record holds it."""

    caption: str
    content: str  # what the model is told beyond the caption
    bundle: str = ""  # its data as JSON; empty if there is nothing to draw
    key: str = ""  # the same for all its versions
    display_id: str | None = None
    version: int = 0
    is_update: bool = False  # of what an earlier call displayed
    metadata: str = "{}"  # as JSON, and the same for all its versions

    def __str__(self) -> str:
        return f"[{self.caption}]\n{self.content}".rstrip() if self.caption else self.content


@dataclass(frozen=True)
class Output:
    """One thing that a tool printed or displayed. `html` is raw: the renderer cleans it.

    A `display` is shown and sent in place of the rest, and `shown` in place of `text`. The rest stays what a record
    holds and a replay compares.
    """

    text: str
    html: str | None = None
    image: Image | None = None
    stderr: bool = False
    display: Display | None = None
    shown: str | None = None
    in_view: bool = False  # a table that is meant for the user, and so stands outside its row's fold
    spawned: bool = False  # another thread displayed it, in no fixed order, so a replay does not compare it

    @property
    def words(self) -> str:
        return str(self.display or (self.text if self.shown is None else self.shown))

    @property
    def is_figure(self) -> bool:
        return bool(self.image or self.in_view or (self.display and self.display.bundle))


@dataclass(frozen=True)
class Change:
    """What became of one variable or file. `summary` holds no values: "created", "deleted", "344 → 34 rows"."""

    name: str
    summary: str
    undoable: bool

    def __str__(self) -> str:
        return f"{self.name}: {self.summary}"


@dataclass(frozen=True, eq=False)
class Text:
    parts: list[str] = field(default_factory=list)
    thinking: bool = False

    @property
    def text(self) -> str:
        return "".join(self.parts)


@dataclass(frozen=True, eq=False)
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
    code: str | None = None  # the Python that it ran in the user's namespace
    changes: list[Change] = field(default_factory=list)
    beyond_undo: list[str] = field(default_factory=list)  # the names of changes that the user would expect to undo
    note: str = ""
    children: list[Block] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Notice:
    text: str
    warning: bool = False
    detail: str = ""


class Remark(Notice):
    """What the user told the model in the course of a run."""


@dataclass(frozen=True, eq=False)
class Context:
    """What left the kernel along with the prompt."""

    summary: str
    text: str
    images: list[Image] = field(default_factory=list)

    @property
    def drawn(self) -> list[Image]:
        return [image for image in self.images if not isinstance(image, Pdf)]


Block = Text | Call | Notice | Context


@dataclass(frozen=True, eq=False)
class Data:
    """The structured answer: a draft in `parts` until `value` has passed validation."""

    columns: dict[str, str] | None  # name to type, for a table
    parts: list[str] = field(default_factory=list)
    valid: bool = False
    value: Any = None
    by_model: bool = False  # the model wrote it out
    variable: str = ""  # it was handed over under this name, and `value` is only its first rows, or its repr
    count: int | None = None  # of all the rows that were handed over
    figures: list[Output] | None = None  # how a chart that was handed over looks; empty if a call has shown it


@dataclass(frozen=True)
class Choice:
    value: str
    label: str
    description: str = ""


@dataclass(frozen=True, eq=False)
class Question:
    """Something that the run waits for the user to decide."""

    title: str
    choices: list[Choice]
    call: Call | None = None
    detail: str = ""
    warnings: list[str] = field(default_factory=list)
    diff: list[str] = field(default_factory=list)  # what the call would do to its file, shown in place of its body
    text_label: str = ""  # where set, the user may also type
    text_is_answer: bool = False
    multiple: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class Answer:
    """The user's reply to a `Question`."""

    values: tuple[str, ...]
    text: str = ""

    @property
    def words(self) -> str:
        return ", ".join(filter(None, [*self.values, self.text]))


@dataclass(frozen=True, eq=False)
class Summary:
    status: RunStatus = "running"
    activity: str = "Starting"
    failure: Failure | None = None
    model: str | None = None
    substitute: str | None = None  # a model that answered in place of the chosen one
    started: float = field(default_factory=time.monotonic)
    duration: float | None = None
    asked_at: float = 0.0  # when a row's latest try left
    asking_seconds: float | None = None  # that a row's tries took, without the waits between them
    usage: Json = field(default_factory=dict)
    cost_usd: float | None = 0.0  # None: spent, but never reported
    saved_usd: float = 0.0  # by the prompt cache, less what writing to it cost
    unpriced: int = 0  # a job's rows whose cost is not known, and so is not in `cost_usd`
    engine: str = ""  # how a job's rows are asked for
    allowed_rate: float | None = None  # requests a second, once a job has met a rate limit
    in_flight: int = 0  # of a job's requests
    rate_limits: RateLimits | None = None  # that a row's last direct reply stated; None if it had no direct reply
    session_id: str | None = None
    scripted: bool = False
    turn: int | None = None
    recorded_at: str | None = None  # set on a replay
    unchecked: int = 0
    pinned_at: str | None = None  # when its code was recorded, if that gave other results today
    not_repeated: int = 0  # of a pinned turn's calls
    stale: bool = False  # it is, or rests on, a record that was kept in spite of a difference
    set_aside: str = ""  # why the conversation no longer has this turn
    raises: bool = False  # a failure will also be raised, in the cell that shows this


@dataclass(frozen=True)
class Column:
    name: str
    dtype: str


class OrderedDtype(str):
    """The name of a column's type, where its values have an order of their own, such as low, medium, high."""

    ranks: dict[str, int]

    def __new__(cls, name: str, values: Iterable[str] = ()) -> OrderedDtype:
        dtype = super().__new__(cls, name)
        dtype.ranks = {value: rank for rank, value in enumerate(values)}
        return dtype


class Excerpt(str):
    """The start of a value that is too long to show."""


class JobPart:
    """What only a job's transcript has: see progress.py."""


Part = Block | Data | Question | Summary | JobPart


@dataclass(frozen=True)
class Update:
    kind: Literal["add", "update", "remove"]
    part: Part
    parent: Call | None = None


class Transcript:
    def __init__(self, prompt: str = "") -> None:
        self.prompt = prompt
        self.blocks: list[Block] = []
        self.data: Data | None = None
        self.questions: list[Question] = []
        self.summary = Summary()
        self.lock = threading.RLock()
        self._spent = 0.0
        self._revision_watchers: list[Callable[[], None]] = []
        self._watchers: list[Callable[[Update], None]] = []

    def watch(self, watcher: Callable[[Update], None]) -> None:
        """Call `watcher` with each change until the run ends. It runs under the lock, so it must never wait."""
        with self.lock:
            if self.summary.status == "running":
                self._watchers.append(watcher)

    def watch_revisions(self, watcher: Callable[[], None]) -> None:
        """Call `watcher` whenever the transcript changes after its end. It must never wait."""
        self._revision_watchers.append(watcher)

    # Parts and their text

    def add(self, part: Block | Data | Question, parent: Call | None = None) -> None:
        with self.lock:
            if isinstance(part, Data):
                self.data = part
            elif isinstance(part, Question):
                self.questions.append(part)
            else:
                (parent.children if parent else self.blocks).append(part)
            self._announce(Update("add", part, parent))

    def remove(self, part: Block | Question) -> None:
        with self.lock:
            if isinstance(part, Question):
                self.questions.remove(part)
            else:
                self.blocks.remove(part)
            self._announce(Update("remove", part))

    def append(self, part: Text | Call | Data, delta: str) -> None:
        with self.lock:
            part.parts.append(delta)
            self._announce(Update("update", part))

    def replace_text(self, block: Text, parts: list[str]) -> None:
        self._set(block, parts=parts)

    # A call's states

    def queue_call(self, call: Call, arguments: Json) -> None:
        """Its input is whole, and it waits: for approval, for an earlier call or for the kernel."""
        self._set(call, status="waiting", input=arguments, parts=[], started=None)

    def start_call(self, call: Call) -> None:
        self._set(call, status="running", started=time.monotonic())

    def start_call_here(self, call: Call, code: str | None) -> None:
        """This process has begun to carry it out."""
        self._set(call, status="running", started=time.monotonic(), ran=True, code=code)

    def show_outputs(self, call: Call, outputs: list[Output]) -> None:
        if outputs != call.outputs:
            self._set(call, outputs=outputs)

    def show_changes(self, call: Call, changes: list[Change], *, can_undo: bool) -> None:
        self._set(call, changes=changes, beyond_undo=[c.name for c in changes if can_undo and not c.undoable])

    def note_call(self, call: Call, note: str) -> None:
        self._set(call, note=note)

    def end_call(self, call: Call, status: Literal["done", "failed", "stopped"], result: str | None = None) -> None:
        duration = call.duration if call.started is None else time.monotonic() - call.started
        self._set(call, status=status, result=result, duration=duration)

    def show_as_recorded(self, call: Call, recorded: Call) -> None:
        self._set(call, status=recorded.status, result=recorded.result, outputs=recorded.outputs)

    def deny_call(self, call: Call, reason: str | None) -> None:
        self._set(call, status="denied", result=reason, duration=None)

    def cut_call(self, call: Call) -> None:
        """The model never finished writing it."""
        self._set(call, status="incomplete")

    # The summary

    def set_activity(self, activity: str) -> None:
        if activity != self.summary.activity:
            self._set(self.summary, activity=activity)

    def set_model(self, model: str | None) -> None:
        if model and model != self.summary.model:
            self._set(self.summary, model=model)

    def set_scripted(self, scripted: bool) -> None:
        self._set(self.summary, scripted=scripted)

    def expect_raise(self) -> None:
        self._set(self.summary, raises=True)

    def mark_set_aside(self, reason: str) -> None:
        with self.lock:
            self._set(self.summary, set_aside=reason)
            for watcher in self._revision_watchers if self.summary.status != "running" else ():
                watcher()

    def add_after_end(self, notice: Notice) -> None:
        with self.lock:
            self.blocks.append(notice)
            for watcher in self._revision_watchers:
                watcher()

    def set_turn(self, number: int) -> None:
        self._set(self.summary, turn=number)

    def set_session(self, session_id: str | None) -> None:
        self._set(self.summary, session_id=session_id)

    def set_substitute(self, model: str) -> None:
        self._set(self.summary, substitute=model)

    def begin_spending(self) -> None:
        """The cost is unknown until `add_spent`, which never comes if the process dies."""
        self._set(self.summary, cost_usd=None)

    def add_spent(self, cost_usd: float, usage: Json) -> None:
        with self.lock:
            before = self.summary.usage
            sums = {name: count + before.get(name, 0) for name, count in usage.items() if type(count) is int}
            self._spent += cost_usd
            self._set(self.summary, cost_usd=self._spent, usage=usage | sums)

    @property
    def spent_usd(self) -> float:
        """The part of the cost that is known."""
        return self._spent

    def start_timing(self) -> None:
        self._set(self.summary, asked_at=time.monotonic())

    def stop_timing(self) -> None:
        with self.lock:
            took = time.monotonic() - self.summary.asked_at
            self._set(self.summary, asking_seconds=(self.summary.asking_seconds or 0.0) + took)

    def add_saved(self, amount_usd: float) -> None:
        with self.lock:
            self._set(self.summary, saved_usd=self.summary.saved_usd + amount_usd)

    def set_engine(self, engine: str) -> None:
        if engine != self.summary.engine:
            self._set(self.summary, engine=engine)

    def set_allowed_rate(self, rate: float | None) -> None:
        if rate != self.summary.allowed_rate:
            self._set(self.summary, allowed_rate=rate)

    def set_in_flight(self, requests: int) -> None:
        if requests != self.summary.in_flight:
            self._set(self.summary, in_flight=requests)

    def set_rate_limits(self, limits: RateLimits | None) -> None:
        if limits != self.summary.rate_limits:
            self._set(self.summary, rate_limits=limits)

    def mark_replayed(self, recorded_at: str, unchecked: int) -> None:
        self._set(self.summary, recorded_at=recorded_at, unchecked=unchecked)

    def mark_pinned(self, recorded_at: str, not_repeated: int) -> None:
        self._set(self.summary, pinned_at=recorded_at, not_repeated=not_repeated)

    def mark_stale(self) -> None:
        self._set(self.summary, stale=True)

    def finish(self, failure: Failure | None) -> None:
        """End the run. No call is left looking as if it were still going."""
        with self.lock:
            for call in walk_calls(self.blocks):
                if call.status == "writing":
                    self.cut_call(call)
                elif call.status in OPEN_STATUSES:
                    self.end_call(call, "stopped")
            status = "done" if failure is None else "stopped" if failure.cause == "stopped" else "failed"
            self._set(self.summary, status=status, failure=failure, duration=time.monotonic() - self.summary.started)
            self._watchers.clear()

    # Reading

    @property
    def text(self) -> str:
        with self.lock:
            return _joined(self.blocks)

    @property
    def answer(self) -> str:
        with self.lock:
            return answer_in(self.blocks)

    @property
    def code(self) -> str:
        with self.lock:
            return "\n\n".join(call.code for call in walk_calls(self.blocks) if call.code is not None)

    def _set(self, part: Part, **fields: Any) -> None:
        with self.lock:
            vars(part).update(fields)
            self._announce(Update("update", part))

    def _announce(self, change: Update) -> None:
        for watcher in self._watchers:
            try:
                watcher(change)
            except Exception:  # a broken view must not fail the run
                logging.getLogger("agent_notebook").debug("A watcher failed", exc_info=True)


def walk_calls(blocks: Iterable[Block]) -> Iterator[Call]:
    """Every call in order, a subagent's right after their parent."""
    for block in blocks:
        if isinstance(block, Call):
            yield block
            yield from walk_calls(block.children)


def answer_in(blocks: list[Block]) -> str:
    """The text after the last tool call."""
    last_call = max((i for i, block in enumerate(blocks) if isinstance(block, Call)), default=-1)
    return _joined(blocks[last_call + 1 :])


def _joined(blocks: Iterable[Block]) -> str:
    return "\n\n".join(block.text for block in blocks if isinstance(block, Text) and not block.thinking)
