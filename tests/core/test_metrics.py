"""What each metric scores, what the verdict says of it, and which variant is the cheapest."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer
from support.contest import number_in
from support.marked import standings_of

from agent_notebook.testing import structured

RANDOM = np.random.default_rng(0)
FLAGS, GUESSES = (RANDOM.random((2, 200)) < 0.3).tolist()
CLASSES, PICKS = RANDOM.choice(list("abc"), (2, 200), p=[0.6, 0.3, 0.1]).tolist()
NUMBERS, NEAR = RANDOM.normal(size=(2, 200)).round(3).tolist()
TAGS, FOUND = ([[it for it in "cab" if RANDOM.random() < 0.4] for _ in range(200)] for _ in range(2))
AS_COLUMNS = [MultiLabelBinarizer().fit_transform(it) for it in (TAGS, FOUND)]


@pytest.mark.parametrize(
    ("kind", "metric", "truth", "given", "expected"),
    [
        *(
            ("bool", name, FLAGS, GUESSES, getattr(metrics, f"{name}_score")(FLAGS, GUESSES))
            for name in ("accuracy", "f1", "precision", "recall")
        ),
        ("bool", "precision", FLAGS, [False] * 200, 0),
        ("bool", "F1: false", FLAGS, GUESSES, metrics.f1_score(FLAGS, GUESSES, pos_label=False)),
        ("bool", "macro_f1", FLAGS, GUESSES, metrics.f1_score(FLAGS, GUESSES, average="macro")),
        ("a|b|c|d", "macro-f1", CLASSES, PICKS, metrics.f1_score(CLASSES, PICKS, average="macro")),
        ("a|b|c", "recall:b", CLASSES, PICKS, metrics.recall_score(CLASSES, PICKS, average=None)[1]),
        ("yes|no", "recall", ["yes", "yes", "no"], ["yes", "no", "no"], 0.5),
        ("ham|spam", "precision", ["ham", "ham", "spam"], ["spam", "ham", "spam"], 0.5),
        ("str?", "precision", ["1", "2", None, None], ["1", "9", "7", None], 1 / 3),
        ("float", "MAE", NUMBERS, NEAR, metrics.mean_absolute_error(NUMBERS, NEAR)),
        ("list[str]", "f1", TAGS, FOUND, metrics.f1_score(*AS_COLUMNS, average="micro")),
        ("list[str]", "macro-f1", TAGS, FOUND, metrics.f1_score(*AS_COLUMNS, average="macro")),
    ],
)
def test_scores_are_scikit_learns(kind, metric, truth, given, expected):
    (variant,) = standings_of(kind, truth, [given], metric).variants
    assert variant.score == pytest.approx(expected)
    assert variant.low <= variant.score <= variant.high


def test_recall_by_class_is_scikit_learns_and_resampling_is_seeded():
    first, again = (standings_of("a|b|c", CLASSES, [PICKS, CLASSES[::-1]], "macro-f1").variants for _ in range(2))
    recall = next(it.recall for it in first if it.number == 0)
    assert recall == pytest.approx(dict(zip("abc", metrics.recall_score(CLASSES, PICKS, average=None), strict=True)))
    assert (first[1].low, first[1].diff_low, first[1].p) == (again[1].low, again[1].diff_low, again[1].p)


@pytest.fixture
def compare(agent, model):
    def run(truth, answers, schema, **options):
        """`answers` has each prompt's or model's answer for each row."""

        def respond(request):
            (name,) = [name for name in answers if name in request.prompt or name in request.body["model"]]
            return structured(answers[name][number_in(request)])

        model.respond = respond
        frame = pd.DataFrame(truth).assign(text=lambda frame: [f"review {n}" for n in frame.index])
        prompts = "{text}" if "models" in options else {name: f"{name} {{text}}" for name in answers}
        return agent.compare(frame, prompts, schema=schema, truth=list(truth), display=False, concurrency=16, **options)

    return run


def spam(wrong, rows=100):
    return [{"spam": (n < 11) != (n in wrong)} for n in range(rows)]


SPAM = {"spam": [n < 11 for n in range(100)]}


def test_a_leader_that_does_not_beat_the_baseline_is_told_so_first(compare):
    trial = compare(SPAM, {"timid": spam(range(12)), "bold": spam(range(20, 36))}, "spam: bool")
    assert "Comparison: No variant beats the baseline of always answering False (89%). timid leads" in repr(trial)
    assert trial.summary[["score", "baseline", "recall_True"]].values.tolist() == [[0.88, 0.89, 0], [0.84, 0.89, 1]]
    by_f1 = compare(SPAM, {"timid": spam(range(12)), "bold": spam(range(20, 36))}, "spam: bool", metric="f1")
    assert (by_f1.best["prompt"], "Comparison: bold leads by 58 points" in repr(by_f1)) == ("bold {text}", True)
    fixed = compare(SPAM, {"always": spam(range(11, 100)), "never": spam(range(11))}, "spam: bool", metric="f1")
    assert "Comparison: No variant beats the baseline of always answering True (20%)" in repr(fixed)


@pytest.mark.parametrize(("wrong", "in_doubt"), [(range(20, 28), True), ((), False)])
def test_a_lead_over_the_baseline_that_may_be_luck_is_said_to_be(compare, wrong, in_doubt):
    assert ("cannot tell one from the baseline" in repr(compare(SPAM, {"one": spam(wrong)}, "spam: bool"))) == in_doubt


def test_each_field_has_its_score(compare):
    answers = [{"spam": n < 2, "size": "big"} for n in range(4)]
    truth = {"spam": [True, False, False, False], "size": ["big", "big", "small", "small"]}
    (row,) = compare(truth, {"one": answers}, "spam: bool, size: big|small").summary.to_dict("records")
    assert [row[name] for name in ("score", "score_spam", "score_size", "recall_size: small")] == [0.25, 0.75, 0.5, 0]


def test_a_list_gets_partial_credit_in_its_row(compare):
    answers = [{"tags": ["a"]}, {"tags": []}, {"tags": ["c", "b"]}]
    trial = compare({"tags": [["a", "b"], [], ["b", "c"]]}, {"one": answers}, "tags: list[str]", metric="f1")
    assert trial.rows["score"].tolist() == pytest.approx([2 / 3, 1, 1])


def test_where_a_list_may_be_null_a_blank_truth_is_no_items(compare):
    answers = {"right": [{"tags": ["a"]}, {"tags": []}], "invents": [{"tags": ["a"]}] * 2}
    assert compare({"tags": ["a", None]}, answers, "tags: list[str]?").summary["score"].tolist() == [1, 0.5]


def test_the_least_error_leads_and_an_invalid_answer_never_pays(compare):
    answers = {"near": [{"stars": n + 1} for n in range(8)], "mute": [{"stars": "?"}] * 7 + [{"stars": 7}]}
    trial = compare({"stars": range(8)}, answers, "stars: int", metric="mae")
    assert trial.summary[["prompt", "score", "diff", "baseline"]].values.tolist() == [
        ["near", 1, 0, 2],
        ["mute", 3.5, 2.5, 2],
    ]
    assert trial.rows["score"].tolist()[:2] == [1, 4]


@pytest.mark.parametrize(
    ("schema", "options", "message"),
    [
        ("mood: a|b|c", {"metric": "f1"}, "f1:a, or use macro-f1"),
        ("mood: a|b|c", {"metric": "f1:z"}, "'z' is no class"),
        ("mood: a|b|c|d", {"metric": "recall:d"}, "No row's truth has what recall counts"),
        ("mood: a|b|c", {"metric": "mae"}, "one field that is a number"),
        ("mood: a|b|c", {"metric": "percision"}, "Did you mean 'precision'"),
        ("mood: a|b|c", {"metric": "accuracy:a"}, "takes no class"),
        ("mood: a|b|c", {"metric": "f1", "truth": None}, "Add --truth"),
    ],
)
def test_a_metric_that_does_not_fit_is_refused_before_anything_is_spent(agent, model, schema, options, message):
    frame = pd.DataFrame({"text": list("xyz"), "mood": list("abc")})
    with pytest.raises(ValueError, match=message):
        agent.compare(frame, "{text}", schema=schema, **{"truth": "mood"} | options)
    assert not model.requests


def test_cheapest_takes_a_cheaper_variant_only_where_the_rows_show_it_to_be_close(compare):
    answers = {"sonnet": spam({0}), "haiku": spam({0, 1})}
    trial = compare(SPAM, answers, "spam: bool", models=list(answers))
    times = round(trial.summary["cost_usd"][0] / trial.summary["cost_usd"][1])
    behind = math.ceil(-1000 * trial.summary["diff_low"][1]) / 10
    assert f"haiku costs 1/{times} as much, and is at most {behind:.1f} points behind." in repr(trial)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert (trial.best["model"], trial.cheapest(within=0.05)["model"]) == ("sonnet", "haiku")
    with pytest.warns(
        UserWarning, match=r"100 rows cannot show that haiku is within 2 points of it; about [\d,]+ could"
    ):
        assert trial.cheapest() == trial.best
    with pytest.warns(UserWarning, match="haiku, is 1 point behind"):
        assert trial.cheapest(within=0.005) == trial.best
    for within in (2, -0.1, math.nan, "2%"):
        with pytest.raises(ValueError, match=r"0\.02"):
            trial.cheapest(within=within)
