"""Whether a turn's own code gave a variable its value."""

from __future__ import annotations

import ast

from .._transcript import Transcript, walk_calls


def assigned_by_code(transcript: Transcript, name: str) -> bool:
    """A change in place counts, since the variable then holds the turn's work just as much."""
    assigned = False
    for call in walk_calls(transcript.blocks):
        if call.code is None:
            continue
        if change := next((change for change in call.changes if change.name == name), None):
            assigned = change.summary != "deleted"
        elif call.status == "done" and _assigns(call.code, name):  # the very value that it had, which is no change
            assigned = True
    return assigned


def _assigns(code: str, name: str) -> bool:
    try:
        statements = ast.parse(code).body
    except SyntaxError:
        return False
    targets = [target for statement in statements if isinstance(statement, ast.Assign) for target in statement.targets]
    return any(isinstance(target, ast.Name) and target.id == name for target in targets)
