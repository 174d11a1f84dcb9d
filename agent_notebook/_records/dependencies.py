"""What a turn depends on: the things that, once changed, make its record the answer to another question."""

from __future__ import annotations

import ast
import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._claude.endpoint import endpoint, is_scripted, is_secret_name
from .._core.errors import BadInput
from .._core.transcript import Json
from .._hosts.cells import Cell
from .._requests.settings import Settings
from .._values.file_digest import file_digest
from .._values.sent.content import Content
from .._values.variables.attached_files import contents_of
from .._values.variables.catalogue import Unreadable, catalogue_of, is_connection
from .._values.variables.context import words_in
from .._values.variables.fingerprint import fingerprint, signature
from .._values.variables.outline import outline, user_variables
from .._values.variables.whole import RandomRows, Whole
from .folder import SCRIPTED, digest_of

_TUNING_OPTIONS = ("thinking", "max_thinking_tokens", "betas")
_TUNING_VARIABLES = (
    *("MAX_THINKING_TOKENS", "CLAUDE_CODE_DISABLE_THINKING", "CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING"),
    *("CLAUDE_CODE_EFFORT_LEVEL", "CLAUDE_CODE_SUBAGENT_MODEL"),
)
_SHORTEST_SECRET = 8
_API_KEY = re.compile(r"sk-ant-[\w-]{20}")


@dataclass(frozen=True)
class Dependencies:
    """The kernel as it was when the run was asked for."""

    inputs: dict[str, str | None]  # None: it cannot be hashed cheaply
    variables: dict[str, str]
    sizes: dict[str, str]
    error: str
    cell: Cell | None
    out: str | None
    paths: dict[str, Path] = field(default_factory=dict)  # those of the inputs that are

    @classmethod
    def take(cls, settings: Settings, inputs: Json, error: str, cell: Cell | None, out: str | None) -> Dependencies:
        if settings.cache == "off":
            return cls(dict.fromkeys(inputs, ""), {}, {}, error, cell, out)
        outlines = {name: outline(value) for name, value in user_variables(settings.variables).items()}
        variables = {name: signature(shape) for name, shape in outlines.items()}
        sizes = {name: shape.size for name, shape in outlines.items() if shape.columns}
        hashes = {name: input_hash(value) for name, value in inputs.items()}
        paths = {name: path for name, path in inputs.items() if isinstance(path, Path)}
        return cls(hashes, variables, sizes, error, cell, out, paths)


def input_hash(value: Any) -> str | None:
    held = value.value if isinstance(value, Whole) else value
    if is_connection(held):
        try:
            # The model is told nothing else. The rows that its code reads are compared when a replay runs that code.
            return f"catalogue {fingerprint(catalogue_of(held).text())}"
        except Unreadable:
            return None
    contents = [_hashed_content(content) for content in contents_of("", value)]
    if isinstance(held, Path) and (contents[0] or Content("", held).is_media):
        hashed: str | None = f"file {fingerprint([held, *contents])}"
    else:
        hashed = fingerprint([held, *contents] if any(contents) else held)
    if hashed and isinstance(value, RandomRows):
        return f"{len(value.positions)} of {value.total} {hashed}"
    return f"whole {hashed}" if hashed and isinstance(value, Whole) else hashed


def _hashed_content(content: Content) -> str | None:
    """What the value's own fingerprint lacks. Stored keys fix its form."""
    try:
        stored = content.as_stored()
        return content.digest() if stored is None else stored
    except BadInput:  # only the path goes
        return None


def asking_key(settings: Settings, schema: Json | None, *rest: Any) -> str:
    return digest_of(*asking_parts(settings, schema).values(), *rest)


def asking_parts(settings: Settings, schema: Json | None) -> Json:
    """Only what the user chose counts, so that a new release's defaults leave old records valid."""
    sdk = settings.sdk
    functions = [[f.spec.name, f.spec.description, fingerprint(f.function)] for f in settings.functions.values()]
    servers = sdk.get("mcp_servers") or ()
    tools = [
        sorted(sdk["tools"]) if isinstance(sdk.get("tools"), list) else sdk.get("tools"),
        sorted(sdk.get("disallowed_tools", ())),
        sorted(servers) if isinstance(servers, dict | tuple) else str(servers),
        {
            name: [agent.description, agent.prompt, agent.model, agent.tools]
            for name, agent in sdk.get("agents", {}).items()
        },
        sorted(functions),
    ]
    system = sdk.get("system_prompt")
    if isinstance(system, dict) and "path" in system:
        system = file_digest(settings.cwd / system["path"])
    if settings.append_system:
        system = [system, settings.append_system]
    names = "the model", "the effort", "the system prompt", "the session to resume", "the tools", "the schema"
    return dict(
        zip(names, (sdk.get("model"), sdk.get("effort"), system, sdk.get("resume"), tools, schema), strict=True)
    )


def tuning_of(settings: Settings) -> dict[str, str]:
    """More that shapes an answer. It is stored in a record and not in its key, since older records do not say it."""
    alias = (settings.sdk.get("model") or settings.environ.get("ANTHROPIC_MODEL") or "default").strip().lower()
    alias = {"default": "opus"}.get(alias, alias).partition("[")[0]
    variables = (*_TUNING_VARIABLES, f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL")
    chosen = {name: settings.sdk[name] for name in _TUNING_OPTIONS if settings.sdk.get(name) is not None}
    chosen |= {name: value for name in variables if (value := settings.environ.get(name, "").strip())}
    return {name: digest_of(json.dumps(value, sort_keys=True, default=str))[:12] for name, value in chosen.items()}


def is_tuned_alike(then: dict[str, str] | None, now: dict[str, str], *, any_source: bool) -> bool:
    """A record that does not say is taken to fit. With `any_source`, as for a colleague, so is another environment."""
    if then is None or then == now:
        return True
    return all(then.get(name) == now.get(name) for name in (_TUNING_OPTIONS if any_source else {*now, *then}))


def source_of(environ: Mapping[str, str]) -> str:
    """Where answers come from. A model that the environment picks is part of that."""
    return SCRIPTED if is_scripted(environ) else digest_of(endpoint(environ), environ.get("ANTHROPIC_MODEL"))[:8]


def holds_secret(encoded: str, environ: Mapping[str, str]) -> bool:
    """Whether this JSON text has a credential from `environ`, or one that has been put in our own since."""
    pairs = [*environ.items(), *os.environ.copy().items()]
    values = [value for name, value in pairs if len(value) >= _SHORTEST_SECRET and is_secret_name(name)]
    forms = [form for value in values for form in (value, repr(value)[1:-1])]
    return bool(_API_KEY.search(encoded)) or any(json.dumps(form)[1:-1] in encoded for form in forms)


def names_in_code(codes: Iterable[str]) -> tuple[set[str], set[str]]:
    """The names that the code reads from the notebook, and those that it only makes."""
    read: set[str] = set()
    made: set[str] = set()
    for code in codes:
        statements: list[ast.stmt] = []
        with suppress(SyntaxError, ValueError):
            statements = ast.parse(re.sub(r"(?m)^(\s*)[%!].*", r"\1pass", code)).body
        read |= words_in("\n".join(re.findall(r"(?m)^\s*[%!].*", code)) if statements else code) - made
        for statement in statements:
            names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
            stored = {name.id for name in names if not isinstance(name.ctx, ast.Load)}
            stored |= {statement.name} if isinstance(statement, ast.FunctionDef | ast.ClassDef) else set()
            loaded = {name.id for name in names if isinstance(name.ctx, ast.Load)}
            read |= (loaded if isinstance(statement, ast.Assign) else loaded - stored) - made
            made |= stored - read
    return read, made
