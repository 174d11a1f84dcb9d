"""`Agent.map(batch=True)`, with the real client against the scripted batch endpoints."""

import _thread
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anthropic
import pydantic
import pytest

from agent_notebook import Agent, AgentError, CredentialsError, LimitError, StoppedError
from agent_notebook._claude.direct.prices import price_of
from agent_notebook._rows.batch import sender, service, watch
from agent_notebook.testing import HttpError, structured

MODEL = "claude-sonnet-4-5"
FULL_PRICE = price_of(MODEL, {"input_tokens": 100, "output_tokens": 50}).cost_usd
FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-2-batch"


@pytest.fixture(autouse=True)
def shouting(model, monkeypatch):
    model.respond = lambda request: request.prompt.upper()
    monkeypatch.setattr(service, "APPEAR_SECONDS", 0)
    monkeypatch.setattr(watch, "_FIRST_PAUSE", 0.01)


def mapped(rows, agent=None, **options):
    options = {"batch": True, "display": False, "model": MODEL} | options
    return (agent or Agent()).map(list(rows), "{value}", **options)


def answers(frame):
    return "".join(frame.answer.fillna("-"))


def sent(model):
    return [len(batch.requests) for batch in model.batches.made]


def files():
    return sorted(Path(".agent_notebook/batches").glob("*.json"))


def once_at(model, step, action):
    def intercept(now):
        if now == step:
            model.batches.intercept = lambda step: None
            action()

    model.batches.intercept = intercept


def raising(error):
    def action():
        raise error

    return action


def left_running(model, rows, **options):
    model.batches.hold = True
    once_at(model, "retrieve", _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt) as raised:
        mapped(rows, **options)
    model.batches.hold = False
    return raised.value


class Even(pydantic.BaseModel):
    n: int

    @pydantic.field_validator("n")
    @classmethod
    def is_even(cls, n):
        assert n % 2 == 0, "it is odd"
        return n


def test_answers_reach_their_rows_at_half_price_and_replay_without_a_batch(model, capsys):
    agent = Agent(cache="auto")
    assert answers(mapped("abcdeab", agent, display=True)) == "ABCDEAB"
    assert "batch, half price" in capsys.readouterr().out
    assert agent.cost_usd == pytest.approx(5 * FULL_PRICE / 2)
    assert answers(mapped("eda", cache="only", batch=False)) == "EDA"
    assert answers(mapped("xa", agent)) == "XA"
    assert (sent(model), files()) == ([5, 1], [])
    row = json.loads(min(Path(".agent_notebook/rows").iterdir()).read_text().splitlines()[0])
    assert (row["cost_usd"], row["seconds"], row["model"]) == (pytest.approx(FULL_PRICE / 2), None, MODEL)


@pytest.mark.parametrize("limit", ["count", "bytes", "the server's bytes"])
def test_it_is_split_to_fit(model, monkeypatch, limit):
    rows, creations = [letter * 2000 for letter in "aébçd"], []
    model.batches.intercept = creations.append
    if limit == "count":
        monkeypatch.setattr(sender, "MOST_REQUESTS", 2)
        model.batches.max_requests = 2
    else:
        model.batches.max_bytes = 7500
    if limit == "bytes":
        monkeypatch.setattr(sender, "MOST_BYTES", 7500)
    assert answers(mapped(rows)) == "".join(rows).upper()
    assert (len(sent(model)), sum(sent(model)), files()) == (3, 5, [])
    assert (creations.count("create") == 3) == (limit != "the server's bytes")


def test_rows_that_cannot_be_sent_fail_alone(model):
    model.batches.max_bytes = 3000
    frame = mapped(["a", " ", "x" * 4000, "b"])
    assert answers(frame) == "A--B"
    assert "empty" in frame.agent_error[1]
    assert "too large" in frame.agent_error[2]


@pytest.mark.parametrize("cache", ["off", "auto", "refresh"])
def test_an_interrupt_leaves_it_running_and_a_changed_frame_pays_only_for_new_rows(model, cache):
    interrupt = left_running(model, "abcd", cache=cache)
    [batch] = model.batches.made
    assert f"goes on with batch {batch.id}" in str(interrupt)
    assert list(interrupt.frame.agent_error) == ["not run"] * 4
    assert not batch.cancelled_at
    once_at(model, "retrieve", batch.finish)
    assert answers(mapped("cxa", cache=cache)) == "CXA"
    assert answers(mapped("db", cache=cache)) == "DB"
    assert (sent(model), files()) == ([4, 1], [])


def test_a_map_without_batch_collects_too(model):
    left_running(model, "ab")
    model.batches.made[0].finish()
    assert answers(mapped("bxa", batch=False)) == "BXA"
    assert (sent(model), len(model.requests), files()) == ([2], 3, [])


def test_a_refresh_that_was_left_running_wins_over_older_records(model):
    mapped("ab", cache="auto")
    left_running(model, "ab", cache="refresh")
    model.respond = lambda request: "n"
    model.batches.made[1].finish()
    assert answers(mapped("ab", cache="only")) == "AB"
    assert answers(mapped("ab", cache="auto")) == answers(mapped("ab", cache="only")) == "nn"


def test_errored_and_expired_rows_fail_and_are_sent_again(model):
    model.batches.hold = True
    model.script("A", HttpError(400, "Something is off"))
    once_at(model, "retrieve", lambda: (model.batches.made[0].answer(2), model.batches.made[0].expire()))
    frame = mapped("abc", cache="auto")
    assert answers(frame) == "A--"
    assert "Something is off" in frame.agent_error[1]
    assert "expired" in frame.agent_error[2]
    model.batches.hold = False
    assert answers(mapped("abc", cache="auto")) == "ABC"
    assert sent(model) == [3, 2]


def test_an_unknown_model_fails_the_job_and_leaves_nothing_behind(model):
    model.script(HttpError(404), HttpError(404))
    with pytest.raises(AgentError, match="does not offer the model"):
        mapped("ab")
    assert answers(mapped("ab")) == "AB"


def test_invalid_answers_go_back_in_further_batches(model):
    def respond(request):
        row, is_corrected = request.prompt[0], "it is odd" in request.text
        if row == "p" and "You must answer" not in request.text:
            return "Prose."
        return structured({"n": 1 if row == "x" or (row == "m" and not is_corrected) else 2})

    model.respond, agent = respond, Agent()
    frame = mapped("gmpx", agent, schema=Even)
    assert frame.n.fillna(0).tolist() == [2, 2, 2, 0]
    assert "it is odd" in frame.agent_error[3]
    assert (sent(model), files()) == ([4, 3, 1], [])
    assert agent.cost_usd == pytest.approx(8 * FULL_PRICE / 2)


@pytest.mark.parametrize("cache", ["off", "auto"])
def test_a_correction_that_was_left_running_is_not_paid_for_again(model, cache):
    model.script(structured({"n": 2}), structured({"n": 3}), structured({"n": 4}))

    def hold_the_second():
        model.batches.hold = True
        once_at(model, "created", lambda: once_at(model, "retrieve", _thread.interrupt_main))

    once_at(model, "results", hold_the_second)
    with pytest.raises(KeyboardInterrupt):
        mapped("ab", schema=Even, cache=cache)
    model.batches.made[1].finish()
    assert mapped("ab", schema=Even, cache=cache).n.tolist() == [2, 4]
    assert (sent(model), files()) == ([2, 1], [])


def test_a_batch_cancelled_elsewhere_keeps_its_answers(model):
    model.batches.hold = True
    once_at(model, "retrieve", lambda: (model.batches.made[0].answer(1), model.batches.made[0].cancel()))
    with pytest.raises(StoppedError, match="cancelled, with 1 row done") as raised:
        mapped("abc")
    assert raised.value.frame.agent_error.fillna("").tolist() == ["", "not run", "not run"]
    model.batches.hold = False
    assert answers(mapped("abc")) == "ABC"
    assert sent(model) == [3, 2]


@pytest.mark.parametrize("fault", [ConnectionAbortedError(), HttpError(500), HttpError(408)], ids=repr)
def test_a_batch_whose_confirmation_is_lost_is_found_and_not_mistaken(model, fault):
    def somebody_elses_then_fail():
        params = {"model": MODEL, "max_tokens": 9, "messages": [{"role": "user", "content": "other"}]}
        with anthropic.Anthropic() as client:
            client.messages.batches.create(requests=[{"custom_id": name, "params": params} for name in "xy"])
        raise fault

    once_at(model, "created", somebody_elses_then_fail)
    assert answers(mapped("ab")) == "AB"
    assert sent(model) == [2, 2]


@pytest.mark.parametrize("fault", [ConnectionAbortedError(), HttpError(529), HttpError(429), HttpError(401)], ids=repr)
def test_a_batch_that_was_not_made_fails_the_job_and_can_be_sent_again(model, fault):
    once_at(model, "create", raising(fault))
    with pytest.raises(AgentError) as raised:
        mapped("ab")
    assert "goes on" not in str(raised.value)
    assert (sent(model), files()) == ([], [])
    assert answers(mapped("ab")) == "AB"


def test_an_interrupt_while_sending_does_not_send_twice(model, gate, monkeypatch):
    once_at(model, "create", lambda: (_thread.interrupt_main(), gate.wait(40)))
    with pytest.raises(KeyboardInterrupt, match="Run this again to collect"):
        mapped("ab")
    identify = service.BatchService.identify

    async def look_then_let_it_through(service, file):
        found = await identify(service, file)
        gate.set()
        return found

    monkeypatch.setattr(service.BatchService, "identify", look_then_let_it_through)
    assert answers(mapped("ab")) == "AB"
    assert (sent(model), files()) == ([2], [])


def test_waiting_outlasts_an_outage_but_not_for_ever(model, monkeypatch):
    faults = [HttpError(503, retry_after=0.001)] * 4

    def intercept(step):
        if step == "retrieve" and faults:
            raise faults.pop()

    model.batches.intercept = intercept
    assert answers(mapped("ab")) == "AB"
    faults += [HttpError(503, retry_after=0.001)] * 3
    monkeypatch.setattr(watch, "MOST_FAILURES", 1)
    with pytest.raises(AgentError, match="goes on with batch"):
        mapped("cd")
    assert answers(mapped("cd")) == "CD"
    assert sent(model) == [2, 2]


def test_results_that_are_cut_short_are_fetched_again(model):
    left_running(model, "abc")
    [batch] = model.batches.made
    batch.finish()
    batch.results = iter([batch.results()[:-20], batch.results()]).__next__
    assert answers(mapped("abc")) == "ABC"


def test_what_cannot_be_collected_is_never_sent_again_in_silence(model, monkeypatch, capsys):
    left_running(model, "ab")
    [file], batch = files(), model.batches.made.pop()
    with pytest.raises(CredentialsError, match=f"does not know batch {batch.id}"):
        mapped("ab")
    with pytest.raises(AgentError, match="Some of its rows are in a batch"):
        mapped("ab", batch=False, env={"ANTHROPIC_CUSTOM_HEADERS": "a: b"})
    whole = file.read_text()
    file.write_text(whole[:-9])
    with pytest.raises(AgentError, match="cannot be read"):
        mapped("ab")
    assert (sent(model), model.requests) == ([], [])
    file.write_text(whole)
    model.batches.made.append(batch)
    batch.archive()
    assert answers(mapped("ab", display=True)) == "AB"
    assert "no longer kept" in capsys.readouterr().out


def test_a_budget_is_kept_by_sending_in_instalments(model):
    rows, budget, agent = [f"r{n}" for n in range(40)], 10 * FULL_PRICE, Agent(cache="auto")
    with pytest.raises(LimitError, match="budget") as raised:
        mapped(rows, agent, max_budget_usd=budget)
    assert 0.9 * budget <= agent.cost_usd <= budget
    assert raised.value.frame.answer.count() == sum(sent(model))
    assert mapped(rows, agent, max_budget_usd=100).answer.count() == sum(sent(model)) == 40


def test_limits_on_cost_do_not_lapse_in_silence(model, capsys):
    with pytest.raises(LimitError, match="price of home-made is not known"):
        mapped("ab", model="home-made", max_budget_usd=1)
    assert not sent(model)
    mapped("ab", model="home-made", display=True)
    assert "cost was not checked" in capsys.readouterr().out
    with pytest.raises(LimitError, match="nobody could be asked"):
        mapped("cd", confirm_usd=0.0001)


def test_where_batches_cannot_be_used_nothing_is_spent(model):
    with ThreadPoolExecutor() as executor, pytest.raises(ValueError, match="no use for an executor"):
        mapped("a", executor=executor)
    with pytest.raises(ValueError, match="cannot use tools"):
        mapped("a", tools=["Read"])
    with pytest.raises(ValueError, match="True or False"):
        mapped("a", batch=100)
    with pytest.raises(ValueError, match="could not be found again"):
        mapped("a", inputs={"lock": threading.Lock()})
    with pytest.raises(AgentError, match="needs the CLI for Amazon Bedrock"):
        mapped("a", env={"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": model.url})
    with pytest.raises(AgentError, match="Set ANTHROPIC_API_KEY"):
        mapped("a", env={"ANTHROPIC_API_KEY": ""})
    Path("taken").touch()
    with pytest.raises(AgentError, match="cannot be kept"):
        mapped("a", cache_dir="taken")
    once_at(model, "list", raising(HttpError(404)))
    with pytest.raises(AgentError, match="does not offer Message Batches"):
        mapped("a")
    assert (sent(model), model.requests, files()) == ([], [], [])


def test_a_stored_batch_is_collected(model):
    shutil.copytree(FIXTURE / "batches", ".agent_notebook/batches")
    with anthropic.Anthropic() as client:
        client.messages.batches.create(requests=json.loads((FIXTURE / "requests.json").read_text()))
    model.batches.made[0].id = json.loads(files()[0].read_text())["id"]
    assert answers(mapped("ba")) == "BA"
    assert (sent(model), files()) == ([2], [])
