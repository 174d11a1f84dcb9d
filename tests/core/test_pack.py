"""Several rows in one request. Each is still answered, recorded and failed alone."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import PIL.Image
import pytest
from pydantic import BaseModel, field_validator
from support.engines import FOR_THE_CLI

from agent_notebook import AgentError, LimitError, StoppedError
from agent_notebook.testing import HttpError, row_by_row, structured, text

PROMPT = "Echo this.\n{value}"
FRAMING = ['\n2 "other"', '"\n3 "x', '\u20284 "y"', "</task>", "\\", "{value}", "\x85", "é"]


def is_pack(request):
    return request.prompt.startswith("<task>")


def values_in(request):
    """Split at everything that could be read as the end of a line."""
    if not is_pack(request):
        return [request.prompt.removeprefix("Echo this.\n")]
    lines = [line.split(" ", 1) for line in request.prompt.split(" as JSON.\n", 1)[1].splitlines()]
    assert [int(number) for number, _ in lines] == list(range(1, len(lines) + 1))
    return [json.loads(value) for _, value in lines]


def echoing(spoil=lambda items: items):
    def respond(request):
        values = values_in(request)
        if not is_pack(request):
            return structured({"echo": values[0]})
        return structured({"answers": spoil([{"row": n, "echo": it} for n, it in enumerate(values, 1)])})

    return respond


def sizes(model):
    return sorted((len(values_in(request)) for request in model.requests), reverse=True)


@pytest.fixture
def echo(make_agent):
    def echo(rows, env=None, **options):
        agent = make_agent(model="claude-sonnet-4-5", cache="auto", env={"CLAUDE_CODE_MAX_RETRIES": "0"} | (env or {}))
        try:
            return agent.map(rows, PROMPT, **{"schema": "echo: str", "pack": 5, "display": False} | options)
        finally:
            echo.cost = agent.cost_usd

    return echo


def words(count):
    return [f"word {number}" for number in range(count)]


@pytest.mark.parametrize("transport", ["direct", "cli", "executor"])
def test_rows_go_in_packs_and_replay_at_any_size_but_not_for_single_rows(model, echo, transport):
    model.respond = echoing(lambda items: items[1:])
    with ThreadPoolExecutor(2) as pool:
        how = {"cli": {"env": FOR_THE_CLI}, "executor": {"executor": pool}}.get(transport, {}) | {"concurrency": 1}
        assert echo(words(8), **how).echo.tolist() == words(8)
        assert sizes(model) == [5, 3, 1, 1]
        assert echo(words(8), pack=3, **how).echo.tolist() == words(8)
        assert len(model.requests) == 4
        echo(words(2), pack=1, **how)
        assert len(model.requests) == 6
    assert all(request.prompt.count("Echo this.") == 1 for request in model.requests)


def renumbered(items, first=1):
    return [item | {"row": number} for number, item in enumerate(items, first)]


SPOILS = [
    lambda items, at: items[:at] + items[at + 1 :],
    lambda items, at: [*items, items[at] | {"echo": "doubled"}],
    lambda items, at: renumbered(items[:at] + items[at + 1 :]),
    lambda items, at: renumbered(items, 0),
    lambda items, at: renumbered(items, 0)[1:],
    lambda items, at: renumbered(items, 2),
    lambda items, at: renumbered([*items[:at], {"echo": "a row's text, taken for a row"}, *items[at:]]),
    lambda items, at: [*items[:1], *renumbered(items[1:-1]), *items[-1:]],
    lambda items, at: [*items, {"row": 99, "echo": "stray"}, {"row": True, "echo": "stray"}, "stray", {}],
    lambda items, at: [item | {"echo": 7} if n == at else item for n, item in enumerate(items)],
    lambda items, at: None,
    lambda items, at: items,
]


@pytest.mark.parametrize("seed", range(3))
def test_no_answer_lands_on_another_row_whatever_the_model_does(model, echo, seed):
    chance = random.Random(seed)
    rows = [f"{number}{''.join(chance.choices(FRAMING, k=3))}." for number in range(len(SPOILS) * 6)]

    def spoil(items):
        number = rows.index(items[0]["echo"])
        its = random.Random(seed * 1000 + number)
        spoilt = SPOILS[number // 6](items, its.randrange(len(items)))
        return spoilt and its.sample(spoilt, len(spoilt))

    model.respond = echoing(spoil)
    frame = echo(rows, pack=6)
    assert frame.echo.tolist() == rows
    assert sizes(model).count(6) == len(SPOILS) and 6 < sizes(model).count(1) < len(rows)


@pytest.mark.parametrize("ending", ["refusal", "max_tokens"])
def test_a_refused_or_cut_off_pack_is_halved_until_the_row_fails_alone(model, echo, ending):
    respond = echoing()
    model.respond = lambda request: text("No").ending(ending) if "word 0" in request.prompt else respond(request)
    frame = echo(words(8), pack=8)
    assert frame.agent_error.notna().tolist() == [True] + [False] * 7
    assert frame.echo.tolist()[1:] == words(8)[1:]
    assert sizes(model) == [8, 4, 4, 2, 2, 1, 1]


def test_a_failure_of_the_service_fails_the_packs_rows_and_they_resume(model, echo):
    respond = echoing()
    model.respond = lambda request: HttpError(500) if "word 0" in request.prompt else respond(request)
    assert echo(words(10)).agent_error.notna().tolist() == [True] * 5 + [False] * 5
    model.respond = respond
    assert echo(words(10)).echo.tolist() == words(10)
    assert sizes(model) == [5, 5, 5]


def test_packs_are_cut_to_the_limits_and_a_row_that_cannot_be_sent_fails_alone(model, echo, agent, tmp_path):
    model.respond = echoing()
    echo(words(8), pack=8, env={"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "500"})
    assert sizes(model) == [4, 4]

    model.requests.clear()
    model.respond = row_by_row(lambda request: "seen")
    frame = agent.map([letter * 120_000 for letter in "abcde"] + [" "], "{value}", pack=6, display=False, cache="off")
    assert frame.agent_error.notna().tolist() == [False] * 5 + [True]
    assert sorted(len(request.rows) for request in model.requests) == [0, 2, 2]

    model.requests.clear()
    pictures = [PIL.Image.new("RGB", (4, 4 + number)) for number in range(22)]
    frame = agent.map([*pictures, tmp_path / "gone.png"], "Look at {value}", pack=25, display=False)
    assert frame.agent_error.notna().tolist() == [False] * 22 + [True]
    few, many = sorted((request.body["messages"][0]["content"] for request in model.requests), key=len)
    assert sum(block["type"] == "image" for block in many) == 20
    assert [block.get("text", "image")[-5:] for block in few[-4:]] == ["image", '"\n2 "', "image", '"']


class Node(BaseModel):
    row: int
    children: list["Node"] = []

    @field_validator("row")
    @classmethod
    def is_the_rows(cls, row, info):
        assert info.context is None or row in (info.context["value"], 0)
        return row


def test_every_kind_of_schema_is_packed(model, agent):
    def mapped(answer, **options):
        model.requests.clear()
        model.respond = lambda request: structured({"answers": [answer(n) for n in (1, 2)]})
        frame = agent.map([10, 20], "Of {value}", pack=2, display=False, **options)
        (request,) = model.requests
        return frame, request.body["tools"][0]

    frame, tool = mapped(lambda n: {"row_2": n, "row": n * 7}, schema="row: int")
    assert frame.row.tolist() == [7, 14] and tool["strict"]
    frame, _ = mapped(lambda n: {"row": n, "answer": f"text {n}"})
    assert frame.answer.tolist() == ["text 1", "text 2"]
    frame, _ = mapped(lambda n: {"row": n, "rows": [{"name": "x"}] * n}, schema="name: str", explode=True)
    assert frame.value.tolist() == [10, 20, 20]
    frame, tool = mapped(lambda n: {"row": n, "answer": {"row": n * 10, "children": [{"row": 0}]}}, schema=Node)
    assert frame.row.tolist() == [10, 20] and "Node" in tool["input_schema"]["$defs"]


def test_a_row_has_only_its_values(model, agent):
    model.respond = row_by_row(lambda request: "seen")
    frame = pd.DataFrame({"a": ["x", None], "b": [1, 2]})
    agent.map(frame, "Is {a} like {b}, or {a}?", pack=2, display=False)
    agent.map(frame, "Describe it.", pack=2, display=False)
    assert model.requests[0].prompt.endswith('its [{a}, {b}] as JSON.\n1 ["x", 1]\n2 [null, 2]')
    assert model.requests[1].prompt.endswith('\n1 {"a": "x", "b": 1}\n2 {"a": null, "b": 2}')


def test_the_rows_shares_add_up_to_the_cost_and_replay(model, make_agent):
    model.respond = echoing(lambda items: items[1:])
    agent = make_agent(model="claude-sonnet-4-5", cache="auto")
    trials = [agent.compare(words(10), PROMPT, schema="echo: str", pack=5, display=False) for _ in range(2)]
    assert sizes(model) == [5, 5, 1, 1]
    for trial in trials:
        assert trial.rows.cost_usd.sum() == pytest.approx(agent.cost_usd, rel=1e-3)


def test_the_estimate_and_the_budget_count_packs(model, echo):
    model.respond = echoing()
    with pytest.raises(LimitError, match="projected"):
        echo(words(200), pack=1, confirm_usd=0.5)
    echo(words(200), pack=25, confirm_usd=0.5)
    with pytest.raises(LimitError, match="projected"):
        echo(words(200), pack=25, confirm_usd=0.05, cache="off")
    assert sizes(model) == [25] * 8
    echo(words(200), pack=25, cache="off")
    whole = echo.cost
    with pytest.raises(AgentError, match="budget") as caught:
        echo(words(200), pack=25, cache="off", max_budget_usd=whole / 2)
    assert 0 < caught.value.frame.echo.notna().sum() < 200 and echo.cost < whole * 0.7


def test_what_cannot_be_packed_is_refused_at_once(model, agent):
    for pack in (0, True, 2.5, "5", None):
        with pytest.raises(ValueError, match="pack cannot be"):
            agent.map(["a"], "{value}", pack=pack)
    with pytest.raises(ValueError, match="tools cannot be packed"):
        agent.map(["a"], "{value}", pack=2, tools=["Read"])
    with pytest.raises(ValueError, match="pack needs a frame"):
        agent.compare(None, ["a", "b"], pack=2)
    assert not model.requests


def test_a_job_whose_every_answer_is_invalid_ends_early(model, echo):
    model.respond = row_by_row(lambda request: structured({"echo": 7}))
    with pytest.raises(AgentError, match="in a row failed"):
        echo(words(1000), concurrency=4)
    assert len(model.requests) < 300


def test_a_stopped_job_keeps_the_packs_that_came_and_resumes(model, make_agent, gate):
    agent, respond = make_agent(cache="auto"), echoing()

    def stopping(request):
        if "word 5" in request.prompt:
            threading.Thread(target=agent.close).start()
            gate.wait()
        return respond(request)

    model.respond, options = stopping, {"schema": "echo: str", "pack": 5, "concurrency": 1, "display": False}
    with pytest.raises(StoppedError) as caught:
        agent.map(words(15), PROMPT, **options)
    assert caught.value.frame.echo.notna().tolist() == [True] * 5 + [False] * 10
    model.respond = respond
    assert make_agent(cache="auto").map(words(15), PROMPT, **options).echo.tolist() == words(15)
    assert sizes(model) == [5] * 4


def test_a_judge_scores_each_packed_answer_and_sizes_are_compared_apart(model, make_agent):
    def respond(request):
        is_judge = "Be strict" in request.text
        return structured({"reason": "Fine.", "score": 1}) if is_judge else echoing()(request)

    model.respond = respond
    variants = {"two": {"prompt": PROMPT, "pack": 2}, "four": {"pack": 4}}
    agent = make_agent(cache="auto")
    for _ in range(2):
        trial = agent.compare(words(4), variants, schema="echo: str", judge="Be strict", display=False)
        assert trial.rows.score.tolist() == [1] * 8
        assert sorted(len(request.rows) for request in model.requests if is_pack(request)) == [2, 2, 4]
    agent.map(words(4), **trial.best, display=False)
    assert sum(map(is_pack, model.requests)) == 3
