"""`pack` with `batch`: each answer reaches its own row, and is paid for once, however the map is run again."""

import json
import random
import shutil
from pathlib import Path

import anthropic
import pytest
from core.test_batch import MODEL, files, left_running, sent

from agent_notebook import Agent, AgentError, LimitError
from agent_notebook._claude.direct.prices import price_of
from agent_notebook._rows.batch import service, watch
from agent_notebook.testing import HttpError, row_by_row, structured, text

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-2-packed-batch"
HALF_PRICE = price_of(MODEL, {"input_tokens": 100, "output_tokens": 50}).cost_usd / 2
pytestmark = pytest.mark.filterwarnings("ignore:Packing was not checked")
NUMBERS = [str(number) for number in range(600)]
shout = row_by_row(lambda request: request.prompt.upper())
is_odd = row_by_row(lambda request: structured({"odd": int(request.prompt) % 2 == 1}))


@pytest.fixture(autouse=True)
def shouting(model, monkeypatch):
    model.respond = shout
    monkeypatch.setattr(service, "APPEAR_SECONDS", 0)
    monkeypatch.setattr(watch, "_FIRST_PAUSE", 0.01)


def mapped(rows, agent=None, **options):
    options = {"batch": True, "pack": 4, "display": False, "model": MODEL} | options
    return (agent or Agent()).map(list(rows), "{value}", **options)


def answers(frame):
    return "".join(frame.answer.fillna("-"))


def asked(model):
    return ["".join(row.prompt for row in request.rows or [request]) for request in model.requests]


def test_packs_go_at_half_price_and_replay_apart_from_single_rows(model, capsys):
    agent = Agent(cache="auto")
    assert answers(mapped("abcdefghia", agent, display=True)) == "ABCDEFGHIA"
    assert "batch, half price" in capsys.readouterr().out
    assert (asked(model), files()) == (["abcd", "efgh", "i"], [])
    assert agent.cost_usd == pytest.approx(3 * HALF_PRICE)
    assert answers(mapped("ihb", cache="only", batch=False, pack=9)) == "IHB"
    assert answers(mapped("a", agent, pack=1)) == "A"
    assert sent(model) == [3, 1]


@pytest.mark.filterwarnings("ignore:Some of these answers")
@pytest.mark.parametrize("cache", ["off", "auto"])
@pytest.mark.parametrize(("first", "later"), [(4, 4), (4, 3), (4, 1), (1, 4)])
def test_a_changed_frame_or_size_collects_each_answer_once(model, cache, first, later):
    left_running(model, "abcdefgh", pack=first, cache=cache)
    model.batches.made[0].finish()
    agent = Agent(cache=cache)
    assert answers(mapped("gxcb", agent, pack=later)) == "GXCB"
    assert answers(mapped("hfeda", agent, pack=later, batch=False)) == "HFEDA"
    assert (sorted("".join(asked(model))), files()) == (list("abcdefghx"), [])
    assert agent.cost_usd == pytest.approx(len(model.requests) * HALF_PRICE)
    if cache == "auto":
        assert answers(mapped("abcdefgh", cache="only", pack=4)) == "ABCDEFGH"


def test_packed_answers_never_replace_or_replay_as_single_ones(model):
    model.script("alone")
    mapped("a", pack=1, batch=False, cache="auto")
    left_running(model, "abc", pack=4, cache="auto")
    model.batches.made[0].finish()
    with pytest.warns(UserWarning, match="earlier run's batch, which had --pack"):
        assert answers(mapped("abc", pack=1, cache="auto")) == "aloneBC"
    with pytest.raises(AgentError, match="no record for 2 rows"):
        mapped("abc", pack=1, cache="only")
    assert (answers(mapped("abc", cache="auto")), sent(model), files()) == ("ABC", [1], [])


def test_rows_left_out_or_invalid_go_singly_and_a_stop_between_costs_nothing(model, capsys):
    def respond(request):
        rows = [{"row": 1, "n": 1}, {"row": 2, "n": "two"}, {"row": 4, "n": 4}]
        return structured({"answers": rows} if request.rows else {"n": int(request.prompt)})

    def stop_at_second(step):
        if step == "retrieve" and len(model.batches.made) == 2:
            raise HttpError(401)

    model.respond, model.batches.intercept = respond, stop_at_second
    with pytest.raises(AgentError):
        mapped("1234", schema="n: int", cache="auto")
    model.batches.intercept = lambda step: None
    assert mapped("4321", schema="n: int", cache="auto", display=True).n.tolist() == [4, 3, 2, 1]
    assert "Asked again singly" in capsys.readouterr().out
    assert (asked(model), files()) == (["1234", "2", "3"], [])


@pytest.mark.parametrize("fault", ["refusal", "max_tokens", "400"])
def test_a_pack_is_split_until_one_row_fails_alone(model, fault):
    bad = HttpError(400) if fault == "400" else text("No").ending(fault)
    model.respond = lambda request: bad if "c" in asked(model)[-1] else shout(request)
    assert answers(mapped("abcdefgh")) == "AB-DEFGH"
    assert (asked(model), sent(model), files()) == (["abcd", "efgh", "ab", "cd", "c", "d"], [2, 2, 2], [])


def test_where_every_pack_fails_the_rows_soon_go_singly(model):
    model.respond = lambda request: text("No").ending("refusal") if request.rows else "Yes"
    assert set(mapped(NUMBERS[:160], pack=16).answer) == {"Yes"}
    assert sum(bool(request.rows) for request in model.requests) == 10 + 20 + 6


def test_packs_go_again_without_strict_where_that_is_refused(model):
    refusal = HttpError(400, "tools.0.strict: Extra inputs are not permitted")
    model.respond = lambda request: refusal if '"strict": true' in request.text else shout(request)
    assert answers(mapped("abcdefgh")) == "ABCDEFGH"
    assert asked(model) == ["abcd", "efgh"] * 2


def test_a_pack_that_is_too_large_for_a_batch_is_halved(model):
    model.batches.max_bytes, rows = 4000, [letter * 1000 for letter in "abcd"]
    assert answers(mapped(rows)) == "".join(rows).upper()
    assert [len(request.rows) for request in model.requests] == [2, 2]


def test_an_expired_pack_fails_its_rows_and_a_bad_row_fails_alone(model):
    model.batches.hold = True
    model.batches.intercept = lambda step: step == "created" and [(it := model.batches.made[0]).answer(1), it.expire()]
    frame = mapped("a bcdef")
    assert (answers(frame), files()) == ("A-BCD--", [])
    assert ("empty" in frame.agent_error[1], "expired" in frame.agent_error[6]) == (True, True)


def test_the_check_goes_first_in_a_small_batch(model, capsys):
    model.respond = is_odd
    frame = mapped(NUMBERS, schema="odd: bool", pack=25, display=True)
    assert frame.odd.tolist() == [False, True] * 300
    assert (sent(model), len(model.requests), files()) == ([102, 24], 126, [])
    assert "agree in 50 of 50 rows" in capsys.readouterr().out


@pytest.mark.parametrize("cache", ["off", "auto"])
def test_a_clear_difference_stops_before_the_bulk_and_again_for_nothing(model, cache):
    always = row_by_row(lambda request: structured({"odd": True}))
    model.respond = lambda request: (always if request.rows else is_odd)(request)
    for _ in range(2):
        with pytest.raises(AgentError, match="Packing changes the answers"):
            mapped(NUMBERS, schema="odd: bool", pack=25, cache=cache)
    assert sent(model) == [102]


@pytest.mark.parametrize(("pack", "batches"), [(25, [102, 24]), (50, [102, 1, 12])])
def test_a_check_that_was_left_running_is_collected(model, pack, batches):
    model.respond = is_odd
    left_running(model, NUMBERS, schema="odd: bool", pack=25, cache="auto")
    model.batches.made[0].finish()
    rows = random.Random(0).sample(NUMBERS, len(NUMBERS))
    assert mapped(rows, schema="odd: bool", pack=pack, cache="auto").odd.tolist() == [int(it) % 2 == 1 for it in rows]
    assert (sent(model), files()) == (batches, [])


def test_the_question_of_cost_counts_packs_and_comes_before_the_check(model):
    model.respond, projected = is_odd, {}
    for pack in (1, 25):
        with pytest.raises(LimitError, match="projected") as raised:
            mapped(NUMBERS, schema="odd: bool", pack=pack, confirm_usd=0.01)
        projected[pack] = float(str(raised.value).partition("$")[2].partition(" ")[0].rstrip("."))
    assert 102 / 600 < projected[25] / projected[1] < 0.35
    assert not sent(model)


def test_a_budget_takes_whole_packs_in_steps(model):
    model.count_tokens, agent = True, Agent()
    with pytest.raises(LimitError, match="budget") as raised:
        mapped([f"{number} {'word ' * 40}" for number in range(2000)], agent, pack=10, max_budget_usd=0.3)
    assert 0.2 < agent.cost_usd <= 0.3
    assert len(sent(model)) > 1
    assert {len(request.rows) for request in model.requests} == {10}
    assert raised.value.frame.answer.count() == 10 * len(model.requests)


def test_a_stored_batch_of_packs_is_collected(model):
    shutil.copytree(FIXTURE / "batches", ".agent_notebook/batches")
    with anthropic.Anthropic() as client:
        client.messages.batches.create(requests=json.loads((FIXTURE / "requests.json").read_text()))
    model.batches.made[0].id = json.loads(files()[0].read_text())["id"]
    assert answers(mapped("edcba", pack=3)) == "EDCBA"
    assert (sent(model), files()) == ([2], [])
