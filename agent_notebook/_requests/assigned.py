"""Whether a turn's own code gave a variable its value."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from typing import Any

from .._core.transcript import Transcript, walk_calls
from .._hosts.host import Host


def assigned_by_code(
    name: str, namespace: Mapping[str, Any], transcript: Transcript, host: Host, *, ran_as_shown: bool = True
) -> bool:
    """A change in place counts, since the variable then holds the turn's work just as much."""
    assigned = False
    for call in walk_calls(transcript.blocks):
        if call.code is None:
            continue
        if change := next((change for change in call.changes if change.name == name), None):
            assigned = change.summary != "deleted"
        elif call.status == "done" and ran_as_shown and name in _assigned_names(call.code, host):
            assigned = True  # changes leave out private names, and a name that is given the object that it already had
    return assigned and name in namespace


def _assigned_names(code: str, host: Host) -> Iterator[str]:
    """Only by statements that are sure to have run."""
    try:
        statements = ast.parse(host.to_python(code)[0]).body
    except SyntaxError:
        return
    targets: list[ast.expr] = []
    for statement in statements:
        if isinstance(statement, ast.Assign):
            targets += statement.targets
        elif isinstance(statement, ast.AnnAssign) and statement.value:
            targets.append(statement.target)
    while targets:
        target = targets.pop()
        if isinstance(target, ast.Name):
            yield target.id
        elif isinstance(target, ast.Tuple | ast.List):
            targets += target.elts
