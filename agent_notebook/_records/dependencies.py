"""What a turn depends on: the things that, once changed, make its record the answer to another question."""

from __future__ import annotations

import ast
import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .._engine.endpoint import endpoint, is_scripted, is_secret_name
from .._file_digest import file_digest
from .._hosts.cells import Cell
from .._settings import Settings
from .._transcript import Json
from .._variables.context import words_in
from .._variables.fingerprint import fingerprint, signature
from .._variables.outline import outline, user_variables
from .._variables.whole import Whole
from .folder import SCRIPTED, digest_of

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

    @classmethod
    def take(cls, settings: Settings, inputs: Json, error: str, cell: Cell | None, out: str | None) -> Dependencies:
        if settings.cache == "off":
            return cls(dict.fromkeys(inputs, ""), {}, {}, error, cell, out)
        outlines = {name: outline(value) for name, value in user_variables(settings.variables).items()}
        variables = {name: signature(shape) for name, shape in outlines.items()}
        sizes = {name: shape.size for name, shape in outlines.items() if shape.columns}
        return cls({name: _input_hash(value) for name, value in inputs.items()}, variables, sizes, error, cell, out)


def _input_hash(value: Any) -> str | None:
    if not isinstance(value, Whole):
        return fingerprint(value)
    held = fingerprint(value.value)
    return held and f"whole {held}"


def asking_key(settings: Settings, schema: Json | None, *rest: Any) -> str:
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
    return digest_of(sdk.get("model"), sdk.get("effort"), system, sdk.get("resume"), tools, schema, *rest)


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
