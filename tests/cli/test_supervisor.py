"""An SDK that was installed without its CLI, as from source."""

import os
import subprocess
import sys
from pathlib import Path

import claude_agent_sdk
import pytest

PACKAGE = Path(claude_agent_sdk.__file__).parent
SHOW_PARENT = """
import agent_notebook, psutil
with agent_notebook.Agent() as agent:
    agent.run("go")
    print([child.cmdline() for child in psutil.Process().children()])
"""


@pytest.fixture
def environ():
    bare = Path("site/claude_agent_sdk")
    bare.mkdir(parents=True)
    for path in PACKAGE.iterdir():
        if path.name not in ("_bundled", "__pycache__"):
            (bare / path.name).symlink_to(path)
    Path("bin").mkdir()
    search = os.pathsep.join(filter(None, [os.path.abspath("site"), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": search, "PATH": os.path.abspath("bin")}


def test_a_cli_on_the_path_is_supervised(environ):
    Path("bin/claude").symlink_to(PACKAGE / "_bundled" / "claude")
    assert "supervisor.py" in subprocess.check_output([sys.executable, "-c", SHOW_PARENT], env=environ, text=True)


def test_otherwise_the_status_says_that_it_is_not(environ):
    command = [sys.executable, "-m", "IPython", "--ext", "agent_notebook", "-c", "%agent_status"]
    only_records = environ | {"AGENT_NOTEBOOK_CACHE": "only"}  # so that nothing goes looking for a CLI
    assert "runs unsupervised" in subprocess.check_output(command, env=only_records, text=True)
