"""The file that an export goes to."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .._errors import BadInput
from .._hosts.host import Host
from .._records.folder import write_atomically

_SWITCH = re.compile(r"(?i)(?:^|\s)(?:--|[–—])overwrite(?=\s|$)")
_QUOTED = re.compile(r"""r?"(.*)"|r?'(.*)'|[“”](.*)[“”]|[‘’](.*)[‘’]""")
_OTHER_FORMATS = (".py", ".html", ".md", ".pdf", ".json", ".txt", ".csv")
_AGENT_LINE = re.compile(rb'(?:[\[,:]\s*"|\\n)[\w =]*%(?:%?agent|load_ext +agent_notebook)\b')
_EXAMPLE = "as in %agent_export plain.ipynb"


def read_line(line: str) -> tuple[Path, bool]:
    """The path, and whether it may be overwritten."""
    typed = _SWITCH.sub("", line).strip()
    if quoted := _QUOTED.fullmatch(typed):
        typed = quoted[quoted.lastindex or 0].strip()
    elif flag := re.search(r"(?:^|\s)((?:--?|[–—])[A-Za-z]\S*)", typed):
        raise BadInput(f"%agent_export has no flag {flag[1]}. It takes a path, and --overwrite.")
    elif typed.startswith(tuple("\"'“‘")):
        raise BadInput(f"The path has an unclosed quote. Write it {_EXAMPLE}.")
    else:
        typed = re.sub(r"\s+#\s.*", "", typed).replace("\\ ", " ")
    if not typed:
        raise BadInput(f"%agent_export needs a path, {_EXAMPLE}.")
    path = Path(os.path.expanduser(typed))
    if typed.endswith(("/", os.sep)) or os.path.isdir(path):
        raise BadInput(f"{typed} is a folder. Add a file's name, as in {path / 'plain.ipynb'}.")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise BadInput(f"%agent_export writes a notebook. End the name in .ipynb, not {path.suffix}.")
    if path.suffix.lower() != ".ipynb":
        path = path.with_name(f"{path.name}.ipynb")
    if not os.path.isdir(path.parent):
        raise BadInput(f"There is no folder {path.parent}. Make it first, or give another path.")
    return path, bool(_SWITCH.search(line))


def may_write(path: Path, host: Host, *, overwrite: bool) -> bool:
    if not os.path.exists(path):
        return True
    if _is_an_original(path, host):
        raise BadInput(f"{path} is this notebook, or another with agent cells, which would be lost. Give another name.")
    if overwrite:
        return True
    if not host.someone_can_type():
        raise BadInput(f"{path} exists already. Give another name, or add --overwrite.")
    return input(f"{path} exists already. Overwrite it? [y/N] ").strip().lower() in ("y", "yes")


def write(path: Path, text: str) -> None:
    try:
        write_atomically(path.resolve(), text.encode())
    except OSError as error:
        raise BadInput(f"{path} could not be written ({error.strerror}). Give another path.") from None


def _is_an_original(path: Path, host: Host) -> bool:
    """The name that a kernel was started under is out of date after a rename, so the file's content counts too."""
    own = (host.namespace or {}).get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
    if own and (host.home / Path(own).name).resolve() == path.resolve():
        return True
    try:
        return bool(_AGENT_LINE.search(path.read_bytes()))
    except OSError as error:
        raise BadInput(f"{path} exists, and cannot be read ({error.strerror}). Give another path.") from None
