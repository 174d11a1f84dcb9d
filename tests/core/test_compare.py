"""Comparisons through the real client: what is asked, what is recorded, and what comes back."""

import itertools
import os
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic
import pytest
from support.contest import MOOD, PROMPTS, labeller, number_in, reviews, truth

from agent_notebook import AgentError, Comparison, LimitError, ReplayError
from agent_notebook.testing import HttpError, structured, text

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-2-compare"


@pytest.fixture
def agent(make_agent, model):
    model.respond = labeller
    os.environ["CLAUDE_CODE_MAX_RETRIES"] = "0"
    return make_agent(cache="auto")


@pytest.fixture
def compare(agent, model):
    def run(frame=None, prompts=PROMPTS, **options):
        model.requests.clear()
        scoring = {} if options.keys() & {"score", "judge"} else {"truth": "label"}
        return agent.compare(reviews() if frame is None else frame, prompts, **{"schema": MOOD} | scoring | options)

    return run


def test_the_summary_is_what_a_count_gives(compare, agent, model, capsys):
    trial = compare(reviews(100), models=["haiku", "sonnet"])
    summary = trial.summary
    assert isinstance(trial, Comparison)
    assert list(summary) == [
        *("prompt", "model", "n", "score", "low", "high", "failed", "cost_usd", "seconds", "consistency"),
        *("diff", "diff_low", "diff_high", "p", "baseline", "recall_happy", "recall_angry"),
    ]
    assert summary[["prompt", "model", "n", "score"]].values.tolist() == [
        ["careful", "haiku", 100, 0.9],
        ["careful", "sonnet", 100, 0.9],
        ["short", "haiku", 100, 0.8],
        ["short", "sonnet", 100, 0.8],
    ]
    assert summary.loc[0, ["low", "high"]].tolist() == pytest.approx([0.8256, 0.9481], abs=1e-3)
    assert summary.p[2] == pytest.approx(6 * 2 * 0.5**10)  # ten losses and no wins, among six pairs
    assert summary.cost_usd.sum() == pytest.approx(agent.cost_usd) == pytest.approx(trial.rows.cost_usd.sum())
    assert set(Counter(request.body["model"] for request in model.requests).values()) == {200}
    rows = trial.rows
    assert len(rows) == 400 and (rows.score == (rows.answer == rows.truth)).all()
    assert trial.disagreements.index.tolist() == list(range(0, 100, 5))
    assert trial.disagreements.loc[5].tolist() == ["review 5", "angry", "happy", "happy", "angry", "angry"]
    assert "careful on haiku and careful on sonnet are level on 100 rows." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        (30, "careful leads by 10 points, but 30 rows cannot tell them apart; about 110 could."),
        (100, "careful leads by 10 points; 100 rows are enough to tell (p = 0.002)."),
    ],
)
def test_the_verdict_says_what_the_rows_support(compare, rows, verdict):
    assert repr(compare(reviews(rows))) == f"<Comparison: {verdict}>"


def test_copies_count_in_the_score_but_add_no_certainty(compare, model, capsys):
    once = compare(reviews(10), display=False).summary
    copied = compare(pd.concat([reviews(10)] * 10))
    assert not model.requests and copied.summary.n.tolist() == [100, 100]
    figures = ["score", "low", "high", "diff", "diff_low", "diff_high", "p"]
    pd.testing.assert_frame_equal(copied.summary[figures], once[figures])
    said = capsys.readouterr().out
    assert "100 rows cannot tell them apart" in said and "10 distinct" in said


def test_a_model_named_twice_is_one_variant(compare):
    trial = compare(prompts="Label: {text}", sample=2, models=["haiku, Haiku", "sonnet", " HAIKU "])
    assert sorted(trial.summary.model) == ["haiku", "sonnet"]


def test_only_what_is_new_is_asked_for(compare, model):
    first = compare(sample=10, models=["haiku"])
    again = compare(sample=10, models=["haiku"])
    assert not model.requests
    pd.testing.assert_frame_equal(again.summary, first.summary)  # cost and time too
    edited = PROMPTS | {"short": "Label it: {text}"}
    for prompts, options, new in [
        (edited, {"sample": 10, "models": ["haiku"]}, 10),
        (edited, {"sample": 12, "models": ["haiku"]}, 4),
        (edited, {"sample": 12, "models": ["haiku", "sonnet"]}, 24),
        (edited, {"sample": 12, "models": ["haiku"], "repeats": 2}, 24),
        (edited, {"sample": 12, "models": ["haiku"], "repeats": 2, "cache": "only"}, 0),
    ]:
        compare(prompts=prompts, **options)
        assert len(model.requests) == new
    with pytest.raises(ReplayError, match="no record for 24 requests"):
        compare(prompts=edited, sample=12, models=["haiku"], repeats=3, cache="only")


def test_repeats_are_separate_requests_and_replay_separately(compare, model):
    turns = {number: itertools.count() for number in range(20)}
    model.respond = lambda it: [structured({"mood": truth((n := number_in(it)) + (n < 8 and next(turns[n])))})]
    for asked in (40, 0):
        summary = compare(prompts="{text}", repeats=2).summary
        assert (len(model.requests), summary.n[0], summary.consistency[0], summary.score[0]) == (asked, 20, 0.6, 0.8)


@pytest.mark.parametrize("cache", ["auto", "refresh", "off"])
@pytest.mark.parametrize("prompts", [PROMPTS, {"careful": "Mind sarcasm.", "short": "Label."}], ids=["named", "whole"])
def test_a_map_of_the_best_pays_only_for_new_rows_and_never_sees_the_truth(compare, agent, model, cache, prompts):
    frame = reviews(30).rename(columns={"label": "mood"})
    trial = compare(frame, prompts, truth="mood", sample=20, models=["haiku"], cache=cache, system_prompt="Be brief.")
    labelled = agent.map(frame, **trial.best)
    assert len(model.requests) == 40 + 10
    assert not any(word in request.prompt for request in model.requests for word in ("mood", "happy", "angry"))
    assert list(labelled) == ["text", "mood_truth", "mood", "agent_error"]
    assert (labelled.mood == labelled.mood_truth).mean() == 0.9
    assert list(agent.map(frame[["text"]], **trial.best)) == ["text", "mood", "agent_error"]
    assert len(model.requests) == (60 if cache == "off" else 50)


def test_a_stopped_comparison_is_paired_and_resumes(compare, agent, model):
    row_cost = compare(reviews(1), cache="off").summary.cost_usd.max()
    with pytest.raises(LimitError, match="budget") as caught:
        compare(max_budget_usd=row_cost * 6.5, concurrency=1)
    assert list(Counter(map(number_in, model.requests)).values()) == [2, 2, 2, 1]
    stopped = caught.value.comparison
    assert stopped.summary.n.tolist() == [3, 3]
    assert (stopped.rows.error == "not run").sum() == 33
    assert compare().summary.n.tolist() == [20, 20] and len(model.requests) == 33


def test_a_failure_of_the_service_is_counted_apart_and_asked_again(compare, model, capsys):
    model.respond = lambda it: HttpError(500) if it.prompt == "Label: review 5" else labeller(it)
    summary = compare().summary
    assert summary[["n", "failed"]].values.tolist() == [[19, 0], [19, 1]]
    assert summary.score.tolist() == pytest.approx([17 / 19, 16 / 19])
    assert "1 row on which a request failed left out for all variants" in capsys.readouterr().out
    model.respond = labeller
    assert compare().summary.n.tolist() == [20, 20] and len(model.requests) == 1


def test_a_variant_that_always_fails_stops_the_job(compare, model):
    model.respond = lambda it: labeller(it) if "sarcasm" in it.prompt else HttpError(413, "Too large")
    with pytest.raises(AgentError, match=r"Every request for short has failed.*413"):
        compare(reviews(200))
    assert len({it.prompt for it in model.requests}) < 60  # a refused one is sent again without `strict`


@pytest.mark.parametrize("reply", [[structured({"mood": "sad"})], [text("I would say happy.")]], ids=["enum", "prose"])
def test_an_invalid_answer_scores_0_and_a_rerun_gives_it_no_second_chance(compare, agent, model, reply):
    model.respond = lambda it: reply if it.prompt == "Label: review 1" else labeller(it)
    first = compare()
    assert first.summary[["n", "score", "failed"]].values.tolist() == [[20, 0.9, 0], [20, 0.75, 0]]
    model.respond = labeller
    agent.map(reviews(), PROMPTS["short"], schema=MOOD)
    again = compare()
    assert not model.requests
    pd.testing.assert_frame_equal(again.rows, first.rows)
    assert compare(cache="refresh").summary.score[1] == compare().summary.score[1] == 0.8


def test_a_mended_validator_takes_back_what_it_refused(compare):
    refused = {"angry"}

    class Mood(pydantic.BaseModel):
        mood: str

        @pydantic.field_validator("mood")
        @classmethod
        def known(cls, mood):
            assert mood not in refused
            return mood

    assert compare(reviews(4), "{text}", schema=Mood).summary.score[0] == 0.25
    refused.clear()
    assert compare(reviews(4), "{text}", schema=Mood).summary.score[0] == 0.75


@pytest.mark.parametrize(
    ("schema", "column", "answers"),
    [
        (None, [" Happy", "SAD.", "1", "x"], ["happy.", "sad\n", "1.", "y"]),
        ("a: happy|angry", ["HAPPY ", "Angry.", "happy", "angry"], ["happy", "angry", "happy", "happy"]),
        ("a: bool", [1, 0, "True", "no"], [True, False, True, True]),
        ("a: int", [1.0, "2", 3, 4], [1, 2, 3, 5]),
        ("a: float", [0.1 + 0.2, 2, "3.50", 4], [0.3, 2.0, 3.5, 4.01]),
        ("a: date", pd.to_datetime(["2024-01-02"] * 4), [*["2024-01-02"] * 3, "2024-02-01"]),
        ("a: list[str]", [["A", "b"], "['a']", [], ["a"]], [["a", "B"], ["a"], [], ["a", "b"]]),
    ],
)
def test_truth_matches_by_type(compare, model, schema, column, answers):
    model.respond = lambda it: [structured({"a": answers[number_in(it)]}) if schema else text(answers[number_in(it)])]
    assert compare(reviews(4).assign(label=column), "{text}", schema=schema).rows.score.tolist() == [1, 1, 1, 0]


def test_a_single_precision_truth_matches_as_it_prints(compare, model):
    model.respond = lambda request: [structured({"share": 0.3})]
    frame = reviews(3).assign(label=pd.array([0.3, 0.300001, None], "Float32"))
    for each in (frame, frame.astype({"label": "float32"}), pl.from_pandas(frame), pa.table(frame)):
        assert compare(each, "{text}", schema="share: float").rows.score.tolist()[:2] == [1, 0]


def test_it_says_when_no_answer_is_worded_as_the_truth_is(compare, model):
    model.respond = lambda request: "Negative."
    with pytest.warns(UserWarning, match=r"Every score is 0.*'Negative\.', and its truth is 1"):
        compare(reviews(3).assign(label=[None, 1, 0]).convert_dtypes(), schema=None, display=False)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_rows_with_no_truth_are_left_out_of_the_score(compare, library):
    frame = library({"text": [f"review {n}" for n in (0, 1, 1, 2, 3)], "label": ["happy", "angry", "happy", None, " "]})
    trial = compare(frame)
    assert trial.summary[["n", "score"]].values.tolist() == [[3, pytest.approx(1 / 3)]] * 2
    assert trial.rows.score.isna().sum() == 4
    assert trial.disagreements.index.tolist() == [0, 2]


def test_each_field_can_have_a_truth(compare, model):
    model.respond = lambda it: [structured({"mood": "happy", "stars": number_in(it), "why": it.prompt})]
    frame = reviews(4).assign(n=[0, 1, 5, 3])
    for given in ({"mood": "label", "stars": "n"}, ["mood=label", "Stars = N"], "mood=label,stars=n"):
        assert compare(frame, "{text}", schema=f"{MOOD}, stars: int, why: str", truth=given).summary.score[0] == 0.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"frame": reviews(4).assign(label=[0, 1, 0, 1])},
            r"has 0, 1, which could never match: mood is happy \| angry",
        ),
        ({"frame": reviews(4).assign(label=None)}, "is empty"),
        ({"frame": reviews(0)}, "no rows"),
        ({"frame": reviews()[["label"]], "prompts": "Label."}, "no column but the truth"),
        ({"truth": "lable"}, "Did you mean 'label'"),
        ({"schema": f"{MOOD}, why: str"}, "--truth mood=label"),
        ({"prompts": "{text} is {label}"}, "which is the truth"),
        ({"prompts": "{txet}"}, r"Did you mean \{text\}"),
        ({"inputs": {"examples": reviews().head(3)}}, "truth column 'label' for 3 rows"),
        ({"inputs": {"all:all": reviews().label}}, "truth column 'label' for 20 rows"),
        ({"tools": ["python"], "namespace": {}}, "could read the truth"),
        ({"prompts": ["{text}", "{text}"]}, "--repeats 2"),
        ({"prompts": {}}, "prompts takes"),
        ({"models": []}, "models takes"),
        ({"repeats": 0}, "repeats cannot be 0"),
        ({"truth": "label", "judge": "Is it right?"}, "one score"),
        ({"score": lambda answer: 1}, "two arguments"),
        ({"judge": " "}, "rubric"),
        ({"batch": True}, "run the leader as a batch"),
    ],
)
def test_mistakes_are_refused_before_anything_is_spent(compare, model, options, message):
    with pytest.raises(ValueError, match=message):
        compare(**options)
    assert not model.requests


def test_examples_from_other_rows_may_be_attached(compare, model):
    compare(reviews(2), inputs={"examples": reviews().tail(3)})
    assert all("review 19" in request.text for request in model.requests) and len(model.requests) == 4


def test_a_function_scores_and_can_be_mended_for_nothing(compare, model):
    with pytest.raises(AgentError, match=r"score function failed on row \d+.*KeyError: 'lable'"):
        compare(score=lambda row, answer: row["lable"])
    paid = len(model.requests)
    trial = compare(score=lambda row, answer: None if row.text == "review 1" else 5 * (answer["mood"] == row["label"]))
    assert paid + len(model.requests) == 40
    assert trial.summary.score.tolist() == pytest.approx([5 * 17 / 19, 5 * 15 / 19])
    with pytest.raises(AgentError, match="returned 'yes'"):
        compare(score=lambda row, answer: "yes")
    with pytest.warns(UserWarning, match="Every score is 0"):
        compare(score=lambda row, answer: answer == row["label"], display=False)


def judged(request):
    if not request.prompt.startswith("Is it"):
        return labeller(request)
    return [
        structured({"reason": "Because.", "score": 1 if f'"{truth(number_in(request))}"' in request.prompt else 0.5})
    ]


def test_a_judge_is_blind_labelled_paid_for_and_recorded(compare, agent, model, capsys):
    model.respond = judged
    trial = compare(judge="Is it right?", models=["haiku"], model="opus", system_prompt="MINE")
    to_judge = [request for request in model.requests if "opus" in request.body["model"]]
    assert len(to_judge) == 20 + 2  # the variants differ on two rows
    assert not any(word in str(it.body) for it in to_judge for word in ("sarcasm", "careful", "MINE", '\\"label'))
    assert trial.summary.score.tolist() == [0.95, 0.9]
    assert trial.summary.cost_usd.sum() + trial.summary.judge_cost_usd.sum() == pytest.approx(agent.cost_usd)
    assert set(trial.rows.judge_reason) == {"Because."}
    shown = capsys.readouterr().out
    assert "Model-judged" in shown and "judged by claude-opus" in shown and "40 of 40 answers done" in shown
    compare(judge="Is it right?", models=["haiku"], model="opus", system_prompt="MINE")
    assert not model.requests
    compare(judge="Is it {label}? {text}", models=["haiku"], model="opus", system_prompt="MINE")
    assert len(model.requests) == 22 and all("opus" in request.body["model"] for request in model.requests)


def test_a_judge_that_fails_costs_the_answer_nothing(compare, model):
    bad = [structured({"reason": "Top marks.", "score": 5})]
    model.respond = lambda it: bad if it.prompt.startswith("Is it") and number_in(it) == 1 else judged(it)
    trial = compare(reviews(4), judge="Is it right?")
    assert trial.summary[["n", "failed"]].values.tolist() == [[3, 1], [3, 1]]
    assert trial.rows.error.dropna().str.startswith("The judge failed").tolist() == [True, True]


def test_with_no_score_there_is_agreement_cost_and_time(compare):
    trial = compare(truth=None)
    assert "The variants agree on 18 of 20 rows (90%)" in repr(trial)
    assert trial.summary.score.isna().all() and (trial.summary[["cost_usd", "seconds"]] > 0).all(axis=None)
    assert trial.disagreements.index.tolist() == [5, 15]
    with pytest.raises(ValueError, match="no leader"):
        _ = trial.best


def stored_comparison(compare):
    return compare(reviews(3), judge="Is it right?", repeats=2, cache_dir="records")


def test_a_stored_comparison_replays(compare, model):
    shutil.copytree(FIXTURE, "records")
    trial = stored_comparison(compare)
    assert not model.requests
    assert trial.summary.score.tolist() == pytest.approx([2.5 / 3, 1.5 / 3])
    assert trial.rows.error.count() == 2
