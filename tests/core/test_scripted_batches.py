"""The scripted model's batch endpoints, as the real client sees them."""

import anthropic
import pytest

from agent_notebook.testing import HttpError


@pytest.fixture
def batches(model):
    model.respond = lambda request: request.prompt.upper()
    with anthropic.Anthropic(base_url=model.url, api_key="dummy", max_retries=0) as client:
        yield client.messages.batches


def asking(name, words="hello", **params):
    messages = [{"role": "user", "content": words}]
    return {"custom_id": name, "params": {"model": "m", "max_tokens": 9, "messages": messages, **params}}


def endings(batches, batch):
    return {line.custom_id: line.result.type for line in batches.results(batch.id)}


def test_results_come_out_of_order(batches):
    names = list("abcdefgh")
    batch = batches.create(requests=[asking(name, name) for name in names])
    assert (batch.processing_status, batch.results_url) == ("in_progress", None)
    answers = {line.custom_id: line.result.message.content[0].text for line in batches.results(batch.id)}
    assert answers == {name: name.upper() for name in names}
    assert list(answers) != names


def test_a_bad_request_errors_alone(batches, model):
    model.script(HttpError(529))
    requests = [asking("busy"), asking("blank", " "), asking("streamed", stream=True), asking("good")]
    batch = batches.create(requests=requests)
    errors = {r.custom_id: r.result.error.error.type for r in batches.results(batch.id) if r.result.type == "errored"}
    assert errors == {"busy": "overloaded_error", **dict.fromkeys(["blank", "streamed"], "invalid_request_error")}
    assert len(model.refused) == 2
    model.refused.clear()


@pytest.mark.parametrize("names", [[], ["a", "a"], ["a.b"], [""], ["x" * 65], ["a\n"], list("abcd")])
def test_a_bad_envelope_makes_no_batch(batches, model, names):
    model.batches.max_requests = 3
    with pytest.raises(anthropic.BadRequestError):
        batches.create(requests=[asking(name) for name in names])
    assert not model.batches.made


def test_too_many_bytes(batches, model):
    model.batches.max_bytes = 1000
    with pytest.raises(anthropic.APIStatusError) as raised:
        batches.create(requests=[asking("a", "x" * 1000)])
    assert raised.value.status_code == 413


@pytest.mark.parametrize("rest", ["canceled", "expired"])
def test_a_held_batch_shows_nothing_until_it_ends(batches, model, rest):
    model.batches.hold = True
    batch = batches.create(requests=[asking("a"), asking("b")])
    model.batches.made[0].answer(1)
    counts = batches.retrieve(batch.id).request_counts
    assert (counts.processing, counts.succeeded) == (2, 0)
    with pytest.raises(anthropic.AnthropicError, match="results_url"):
        batches.results(batch.id)
    if rest == "canceled":
        assert batches.cancel(batch.id).processing_status == "canceling"
    else:
        model.batches.made[0].expire()
    assert endings(batches, batch) == {"a": "succeeded", "b": rest}
    model.batches.made[0].archive()
    with pytest.raises(anthropic.NotFoundError):
        endings(batches, batch)


def test_the_list_is_paged_newest_first(batches):
    made = [batches.create(requests=[asking("a")]).id for _ in range(5)]
    assert [batch.id for batch in batches.list(limit=2)] == made[::-1]
    assert [batch.id for batch in batches.list(before_id=made[2])] == [made[4], made[3]]
    with pytest.raises(anthropic.NotFoundError):
        batches.retrieve("msgbatch_unknown")
