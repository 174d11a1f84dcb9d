"""What a tool is: when it asks, how its card and row read, what a replay does with it, and how it runs."""

from __future__ import annotations

import os
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from ..limits import cut, one_line
from ..transcript import Answer, Call, Change, Image, Json, Question
from .secrets import is_secret
from .wording import GIST_CHARS, facts_of, first_line

SECRET, OUTSIDE = "it may hold secrets", "it is outside the folder"
_CHANGES_CHARS = 4_000
# Arguments that sum up a call, best first. They serve for tools that we do not know, too.
_TELLING_KEYS = ("command", "code", "pattern", "file_path", "notebook_path", "url", "query", "description")
_LANGUAGES = {"command": "bash", "code": "python"}


@dataclass(frozen=True)
class ToolSpec:
    """A tool that runs in this process. Users know it as `name`, and the model as `mcp__<server>__<name>`."""

    server: str
    name: str
    description: str
    schema: Json

    @property
    def wire_name(self) -> str:
        return f"mcp__{self.server}__{self.name}"


@dataclass(frozen=True)
class Screening:
    """The first word on a call, before the CLI's own rules. `input` replaces the call's."""

    verdict: Literal["allow", "ask"] | None  # None leaves it to the CLI
    input: Json | None = None


ALLOW, ASK, LEAVE_TO_CLI = Screening("allow"), Screening("ask"), Screening(None)


@dataclass(frozen=True)
class Narrowed:
    """A call's input, changed to keep it from what its approval does not cover. `note` is for its row."""

    input: Json
    note: str


@dataclass(frozen=True)
class Grant:
    """What Always allow would cover: `name` tells it from all others, and `label` is how its button puts it."""

    name: str
    label: str


@dataclass(frozen=True)
class FileChange:
    """What a call would do to a file as it is now, for its card. `lines` are as diffs.py makes them."""

    title: str
    lines: list[str]
    warning: str = ""


@dataclass(frozen=True)
class Decision:
    allowed: bool
    reason: str = ""
    input: Json | None = None
    remark: str = ""  # the user's words, which the model gets with the result of a call that was allowed


@dataclass(frozen=True)
class ToolResult:
    text: str
    images: tuple[Image, ...] = ()
    failed: bool = False
    changes: tuple[Change, ...] = ()

    @property
    def for_model(self) -> str:
        lines = cut("\n".join(map(str, self.changes)), _CHANGES_CHARS).replace("<", "&lt;")
        return f"{self.text}\n<notebook_changes>\n{lines}\n</notebook_changes>" if lines else self.text


def without_changes(result: str) -> str:
    """A tool's own words, from what the model was given."""
    return re.sub(r"\n<notebook_changes>\n[^<]*</notebook_changes>", "", result)


@dataclass(frozen=True)
class Scope:
    """Where the agent works, and the user's allow list."""

    cwd: Path
    extra_folders: tuple[Path, ...] = ()
    allowed: tuple[str, ...] = ()

    def real_path(self, given: str) -> Path:
        return Path(os.path.realpath(self.cwd / os.path.expanduser(given)))

    def within(self, real_path: Path) -> Path | None:
        """The path from the nearest of the agent's folders that holds it, if one does."""
        folders = [folder for folder in (self.cwd, *self.extra_folders) if real_path.is_relative_to(folder)]
        return real_path.relative_to(max(folders, key=lambda folder: len(folder.parts))) if folders else None

    def rules(self, name: str) -> list[str]:
        """What stands in the brackets of rules such as `Bash(git *)`."""
        return [rule[len(name) + 1 : -1] for rule in self.allowed if rule.startswith(f"{name}(")]

    def allows(self, name: str) -> bool:
        """`mcp__server` and `mcp__server__*` stand for all of a server's tools."""
        server = "__".join(name.split("__")[:2])
        return not {name, server, f"{server}__*"}.isdisjoint(self.allowed)


@dataclass(frozen=True)
class Code:
    """An argument to be shown as code: in `language`, or in that of a file with `suffix`."""

    key: str
    language: str = ""
    suffix: str = ""

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.key,)


@dataclass(frozen=True)
class Diff:
    """Two arguments to be shown as a change from one to the other."""

    old_key: str
    new_key: str

    @property
    def keys(self) -> tuple[str, ...]:
        return self.old_key, self.new_key


NewCell = Literal["added", "already there", "added as the cell ends", "added before", "not added"]


class Workbench(Protocol):
    """What a tool may use of the run that it is part of."""

    async def run_code(self, call: Call, code: str) -> ToolResult: ...

    async def run_function(
        self, call: Call, function: Callable[[], Any], as_text: Callable[[Any], str | None]
    ) -> ToolResult: ...

    async def name_cells(self, call: Call) -> str: ...

    async def read_cells(self, call: Call) -> ToolResult: ...

    async def propose_cell(self, call: Call, code: str) -> NewCell: ...


OnReplay = Literal[
    "run again", "compare its file", "search again", "read its cells again", "nothing to check", "unchecked"
]
AskUser = Callable[[Question], Awaitable[Answer]]


@dataclass(frozen=True)
class Tool:
    """As it stands, a tool that the CLI runs. A subclass adds what is particular to one."""

    name: str
    title: str = ""  # of its approval card
    asks: Literal["always", "never", "if the CLI does", "its own question"] = "always"
    on_replay: OnReplay = "unchecked"
    may_change: Literal["nothing", "its file", "anything"] = "its file"
    file_is_copied: bool = False  # so that undo can put it back
    can_do_without: bool = False  # where nobody can answer, the call is denied and the run goes on
    starts_open: bool = False  # its row
    spec: ToolSpec | None = None  # for a tool that runs in this process
    needs_namespace: bool = False
    label: str = ""  # for people, where its name is not a plain word
    is_built_in: bool = True  # we know what its arguments mean

    @property
    def shown_name(self) -> str:
        return self.label or self.name

    def screen(self, arguments: Json, scope: Scope) -> Screening:
        if self.asks == "never":
            return ALLOW
        return ASK if self.asks == "always" and not scope.rules(self.name) else LEAVE_TO_CLI

    def concern(self, arguments: Json, scope: Scope) -> str:
        """Why this call is not routine, as a clause for its card; empty if it is."""
        return ""

    def grant(self, arguments: Json, scope: Scope) -> Grant:
        return Grant(self.name, self.shown_name)

    async def narrowed(self, arguments: Json, scope: Scope) -> Narrowed | None:
        return None

    def touches_secrets(self, arguments: Json, scope: Scope) -> bool:
        """Whether the call may read a file that is likely to hold secrets."""
        return names_a_secret(re.findall(r"""["']([\w./~-]+)["']""", str(arguments.get("code", ""))), scope)

    def file(self, arguments: Json) -> str | None:
        """The one file that the call is about, as the model wrote it."""
        path = arguments.get("file_path")
        return path if isinstance(path, str) else None

    def code(self, arguments: Json) -> str | None:
        """The Python that the call would run in the user's namespace."""
        return None

    def file_change(self, arguments: Json, scope: Scope) -> FileChange | None:
        """It may read a file, so it is not for the shared loop."""
        return None

    def gist(self, arguments: Json) -> str:
        """The call in one line."""
        key = next((key for key in _TELLING_KEYS if isinstance(arguments.get(key), str)), None)
        if key is None:
            pairs = (f"{name}: {text[:GIST_CHARS]}" for name, text in self.facts(arguments))
            return one_line(", ".join(pairs), GIST_CHARS)
        text = arguments[key]
        if key in _LANGUAGES:
            return first_line(text)
        if key.endswith("_path"):
            with suppress(OSError):
                text = text.removeprefix(os.getcwd() + os.sep)
        return one_line(text, GIST_CHARS)

    def facts(self, arguments: Json) -> list[tuple[str, str]]:
        """These arguments as labels and values, for its card and row."""
        return facts_of(arguments, is_built_in=self.is_built_in)

    def facts_beside_body(self, arguments: Json) -> list[tuple[str, str]]:
        body = self.body(arguments)
        return self.facts({key: value for key, value in arguments.items() if not (body and key in body.keys)})

    def body(self, arguments: Json) -> Code | Diff | None:
        """What its card and row show at length, below the other arguments."""
        return next((Code(key, language) for key, language in _LANGUAGES.items() if key in arguments), None)

    def prose(self, result: str) -> str | None:
        """The Markdown in a result that is a model's own words; None for any other."""
        return None

    async def preview(self, call: Call, bench: Workbench) -> str:
        """What its card shows in place of the arguments, if anything."""
        return ""

    async def put_to_user(self, arguments: Json, ask: AskUser) -> Decision:
        """For a tool that asks its own question."""
        raise TypeError(f"{self.name} has no question of its own")

    async def run(self, call: Call, bench: Workbench) -> ToolResult:
        """For a tool with a `spec`."""
        raise TypeError(f"{self.name} is run by the CLI")


def names_a_secret(words: list[str], scope: Scope) -> bool:
    return any(is_secret(word, scope.cwd) for word in words if "." in word or "/" in word)
