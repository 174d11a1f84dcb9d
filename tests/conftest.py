"""Every test runs in an empty folder, with an environment that can reach only its own scripted model."""

import gc
import os
import threading
from importlib.util import find_spec

import pytest
from hypothesis import settings
from support.engines import FOR_THE_CLI
from support.kernel import Kernel
from support.waiting import descendants, until

from agent_notebook import Agent
from agent_notebook.testing import ScriptedModel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Before any fixture or collected module can start a process. The second line's would send every map to the CLI.
INHERITED = (
    *("ANTHROPIC_", "CLAUDE", "AGENT_NOTEBOOK_"),
    *("NODE_", "API_TIMEOUT_MS", "MAX_THINKING_", "MAX_STRUCTURED_", "DISABLE_PROMPT_", "ENABLE_PROMPT_"),
)
for name in [name for name in os.environ if name.upper().startswith(INHERITED)]:
    del os.environ[name]


# gepa does not install on every Python, and CI runs these on one where it does.
collect_ignore = [] if find_spec("gepa") else ["improve"]


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that the test modules imported


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def caches(tmp_path_factory):
    return tmp_path_factory.mktemp("caches")


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch, caches):
    for name in ("home", "work"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for name in ("HOME", "USERPROFILE", "IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("MPLCONFIGDIR", str(caches))
    with ScriptedModel() as scripted:
        yield scripted
    if descendants(name="claude"):
        gc.collect()  # an agent that nobody closed ends its process when it is collected
        until(lambda: not descendants(name="claude"))
    # The CLI hides a refusal by trying again with less. A test that expects one clears the list.
    assert not scripted.refused, "The service would have refused a request"


@pytest.fixture(autouse=True)
def engine(request, model):
    """What a map's rows go through, where they could go through either. `model` restores the environment."""
    name = getattr(request, "param", "direct")
    os.environ.update(FOR_THE_CLI if name == "cli" else {})
    return name


@pytest.fixture
def make_agent():
    agents = []

    def make(**options):
        agents.append(Agent(**options))
        return agents[-1]

    yield make
    for agent in agents:
        agent.close()


@pytest.fixture
def agent(make_agent):
    return make_agent()


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def start_kernel():
    kernels = []

    def start(*, load=True, **options):
        # A second kernel stands for a later day, so it must not have the first one's hash seed and addresses.
        kernels.append(Kernel(**{"fresh": bool(kernels), **options}))
        if load:
            kernels[-1].ok("%load_ext agent_notebook")
        return kernels[-1]

    yield start
    for kernel in kernels:
        kernel.close()


@pytest.fixture
def kernel(start_kernel):
    return start_kernel()
