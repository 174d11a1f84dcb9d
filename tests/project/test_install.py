import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]
CHECK = """
import agent_notebook
assert "installed" in agent_notebook.__file__
run = agent_notebook.Agent().run("go")
assert "morph" in agent_notebook.AgentWidget(run)._assets.code
"""


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("how", ["wheel", "git"])
def test_it_installs_and_runs_outside_the_checkout(how):
    shutil.copytree(ROOT / "agent_notebook", "source/agent_notebook", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")
    if how == "wheel":
        run(find_uv_bin(), "build", "--no-build-isolation", "--python", sys.executable, "source", "--out-dir", "dist")
        [package] = Path("dist").glob("*.whl")
    else:
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "-mt"],
        ):
            run("git", *step, cwd="source")
        package = f"git+{Path('source').resolve().as_uri()}"
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", "installed", package)
    shutil.rmtree("source")
    assert "[Done" in run(
        sys.executable, "-c", CHECK, env=os.environ | {"PYTHONPATH": str(Path("installed").resolve())}
    )
