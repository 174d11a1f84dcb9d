"""What is kept of a finished call's outputs, and how two runs of the same code are compared."""

from __future__ import annotations

import hashlib
import re
from dataclasses import replace

from .._core.limits import SHOWN_OUTPUTS
from .._core.transcript import Call, Output
from .._hosts.printed import ADDRESS
from .._values.set_order import with_sets_sorted

_SHORT_CHARS = 200
_TWO_HASHES = re.compile(r"(?<=an output with the hash )(\w{16}), or (\w{16}) with its sets sorted")


def kept(outputs: list[Output]) -> list[Output]:
    """Of an output that its row leaves out, only enough stays to tell whether a replay gives the same.

    What the model got of it is in the call's result.
    """
    listed = [at for at, output in enumerate(outputs) if not output.image and output.shown != ""]
    hidden = listed[SHOWN_OUTPUTS - 1 : -1] if len(listed) > SHOWN_OUTPUTS else []
    return [
        replace(output, text=_brief(output.text), html=None) if at in hidden else output
        for at, output in enumerate(outputs)
    ]


def findings(outputs: list[Output], *, failed: bool) -> list[str]:
    """What the code showed, less what differs from one run to the next: addresses, and warnings on stderr."""
    return _lines("\n".join(map(with_sets_sorted, _texts(outputs, failed=failed))))


def same_findings(old: Call, new: Call) -> bool:
    """Some records have a long output's hash only as it was printed, so a match in either form will do."""
    (old_printed, old_sorted), (new_printed, new_sorted) = _briefs(old), _briefs(new)
    return old_printed == new_printed or old_sorted == new_sorted


def _briefs(call: Call) -> tuple[list[str], list[str]]:
    """The findings as printed and with sets sorted, whichever outputs were kept whole, which a warning can change."""
    texts = [_brief(text) for text in _texts(call.outputs, failed=call.status == "failed")]
    printed = [_TWO_HASHES.sub(r"\1", text) for text in texts]
    in_order = [with_sets_sorted(_TWO_HASHES.sub(r"\2", text)) for text in texts]
    return _lines("\n".join(printed)), _lines("\n".join(in_order))


def _texts(outputs: list[Output], *, failed: bool) -> list[str]:
    outputs = [output for output in outputs if output.text and not output.spawned]
    texts = [output.text for output in outputs if not output.stderr]
    if failed:
        texts += [f"\nFailed: {output.text}" for output in outputs[-1:]]
    return texts


def _brief(text: str) -> str:
    steady = "\n".join(_lines(text))
    if len(steady) <= _SHORT_CHARS:
        return steady
    printed, in_order = _hash(steady), _hash(with_sets_sorted(steady))
    if printed == in_order:
        return f"[… an output with the hash {printed} …]"
    return f"[… an output with the hash {printed}, or {in_order} with its sets sorted …]"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def _lines(text: str) -> list[str]:
    return [line for line in ADDRESS.sub("0x…", text).splitlines() if line]
