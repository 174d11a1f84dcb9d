"""`%agent_status` without a kernel, and dummy files for it to find."""

import json

from agent_notebook._hosts.current import current_host
from agent_notebook._runner import Runner
from agent_notebook._ui.magics.status import status_text

LOGIN = {"claudeAiOauth": {"accessToken": "dummy-login", "expiresAt": 4e12, "scopes": ["user:inference"]}}


def status(**options):
    rows = {}
    for line in status_text(Runner(options, current_host()), dict).splitlines():
        label, value = line.split(maxsplit=1)
        rows[label] = f"{rows.get(label, '')} {value}".strip()
    return rows


def write(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values))
    return path
