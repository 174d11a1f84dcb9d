"""A turn's record, in formats 1 and 2 (docs/reference/records.md). What it can read today, it must always read."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, Field

from .._core.transcript import Block, Call, CallStatus, Context, Image, Json, Notice, Output, Text, answer_in

# Of the CLI's log, a record keeps the messages. The rest describes the machine that it ran on.
_ENTRY_KEYS = {
    *("type", "subtype", "uuid", "parentUuid", "timestamp", "message", "content"),
    *("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage", "compactMetadata"),
}


class StoredImage(BaseModel):
    mime: str
    base64: str

    def restored(self) -> Image:
        return Image(self.mime, self.base64)


class StoredOutput(BaseModel):
    text: str
    html: str | None = None
    image: StoredImage | None = None
    stderr: bool = False
    spawned: bool = False

    def restored(self) -> Output:
        image = self.image.restored() if self.image else None
        return Output(self.text, self.html, image, self.stderr, spawned=self.spawned)


class StoredText(BaseModel):
    kind: Literal["text"] = "text"
    text: str
    thinking: bool = False

    def restored(self) -> Text:
        return Text([self.text], self.thinking)


class StoredNotice(BaseModel):
    kind: Literal["notice"] = "notice"
    text: str
    warning: bool = False
    detail: str = ""

    def restored(self) -> Notice:
        return Notice(self.text, self.warning, self.detail)


class StoredContext(BaseModel):
    kind: Literal["context"] = "context"
    summary: str
    text: str
    images: list[StoredImage] = []

    def restored(self) -> Context:
        return Context(self.summary, self.text, [image.restored() for image in self.images])


class StoredCall(BaseModel):
    kind: Literal["call"] = "call"
    id: str
    name: str
    input: Json
    status: CallStatus
    draft: str = ""  # what was written of an incomplete call's input
    result: str | None = None
    outputs: list[StoredOutput] = []
    duration: float | None = Field(None, ge=0, allow_inf_nan=False)
    ran: bool = False
    note: str = ""
    children: list[StoredBlock] = []

    def restored(self, remark: str = "") -> Call:
        """Without its children, which are replayed one by one."""
        outputs = [output.restored() for output in self.outputs]
        parts = [self.draft] if self.draft else []
        ending: Json = {"result": self.result, "outputs": outputs, "duration": self.duration, "ran": self.ran}
        note = "; ".join(filter(None, [self.note, remark]))
        return Call(self.id, self.name, self.input, self.status, parts, note=note, **ending)


StoredBlock = Annotated[StoredText | StoredNotice | StoredContext | StoredCall, Field(discriminator="kind")]


class StoredFile(BaseModel):
    path: str
    digests: list[str | None]  # as it was read; and as the turn left it, if the turn may have changed it
    generated: bool  # the turn wrote it before reading it


class StoredSearch(BaseModel):
    path: str
    digests: list[str]  # of what it found; and would find at the end of the turn, if the turn may have changed that
    whole: bool  # they cover all that the call found


class Record(BaseModel):
    format: Literal[1, 2]
    key: str
    digest: str
    recorded_at: AwareDatetime
    scripted: bool
    prompt: str
    model: str | None
    cost_usd: float | None
    usage: Json
    files: dict[str, StoredFile]  # by the id of the call that read it
    searches: dict[str, StoredSearch] = {}  # likewise
    variables: dict[str, str]
    optional: list[str] = []  # those of the variables that may be leftovers, and so may be missing
    sizes: dict[str, str]
    made: list[str]
    plotter: str
    prints_to_fit: bool = False  # its frames were printed to fit the model's limit, not by the display options
    compares_spawned: bool = False  # its outputs include what the code's threads and subprocesses printed
    tuning: dict[str, str] | None = None  # see `tuning_of`; None where the record does not say
    handed_over: str | None = None  # the hash of a computed answer that has words beside it
    blocks: list[StoredBlock]
    structured: Any
    entries: list[Json]

    @property
    def answer(self) -> str:
        return answer_in([block.restored() for block in self.blocks])


def stored(block: Block) -> StoredBlock:
    if isinstance(block, Text):
        return StoredText(text=block.text, thinking=block.thinking)
    if isinstance(block, Call):
        fields = {**vars(block), "draft": "".join(block.parts), "children": [*map(stored, block.children)]}
        return StoredCall.model_validate(fields, from_attributes=True)
    if isinstance(block, Context):
        return StoredContext.model_validate({**vars(block), "images": block.drawn}, from_attributes=True)
    return StoredNotice.model_validate(block, from_attributes=True)


def portable(entries: list[Json]) -> list[Json]:
    kept = [e for e in entries if e.get("type") in ("user", "assistant") or e.get("subtype") == "compact_boundary"]
    if not all(
        isinstance(e.get("uuid"), str) and isinstance(e.get("message", e.get("compactMetadata")), dict) for e in kept
    ):
        raise ValueError("a message is malformed")
    return [{key: value for key, value in entry.items() if key in _ENTRY_KEYS} for entry in kept]
