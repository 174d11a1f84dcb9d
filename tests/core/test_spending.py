"""The one spending policy, on every transport. What was spent is taken from the scripted service, not from the job."""

import _thread
import os
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import PIL.Image
import pytest
from support.canned import CannedEngine, run_map
from support.engines import FOR_THE_CLI, footer, using

from agent_notebook import Agent, AgentError, LimitError
from agent_notebook._claude.direct.prices import price_of
from agent_notebook._core.progress import Progress
from agent_notebook._core.transcript import Summary
from agent_notebook._output.render.map_view import map_facts
from agent_notebook._rows.attachments import Attachment
from agent_notebook._rows.batch import service, watch
from agent_notebook._rows.spending import Spending
from agent_notebook.testing import HttpError, text

TRANSPORTS = ["direct", "cli", "executor", "batch"]


@pytest.fixture(autouse=True)
def quick_batches(monkeypatch):
    monkeypatch.setattr(service, "APPEAR_SECONDS", 0)
    monkeypatch.setattr(watch, "_FIRST_PAUSE", 0.01)


@pytest.fixture(params=TRANSPORTS)
def transport(request, model):
    """The options that choose it."""
    os.environ.update(FOR_THE_CLI if request.param == "cli" else {})
    with ThreadPoolExecutor(8) as executor:
        yield {"executor": {"executor": executor}, "batch": {"batch": True}}.get(request.param, {})


def billing(model, tokens_for, rate=1.0):
    """The cost of each answer, as it is given. `tokens_for(request)` is an answer's length, or an error."""
    bill, model.count_tokens = [], True

    def respond(request):
        if isinstance(tokens := tokens_for(request), HttpError):
            return tokens
        written = min(tokens, request.body["max_tokens"] - 1)
        bill.append(rate * price_of(request.body["model"], request.usage | {"output_tokens": written + 1}).cost_usd)
        return text("word" * written).ending("max_tokens") if written < tokens else "word" * tokens

    model.respond = respond
    return bill


def mapped(rows, **options):
    return Agent().map(rows, "{value}", **{"display": False} | options)


def amounts(error):
    return [float(it.replace(",", "")) for it in re.findall(r"about \$([\d,]+\.\d+)", str(error.value))]


# The estimate and the question


def test_long_rows_are_estimated_before_anything_is_sent(model, transport):
    rows = [f"{n} " + "word " * 80_000 for n in range(60)]  # 100,000 tokens each, so $24
    with pytest.raises(LimitError, match=r"--model haiku.*nobody could be asked.*max_budget_usd=\d+") as raised:
        mapped(rows, concurrency=64, **transport)
    assert (model.requests, model.batches.made) == ([], [])
    chosen, cheapest = amounts(raised)
    assert chosen == pytest.approx(12 if transport.get("batch") else 24, rel=0.2)
    assert 0 < cheapest < chosen / 4
    assert set(raised.value.frame.agent_error) == {"not run"}


def test_images_are_estimated_by_their_size_from_a_few(model, monkeypatch):
    sent, pieces = [], Attachment.pieces
    monkeypatch.setattr(Attachment, "pieces", lambda it, edge: (sent.append(it), pieces(it, edge))[1])
    costs = []
    for side in (10, 1500):
        images = [PIL.Image.new("1", (side, side + n)) for n in range(30)]
        with pytest.raises(LimitError) as raised:
            mapped(images, confirm_usd=0.01)
        costs.append(amounts(raised)[0])
    assert costs[1] - costs[0] == pytest.approx(price_of("claude-opus-5-6", {"input_tokens": 90_000}).cost_usd, rel=0.1)
    assert (len(sent), model.requests) == (2 * 12, [])


def test_a_comparison_counts_every_variant_and_its_judge(model):
    frame, costs = pd.DataFrame({"text": [f"{n} " + "word " * 8000 for n in range(10)]}), []
    for options in ({}, {"repeats": 2}, {"judge": "1 if it suits {text}"}):
        with pytest.raises(LimitError) as raised:
            Agent().compare(frame, ["A {text}", "B {text}"], confirm_usd=0.1, display=False, **options)
        costs.append(amounts(raised)[0])
    assert costs[1:] == pytest.approx([2 * costs[0]] * 2, rel=0.1)
    assert not model.requests


def test_a_job_that_proves_costly_stops_and_is_allowed_by_what_the_error_says(model):
    model.respond = using({"input_tokens": 10, "output_tokens": 20_000})
    with pytest.raises(LimitError, match="So far it has spent") as raised:
        mapped(range(20), concurrency=1)
    assert len(model.requests) == 3
    allowed = int(re.search(r"max_budget_usd=(\d+)", str(raised.value))[1])
    assert (mapped(range(20), max_budget_usd=allowed).answer.count(), len(model.requests)) == (20, 20)
    assert mapped(range(20), confirm_usd=0.0001).answer.count() == 20  # a replay costs nothing


def test_no_cost_is_projected_from_a_sample_that_all_failed(model, capsys):
    model.respond = lambda request: HttpError(400, "No.")
    with pytest.raises(AgentError):
        mapped(range(100), limit=3, display=True)
    assert footer(capsys)[-1] == "est. $0.00"


def test_no_time_left_is_shown_while_the_question_waits():
    summary, progress = Summary(cost_usd=1.0), Progress(10, 10, {}, done=3, asked=3, to_ask=10)
    assert " left" in " ".join(map_facts(summary, progress))
    assert not re.search(r" left|rows/", " ".join(map_facts(summary, progress, is_waiting=True)))


# The budget


@pytest.mark.parametrize("short_rows", [1, 100])
def test_a_large_batch_with_short_first_answers_keeps_to_its_budget(model, short_rows):
    bill = billing(model, lambda request: 1 if int(request.prompt) < short_rows else 1000, rate=0.5)
    with pytest.raises(LimitError, match=r"budget of \$1\.00"):
        mapped(range(1501), batch=True, max_budget_usd=1)
    assert 0.9 <= sum(bill) <= 1
    assert len(model.batches.made) <= 6


@pytest.mark.parametrize(("rows", "most_batches"), [(200, 1), (1000, 4)])
def test_a_batch_that_its_budget_covers_goes_in_few_steps(model, rows, most_batches):
    agent = Agent()
    frame = agent.map(range(rows), "{value}", batch=True, max_budget_usd=1, display=False)
    assert (frame.answer.count(), agent.cost_usd) == (rows, pytest.approx(0.14 * rows / 200))
    assert len(model.batches.made) <= most_batches


def test_a_first_batch_cannot_pass_its_budget_however_long_the_answers(model):
    bill = billing(model, lambda request: 5000, rate=0.5)
    with pytest.raises(LimitError, match="budget"):
        mapped(range(200), batch=True, max_budget_usd=1)
    assert sum(bill) <= 1 + max(bill)


def test_an_answer_that_the_budget_cut_short_is_asked_for_again(model):
    bill = billing(model, lambda request: 3000 if request.prompt == "7" else 20, rate=0.5)
    assert mapped(range(200), batch=True, max_budget_usd=1).answer[7] == "word" * 3000
    assert (len(bill), len(model.batches.made)) == (201, 2)


def test_a_job_far_under_its_budget_keeps_its_concurrency(model):
    together = threading.Barrier(16, timeout=10)
    model.respond = lambda request: str(together.wait())
    assert mapped(range(32), concurrency=16, max_budget_usd=5).answer.count() == 32


def test_a_budget_counts_the_rows_in_flight(model):
    bill = billing(model, lambda request: 10)
    with pytest.raises(LimitError, match="budget"):
        mapped([f"{n} " + "word " * 20_000 for n in range(60)], concurrency=64, max_budget_usd=1)
    assert 1 <= sum(bill) <= 1 + max(bill)


def test_jobs_that_share_a_policy_share_its_budget(monkeypatch):
    shared = Spending(5, None)
    monkeypatch.setattr("agent_notebook._rows.job.Spending", lambda *limits: shared)
    engine = CannedEngine(str, cost_usd=1.0)
    assert run_map(engine, ["a", "b", "c"], concurrency=1).answer.count() == 3
    with pytest.raises(LimitError):
        run_map(engine, ["d", "e", "f"])
    assert len(engine.prompts) == 5


def test_spending_passes_a_budget_by_one_request_at_most(model, transport):
    """Over random sizes, failures, stops and resumes, with answers as long as docs/reference/map.md allows."""
    is_batch, is_cli = "batch" in transport, FOR_THE_CLI.keys() <= os.environ.keys()
    budgets_met = 0
    for seed in range(1 if is_cli else 4):
        chance = random.Random(seed)
        rows = [f"row{n}/{seed} " + "word " * int(chance.lognormvariate(6, 1.5)) for n in range(12 if is_cli else 40)]
        lengths = [chance.randint(1, 375 if is_batch else 1000) for _ in rows]
        stop_in = [0]

        def tokens_for(request, chance=chance, lengths=lengths, stop_in=stop_in):
            stop_in[0] -= 1
            if stop_in[0] == 0:
                _thread.interrupt_main()
            number = int(re.search(r"row(\d+)/", request.prompt)[1])
            return HttpError(400, "No.") if chance.random() < 0.1 else lengths[number]

        bill = billing(model, tokens_for, 0.5 if is_batch else 1)
        budgets = []
        for _ in range(4 if is_cli else 6):
            budgets.append(chance.uniform(0.01, 0.08 if is_batch or is_cli else 0.25))
            options = {"concurrency": chance.choice([2] if is_cli else [1, 4, 32]), "max_budget_usd": budgets[-1]}
            was_stopped = False
            try:
                stop_in[0] = chance.choice([0, 0, 1, 3])
                mapped(rows, **options, **transport)
            except LimitError:
                budgets_met += 1
            except KeyboardInterrupt:
                was_stopped = True
            except AgentError as error:
                assert "No row succeeded" in str(error)
            stop_in[0] = 0
            assert sum(bill) <= sum(budgets) + len(budgets) * max(bill, default=0), seed
            if not was_stopped:  # a stopped run's last requests may be billed late, so it is counted with the next
                bill.clear()
                budgets.clear()
    assert budgets_met


@pytest.mark.parametrize("batch", [False, True])
def test_a_row_that_would_take_the_whole_budget_fails_alone(model, batch):
    bill = billing(model, lambda request: 5, rate=0.5 if batch else 1)
    frame = mapped(["word " * 150_000, *map(str, range(30))], batch=batch, max_budget_usd=0.2)
    assert "alone would cost" in frame.agent_error[0]
    assert (frame.answer.count(), len(bill)) == (30, 30)


def test_a_row_that_is_too_long_to_send_is_not_estimated():
    assert mapped(["word " * 400_001, "a", "b"], confirm_usd=0.5).answer.count() == 2
