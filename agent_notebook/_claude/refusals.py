"""A turn's part of the CLI's log, without the replies that the service refused."""

from __future__ import annotations

from .._core.transcript import Json


def without_refused(entries: list[Json], retracted: set[str]) -> list[Json]:
    return [e for e in entries if e["uuid"] not in retracted and e.get("subtype") != "model_refusal_fallback"]
