"""The `sandbox` option fails closed, and says what stays open."""

import shutil

import pandas as pd
import pytest
from support.status import status

from agent_notebook import AgentError
from agent_notebook._hosts.current import current_host
from agent_notebook._runner import Runner
from agent_notebook.testing import tool

LENIENT = {"enabled": True, "failIfUnavailable": False}


@pytest.fixture
def no_bubblewrap(tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("sh", "bash", "env"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    return {"PATH": str(tmp_path / "bin")}


def sent_to_sdk(**options):
    return Runner(options, current_host()).settings({}).setup().options["sandbox"]


@pytest.mark.parametrize("sandbox", [{"enabled": True}, {"network": {"allowedDomains": []}}])
def test_a_sandbox_that_cannot_start_fails_the_run(model, make_agent, no_bubblewrap, sandbox):
    with pytest.raises(AgentError, match="bubblewrap"):
        make_agent(sandbox=sandbox, env=no_bubblewrap).run("go")
    assert not model.requests


def test_a_choice_is_respected_and_said_once_even_in_a_replay(model, make_agent, no_bubblewrap, capsys):
    model.script(tool("Bash", command="echo ran"), "done")
    for _ in range(2):
        make_agent(sandbox=LENIENT, env=no_bubblewrap, allowed_tools=["Bash"], cache="auto").run("go")
        assert "".join(capsys.readouterr()).count("failIfUnavailable is False") == 1
    assert [request.results for request in model.requests] == [[], ["ran"]]


def test_a_map_says_so_too(make_agent, no_bubblewrap, capsys):
    make_agent(sandbox=LENIENT, env=no_bubblewrap).map(pd.DataFrame({"a": [1]}), "{a}")
    assert "failIfUnavailable is False" in "".join(capsys.readouterr())


def test_what_is_unsaid_is_closed():
    theirs = {"name": "MINE", "mode": "deny"}
    given = {"failIfUnavailable": None, "credentials": {"envVars": [theirs]}}
    assert sent_to_sdk(sandbox=given) == {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "credentials": {"envVars": [theirs, {"name": "ANTHROPIC_API_KEY", "mode": "deny"}]},
    }
    assert given == {"failIfUnavailable": None, "credentials": {"envVars": [theirs]}}


def test_a_providers_key_is_hidden_too():
    sent = sent_to_sdk(sandbox={}, env={"AWS_BEARER_TOKEN_BEDROCK": "dummy"})
    assert {"name": "AWS_BEARER_TOKEN_BEDROCK", "mode": "deny"} in sent["credentials"]["envVars"]


def test_a_choice_in_the_settings_is_not_overridden():
    options = {"sandbox": {"enabled": True}, "settings": '{"sandbox": {"allowUnsandboxedCommands": true}}'}
    assert "allowUnsandboxedCommands" not in sent_to_sdk(**options)
    assert "allowUnsandboxedCommands is True" in status(**options)["Sandbox"]


@pytest.mark.parametrize(
    ("sandbox", "tools", "said"),
    [
        ({}, "Bash", "required for every shell command"),
        ({}, "Bash python Read", "Outside it: python, Read."),
        ({"enabled": False}, "Bash", "The sandbox is off"),
        ({"credentials": {"envVars": []}}, "Bash", "can read the model's credentials"),
        ({"excludedCommands": ["git"]}, "Bash", "run without the sandbox: git."),
        ({"filesystem": {"denyread": ["x"]}}, "Bash", "does not know sandbox.filesystem.denyread"),
    ],
)
def test_each_gap_is_named(sandbox, tools, said):
    assert said in status(sandbox=sandbox, tools=tools, namespace={})["Sandbox"]


@pytest.mark.parametrize("sandbox", [True, {"enabled": "false"}, {"excludedCommands": "git"}, {"credentials": []}])
def test_a_value_of_the_wrong_type_is_refused(make_agent, sandbox):
    with pytest.raises(ValueError, match=r"sandbox\S* cannot be"):
        make_agent(sandbox=sandbox)


def test_a_run_that_is_not_displayed_still_tells_of_a_gap(agent):
    with pytest.warns(UserWarning, match="commands run without it"):
        agent.run("go", sandbox={"enabled": True, "failIfUnavailable": False}, display=False)
