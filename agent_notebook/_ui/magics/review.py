"""`%agent_review`: its line, as a `Review`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..._core.errors import BadInput
from ..._core.transcript import Json
from ..._runner import variable
from .flags import REVIEW_FLAGS, parse_line
from .schema_names import schema_named

_WORD = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|[“‘]([^”’]*)[”’]|([^\s,]+))?[\s,]*""")
_EXAMPLE = "%agent_review reviews topic --sample 100"


def parse_review_line(line: str) -> tuple[Json, list[str]]:
    """The flags, and the frame's name and its fields, which may stand before, among or after them."""
    words, flags_typed = [], ""
    while rest := parse_line(line, REVIEW_FLAGS)[1]:
        flags_typed += f" {line.rstrip()[: -len(rest)]}"
        found = _WORD.match(rest)
        assert found
        line = "" if rest.startswith("#") else rest[found.end() :]
        words += [found[found.lastindex]] if found.lastindex and not rest.startswith("#") else []
    return parse_line(f"{flags_typed} {line}", REVIEW_FLAGS)[0], words


def review_arguments(flags: Json, words: list[str], namespace: Json, home: Path, backend: str) -> Json:
    if not words:
        raise BadInput(f"Name a frame and the columns to label, as in {_EXAMPLE}.")
    name, *columns = words
    if not name.isidentifier():
        raise BadInput(f"{name!r} is not the name of a variable. Put the frame in one, as in {_EXAMPLE}.")
    if columns and "schema" in flags:
        raise BadInput(f"--schema gives the fields. Remove {columns[0]!r}, or the schema.")
    if not columns and "schema" not in flags:
        raise BadInput(f'Name the columns to label after {name}, or give new fields, as in --schema "spam: bool".')
    if "seed" in flags and "sample" not in flags:
        raise BadInput("--seed goes with --sample. Add --sample N, or remove it.")
    if flags.get("out") == name:
        raise BadInput(f"-o {name} would replace the frame with the review. Use another name.")
    frame = variable(name, namespace)
    fields: Any = columns or schema_named(flags["schema"], namespace, backend)
    given: Json = {key: flags[key] for key in ("show", "sample", "seed") if key in flags}
    return {"frame": frame, "fields": fields, "path": flags.get("save", home / f"{name}.labels.jsonl"), **given}
