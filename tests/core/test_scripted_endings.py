"""What the scripted model can be told to send, as the real client reads it."""

from typing import get_args

import anthropic
import pytest

from agent_notebook.testing import HttpError, spend_limit, text

ASK = {"model": "any", "max_tokens": 50, "messages": [{"role": "user", "content": "Hello"}]}


@pytest.fixture(params=["whole", "streamed"])
def ask(request):
    def streamed():
        with client.messages.stream(**ASK) as stream:
            return stream.get_final_message()

    with anthropic.Anthropic(max_retries=0) as client:
        yield streamed if request.param == "streamed" else lambda: client.messages.create(**ASK)


def test_every_stop_reason(model, ask):
    for reason in get_args(anthropic.types.StopReason):
        model.script([text("So far").ending(reason), text("Never sent")])
        message = ask()
        assert (message.stop_reason, [block.text for block in message.content]) == (reason, ["So far"])
    model.script(text("").ending("refusal", category="bio"), text("a").ending("stop_sequence", stop_sequence="b"), [])
    refusal, stopped, empty = ask(), ask(), ask()
    assert (refusal.content, refusal.stop_details.category, stopped.stop_sequence) == ([], "bio", "b")
    assert (empty.content, empty.stop_reason) == ([], "end_turn")


def test_limits(model, ask):
    def error(reply):
        model.script(reply)
        with pytest.raises(anthropic.APIStatusError) as caught:
            ask()
        return caught.value.status_code, caught.value.response.headers.get("retry-after"), caught.value.body["error"]

    assert error(HttpError(429, "Slow", retry_after=7)) == (429, "7", {"type": "rate_limit_error", "message": "Slow"})
    status, wait, body = error(spend_limit(resets="2031-02-01"))
    assert (status, wait, body["details"]) == (429, None, {"error_code": "enforced_spend_limit_reached"})
    assert "2031-02-01" in body["message"]
    status, wait, body = error(spend_limit("user"))
    assert (status, wait, body["type"]) == (400, None, "invalid_request_error")
