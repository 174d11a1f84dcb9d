"""The calls in agent code that act outside the kernel, so that undo can name them. They are known by their names."""

from __future__ import annotations

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import FunctionType
from typing import Any

from ..._core.limits import one_line

_CALL_CHARS = 80
_ACTS = re.compile(
    r"(subprocess|shutil)\.(?!which|disk_usage)\w+"
    r"|os\.(system|popen|remove|unlink|rename|replace|rmdir|mkdir|makedirs|chmod|putenv|chdir)"
    r"|(requests|httpx)\.(post|put|patch|delete)"
    r"|(json|pickle|joblib|yaml)\.dump"
    r"|.*\.(system|getoutput|to_sql|to_gbq|write_text|write_bytes|unlink|mkdir|rmdir|touch|savefig|commit|bulk_insert)"
)
_WRITES_TO_ITS_ARGUMENT = re.compile(
    r".*\.(to_(csv|parquet|excel|json|pickle|feather|hdf|html|orc|stata|xml|netcdf|zarr|file)|(write|sink)_\w+|save\w*)"
)
_RUNS_SQL = re.compile(r".*\.(execute|executemany|executescript|exec_driver_sql|sql)")
_ONLY_READS = re.compile(r"(?is)\W*(select|show|describe|explain|summarize|from)\b[^;]*;?\W*")
_MAGICS = {
    "bash",
    "sh",
    "script",
    "sx",
    "system",
    "writefile",
    "pip",
    "conda",
    "sql",
    "cd",
    "env",
    "run",
    "rm",
    "mv",
    "cp",
}


def effects_in(source: str, namespace: Mapping[str, Any]) -> list[str]:
    """Each as it was written. A function of the notebook is only named, since its source is the user's."""
    effects = []
    for call in _calls(source):
        if _acts(call):
            effects.append(_as_typed(call))
        elif isinstance(call.func, ast.Name) and _function_acts(call.func.id, namespace, set()):
            effects.append(f"{call.func.id}()")
    return list(dict.fromkeys(effects))


def _calls(source: str) -> Iterator[ast.Call]:
    with suppress(SyntaxError, ValueError, RecursionError):
        yield from (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))


def _function_acts(name: str, namespace: Mapping[str, Any], seen: set[str]) -> bool:
    function = namespace.get(name)
    if name in seen or type(function) is not FunctionType or function.__globals__ is not namespace:
        return False
    seen.add(name)
    try:
        calls = list(_calls(textwrap.dedent(inspect.getsource(function))))
    except OSError:
        return False
    inner = (call.func.id for call in calls if isinstance(call.func, ast.Name))
    return any(map(_acts, calls)) or any(_function_acts(other, namespace, seen) for other in inner)


def _acts(call: ast.Call) -> bool:
    name, texts = _dotted(call.func), _texts(call)
    if name == "open" or name.endswith(".open"):
        modes = [
            *(call.args[1:2] if name == "open" else call.args[:2]),
            *(k.value for k in call.keywords if k.arg == "mode"),
        ]
        return any(re.fullmatch(r"'[rbt]*[wax+][rwbt+]*'", ast.unparse(mode)) for mode in modes)
    if name.endswith(("run_line_magic", "run_cell_magic")):
        return bool(texts) and texts[0] in _MAGICS
    if _RUNS_SQL.fullmatch(name):
        return not (texts and _ONLY_READS.fullmatch(texts[0]))
    if _WRITES_TO_ITS_ARGUMENT.fullmatch(name):  # with no path, to_csv gives text
        return bool(call.args) or any(re.search("path|file|buf|name", keyword.arg or "") for keyword in call.keywords)
    return bool(_ACTS.fullmatch(name))


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _texts(call: ast.Call) -> list[str]:
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    return [node.value for node in given if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _as_typed(call: ast.Call) -> str:
    written, texts = ast.unparse(call), _texts(call)
    if written.startswith("get_ipython().") and texts:
        sign = {"run_line_magic": "%", "run_cell_magic": "%%"}.get(_dotted(call.func).lstrip("."), "!")
        written = sign + " ".join(texts)
    return one_line(written, _CALL_CHARS)
