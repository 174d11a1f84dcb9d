"""An exception as short text, with no paths or cell numbers, so that the same error always reads the same."""

from __future__ import annotations

import linecache
import re
import traceback

from .._core.limits import RESULT_CHARS, cut

_PLUMBING = re.compile(r"agent_notebook\.|IPython\.|asyncio\.|nest_asyncio|ast$")


def error_text(error: BaseException) -> str:
    steps = [
        s for s in traceback.walk_tb(error.__traceback__) if not _PLUMBING.match(s[0].f_globals.get("__name__", ""))
    ]
    users = [step for step in steps[1:] if step[0].f_globals is steps[0][0].f_globals]
    lines = []
    for frame, number in steps[:1] + users[-3:]:
        name, source = frame.f_code.co_name, linecache.getline(frame.f_code.co_filename, number).strip()
        place = f"Line {number}" if name == "<module>" else f"In {name}"
        lines.append(f"{place}: {source}" if source else place)
    message = traceback.format_exception_only(type(error), error)
    lines += [line.rstrip("\n") for line in message if not line.startswith('  File "')]
    return cut("\n".join(lines), RESULT_CHARS // 6)
