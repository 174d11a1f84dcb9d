"""What the scripted model counts, and how long it takes, for figures that depend on either."""

import time

import anthropic

TOOL = {"name": "t", "input_schema": {"type": "object"}}


def ask(**more):
    with anthropic.Anthropic() as client:
        messages = [{"role": "user", "content": "x" * 400}]
        return client.messages.create(model="claude-sonnet-4-5", max_tokens=999, messages=messages, **more).usage


def test_tools_bring_the_services_own_prompt(model):
    assert ask(tools=[TOOL]).input_tokens == 100
    model.count_tokens = True
    plain = ask().input_tokens
    assert 100 <= plain < 120
    assert 350 < ask(tools=[TOOL]).input_tokens - plain < 380


def test_a_reply_takes_as_long_as_it_is(model):
    model.tokens_a_second, model.respond = 2000, lambda request: "word" * 400
    began = time.monotonic()
    ask()
    assert time.monotonic() - began >= 0.2
