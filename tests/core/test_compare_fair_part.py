"""Any part of a comparison is a fair sample of it."""

import os

import pandas as pd
import pytest
from support.contest import MOOD, PROMPTS, labeller, number_in, reviews

from agent_notebook import LimitError
from agent_notebook.testing import structured


@pytest.fixture
def agent(make_agent, model):
    model.respond = labeller
    os.environ["CLAUDE_CODE_MAX_RETRIES"] = "0"
    return make_agent(cache="auto")


@pytest.fixture
def stopped(agent, model):
    """A comparison whose budget lasts for that many requests."""
    each = agent.compare(reviews(1), "{text}", schema=MOOD, cache="off", display=False).summary.cost_usd[0]

    def run(frame, prompts, requests, **options):
        model.requests.clear()
        options = {"schema": MOOD, "truth": "label", "concurrency": 1} | options
        with pytest.raises(LimitError) as caught:
            agent.compare(frame, prompts, max_budget_usd=each * (requests - 0.5), **options)
        assert len(model.requests) == requests
        return caught.value.comparison

    return run


def test_a_third_of_a_sorted_frame_names_the_better_prompt(stopped, model):
    frame = reviews(198).assign(label=["angry"] * 66 + ["happy"] * 132)

    def respond(request):
        """The gloomy prompt is always right in the first third, where the careful one makes its only mistakes."""
        number = number_in(request)
        is_angry = "gloomy" in request.prompt or (number < 66 and number % 4)
        return [structured({"mood": "angry" if is_angry else "happy"})]

    model.respond = respond
    prompts = {"gloomy": "Be gloomy: {text}", "careful": "Label: {text}"}
    trial = stopped(frame, prompts, 132)
    asked = list(map(number_in, model.requests))
    assert asked[::2] == asked[1::2] and 15 < sum(number < 66 for number in asked[::2]) < 30
    assert trial.summary[["prompt", "n"]].values.tolist() == [["careful", 66], ["gloomy", 66]]
    assert "partial" in repr(trial)
    stopped(frame, prompts, 10, cache="off")
    assert list(map(number_in, model.requests)) == asked[:10]


def test_after_an_edit_every_figure_is_on_the_same_rows(stopped, agent, model):
    frame = reviews(130)
    agent.compare(frame, PROMPTS, schema=MOOD, truth="label", display=False)
    trial = stopped(frame, PROMPTS | {"careful": "Mind sarcasm! Label: {text}"}, 38)
    asked, summary = sorted(map(number_in, model.requests)), trial.summary.set_index("prompt")
    assert summary.n.tolist() == [38, 38] and "partial" in repr(trial)
    assert summary.cost_usd["short"] == pytest.approx(summary.cost_usd["careful"])
    assert summary.score["short"] == pytest.approx(sum(number % 5 > 0 for number in asked) / 38)
    assert trial.disagreements.index.tolist() == [number for number in asked if number % 5 == 0]


def test_rows_recorded_under_a_limit_count_only_when_their_turn_has_come(stopped, agent, capsys):
    frame = reviews(200)
    agent.compare(frame, PROMPTS, schema=MOOD, truth="label", limit=50, display=False)
    trial = stopped(frame, PROMPTS, 60)
    assert trial.rows.answer.notna().sum() == 2 * (50 + 30)
    assert 35 <= trial.summary.n[0] <= 47  # 30 new rows, and about a fifth of the 50
    shown = capsys.readouterr().out
    assert "120 rows that not every variant reached" in shown
    assert f"{80 - trial.summary.n[0]} rows answered out of turn" in shown


def test_copies_of_an_asked_row_do_not_swamp_the_rest(stopped):
    frame = pd.concat([reviews(1)] * 100 + [reviews(101)[1:]], ignore_index=True)
    trial = stopped(frame, PROMPTS, 42)
    assert trial.rows.answer.notna().sum() == 2 * (100 + 20)
    assert 30 <= trial.summary.n[0] <= 55  # half of a fair part is copies
    assert trial.summary.cost_usd.sum() == pytest.approx(trial.rows.cost_usd.sum())


def test_a_judge_that_is_stopped_has_scored_a_random_part(stopped, agent, model):
    frame = reviews(60)
    agent.compare(frame, "Label: {text}", schema=MOOD, display=False)
    model.respond = lambda it: [structured({"reason": "so", "score": float(number_in(it) < 30)})]
    summary = stopped(frame, "Label: {text}", 20, truth=None, judge="Is it right?").summary
    assert summary.n[0] == 20 and 0.25 < summary.score[0] < 0.75
