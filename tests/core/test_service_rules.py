"""The scripted model passes the checks that `make test-live` puts to the service."""

import anthropic
import pytest
from live.service_rules import ServiceRules, ask, assistant, user, with_tool

from agent_notebook.testing import text, thinking


@pytest.fixture
def client(model):
    model.count_tokens = True
    model.respond = lambda request: [thinking("Let me count."), text("Nine.")]
    with anthropic.Anthropic(max_retries=0) as client:
        yield client
    model.refused.clear()


class TestScriptedModel(ServiceRules):
    pass


def test_a_refused_request_is_listed_and_takes_no_reply(model, client):
    model.script("Kept.")
    with pytest.raises(anthropic.BadRequestError):
        ask(client, **with_tool(name="a b"))
    assert ([error.status for error in model.refused], model.requests) == ([400], [])
    assert ask(client).content[0].text == "Kept."


def test_a_recorded_signature_is_bound_to_the_request_that_it_answered(model, client):
    history = [user("Hello"), assistant([{"type": "thinking", "thinking": "", "signature": "RWFj"}]), user("Go on")]
    with pytest.raises(anthropic.BadRequestError, match="Invalid `signature`"):
        ask(client, messages=history)
    model.script(b'data: {"delta": {"type": "signature_delta", "signature": "RWFj"}}\n\n')
    list(ask(client, stream=True))
    assert ask(client, messages=history).stop_reason == "end_turn"
    with pytest.raises(anthropic.BadRequestError, match="different conversation"):
        ask(client, messages=history, **with_tool())
