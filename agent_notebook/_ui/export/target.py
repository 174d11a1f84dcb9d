"""The file that an export goes to."""

from __future__ import annotations

import json
import os
import re
import shutil
import uuid
from pathlib import Path

from ..._core.errors import BadInput
from ..._core.transcript import Json
from ..._hosts.host import Host
from ..._records.folder import digest_of

_SWITCH = re.compile(r"(?i)(?:^|\s)(?:--|[–—])overwrite(?=\s|$)")
_QUOTED = re.compile(r"""r?"(.*)"|r?'(.*)'|[“”](.*)[“”]|[‘’](.*)[‘’]""")
_OTHER_FORMATS = (".py", ".html", ".md", ".pdf", ".json", ".txt", ".csv")
_AGENT_LINE = re.compile(rb'(?:[\[,:]\s*"|\\n)[\w =]*%(?:%?agent|load_ext +agent_notebook)\b')
DIGEST_KEY = "export_digest"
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
    if overwrite or _is_own_unedited_export(path, host):
        return True
    if not host.someone_can_type():
        raise BadInput(f"{path} exists already. Give another name, or add --overwrite.")
    return input(f"{path} exists already. Overwrite it? [y/N] ").strip().lower() in ("y", "yes")


def write(path: Path, text: str) -> None:
    """The file is replaced whole or not at all, and keeps its permissions."""
    real = path.resolve()
    draft = real.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            if real.exists():
                shutil.copymode(real, draft)
            file.write(text.encode())
        os.replace(draft, real)
    except OSError as error:
        raise BadInput(f"{path} could not be written ({error.strerror}). Give another path.") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()


def notebook_name(host: Host) -> str:
    """Empty where the front end does not tell."""
    return Path((host.namespace or {}).get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")).name


def export_digest(cells: list[Json], origin: str) -> str:
    """Running an export changes only its outputs, and so not this."""
    return digest_of(origin, [[cell["cell_type"], "".join(cell["source"])] for cell in cells])


def _is_own_unedited_export(path: Path, host: Host) -> bool:
    try:
        notebook = json.loads(path.read_bytes())
        return bool(notebook["metadata"][DIGEST_KEY] == export_digest(notebook["cells"], notebook_name(host)))
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _is_an_original(path: Path, host: Host) -> bool:
    """The name that a kernel was started under is out of date after a rename, so the file's content counts too."""
    own = notebook_name(host)
    if own and (host.home / own).resolve() == path.resolve():
        return True
    try:
        return bool(_AGENT_LINE.search(path.read_bytes()))
    except OSError as error:
        raise BadInput(f"{path} exists, and cannot be read ({error.strerror}). Give another path.") from None
