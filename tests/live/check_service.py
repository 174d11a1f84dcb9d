"""`make test-live`: real requests with your own credentials. The file's name keeps it out of `make test`."""

import anthropic
import pytest
from live.improve_checks import ImproveChecks
from live.map_checks import MapChecks
from live.service_rules import ServiceRules

from agent_notebook import Agent, CredentialsError


@pytest.fixture
def agent(tmp_path):
    with Agent(cwd=tmp_path, namespace={"numbers": [17, 25]}, max_budget_usd=0.25) as agent:
        yield agent


@pytest.fixture
def client():
    with anthropic.Anthropic() as client:
        yield client


class TestService(ServiceRules):
    pass


class TestMaps(MapChecks):
    pass


class TestImproving(ImproveChecks):
    pass


def test_a_conversation_survives_a_change_of_schema(agent):
    assert agent.run("Remember the word 'quince'. Reply with OK.").cost_usd > 0
    run = agent.run("Give the word that I asked you to remember, as one row.", schema="word: str")
    assert run.to_pandas().word.str.lower().tolist() == ["quince"]


def test_the_python_tool_and_a_typed_table(agent):
    run = agent.run("Use Python to add up `numbers`. One row.", schema="total: int, day: date?", allowed_tools="python")
    assert run.structured_output[0]["total"] == 42
    assert "numbers" in run.code


def test_a_live_turn_follows_a_replayed_one(agent, tmp_path):
    cache = {"cache": "auto", "cache_dir": tmp_path / "records"}
    agent.run("Think about which is larger, 3^7 or 7^3, then remember the word 'quince'.", **cache)
    agent.reset()
    assert agent.run("Think about which is larger, 3^7 or 7^3, then remember the word 'quince'.", **cache).replayed
    assert "quince" in agent.run("Which word did I ask you to remember?").answer.lower()


def test_a_wrong_key_is_named(agent):
    with pytest.raises(CredentialsError):
        agent.run("Hello", env={"ANTHROPIC_API_KEY": "not-a-real-key", "ANTHROPIC_AUTH_TOKEN": ""})
