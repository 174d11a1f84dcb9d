"""What is kept of a finished call's outputs, and how two runs of the same code are compared."""

from __future__ import annotations

import hashlib
import re
from dataclasses import replace

from .._limits import SHOWN_OUTPUTS
from .._transcript import Output

_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}\b")
_SHORT_CHARS = 200


def kept(outputs: list[Output]) -> list[Output]:
    """Of an output that its row leaves out, only enough stays to tell whether a replay gives the same.

    What the model got of it is in the call's result.
    """
    listed = [at for at, output in enumerate(outputs) if not output.image]
    hidden = listed[SHOWN_OUTPUTS - 1 : -1] if len(listed) > SHOWN_OUTPUTS else []
    return [
        replace(output, text=_brief(output.text), html=None) if at in hidden else output
        for at, output in enumerate(outputs)
    ]


def findings(outputs: list[Output], *, failed: bool) -> list[str]:
    """What the code showed, less what differs from one run to the next: addresses, and warnings on stderr."""
    return _lines("\n".join(_texts(outputs, failed=failed)))


def briefs(outputs: list[Output], *, failed: bool) -> list[str]:
    """The findings in a form that is the same whichever outputs were kept whole, which a warning can change."""
    return _lines("\n".join(map(_brief, _texts(outputs, failed=failed))))


def _texts(outputs: list[Output], *, failed: bool) -> list[str]:
    texts = [output.text for output in outputs if not output.stderr]
    if failed:
        texts += [f"\nFailed: {output.text}" for output in outputs[-1:]]
    return texts


def _brief(text: str) -> str:
    steady = "\n".join(_lines(text))
    if len(steady) <= _SHORT_CHARS:
        return steady
    digest = hashlib.sha256(steady.encode("utf-8", "surrogatepass")).hexdigest()[:16]
    return f"[… an output with the hash {digest} …]"


def _lines(text: str) -> list[str]:
    return [line for line in _ADDRESS.sub("0x…", text).splitlines() if line]
