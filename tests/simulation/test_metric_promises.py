"""By seeded simulation: each metric's intervals cover, and equal variants are seldom told apart."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer
from support.marked import standings_of

TRIALS, POPULATION = 200, 20_000


def flags(share):
    def world(random, rows, skills):
        truth, ease = random.random(rows) < share, random.random(rows)
        return "bool", truth, [truth ^ (random.random(rows) < 2 * (1 - skill) * ease) for skill in skills]

    return world


def classes(count, decay):
    def world(random, rows, skills):
        names, chances = np.array(list("abcdefghij"[:count])), decay ** np.arange(count)
        truth = random.choice(names, rows, p=chances / chances.sum())
        return (
            "|".join(names),
            truth,
            [np.where(random.random(rows) < it, truth, random.choice(names, rows)) for it in skills],
        )

    return world


def numbers(tail):
    def world(random, rows, skills):
        truth = random.normal(50, 10, rows)
        errors = [random.choice([-1, 1], rows) * getattr(random, tail)(size=rows) * (1 - it) * 10 for it in skills]
        return "float", truth, [truth + error for error in errors]

    return world


def tags(random, rows, skills):
    def listed(held):
        return np.fromiter(([name for name, has in zip("abcd", row, strict=True) if has] for row in held), object)

    truth, ease = random.random((rows, 4)) < 0.3, random.random((rows, 1))
    return (
        "list[str]",
        listed(truth),
        [listed(truth ^ (random.random((rows, 4)) < 2 * (1 - it) * ease)) for it in skills],
    )


def true_score(metric, truth, given):
    if metric == "mae":
        return metrics.mean_absolute_error(truth, given)
    if truth.dtype == object:
        return metrics.f1_score(
            *map(MultiLabelBinarizer(classes=list("abcd")).fit_transform, (truth, given)), average="micro"
        )
    if metric == "macro-f1":
        return metrics.f1_score(truth, given, average="macro")
    return getattr(metrics, f"{metric}_score")(truth, given)


WORLDS = {
    "accuracy near the top": ("accuracy", flags(0.3), 40, 0.97),
    "f1 of a rare class": ("f1", flags(0.1), 60, 0.95),
    "precision": ("precision", flags(0.2), 50, 0.9),
    "recall of a rare class": ("recall", flags(0.1), 60, 0.9),
    "f1 of lists": ("f1", tags, 40, 0.9),
    "two classes": ("macro-f1", classes(2, 0.15), 60, 0.9),
    "five uneven classes": ("macro-f1", classes(5, 0.6), 50, 0.9),
    "ten classes": ("macro-f1", classes(10, 1.0), 50, 0.8),
    "errors": ("mae", numbers("exponential"), 30, 0.8),
    "errors with a long tail": ("mae", numbers("lognormal"), 50, 0.8),
}


def trial(world, random, rows, skills, metric, repeats=1):
    kind, truth, answers = world(random, rows, np.repeat(skills, repeats))
    return standings_of(kind, truth.tolist(), [it.tolist() for it in answers], metric, repeats).variants


@pytest.mark.parametrize(("metric", "world", "rows", "skill"), WORLDS.values(), ids=WORLDS)
def test_intervals_cover_at_least_93_percent(metric, world, rows, skill):
    random, skills = np.random.default_rng(1), [skill, skill - 0.05]
    _, truth, answers = world(random, POPULATION, skills)
    true = [true_score(metric, truth, given) for given in answers]
    scores, gaps = [], []
    for _ in range(TRIALS):
        leader, other = variants = trial(world, random, rows, skills, metric)
        scores += [it.low <= true[it.number] <= it.high for it in variants]
        gaps.append(other.diff_low <= true[other.number] - true[leader.number] <= other.diff_high)
    print(f"scores {np.mean(scores):.3f}, gaps {np.mean(gaps):.3f}")
    assert min(np.mean(scores), np.mean(gaps)) >= 0.93


@pytest.mark.parametrize(
    ("name", "variants", "repeats"),
    [
        *(("accuracy near the top", *it) for it in ((12, 1), (2, 1), (4, 3))),
        *((name, count, 1) for name in ("f1 of a rare class", "five uneven classes", "errors") for count in (2, 5)),
    ],
)
def test_equal_variants_seldom_show_any_p_under_5_percent(name, variants, repeats):
    random, (metric, world, *_) = np.random.default_rng(2), WORLDS[name]
    trials = [
        trial(world, random, 100, [0.8] * variants, metric, repeats) for _ in range(TRIALS * (3 if variants < 5 else 1))
    ]
    share = np.mean([any(it.p < 0.05 for it in ranked) for ranked in trials])
    print(f"false {share:.3f}")
    assert share <= 0.05


@pytest.mark.parametrize(("metric", "world", "rows", "skill"), WORLDS.values(), ids=WORLDS)
def test_a_clear_gap_is_found(metric, world, rows, skill):
    leader, other = trial(world, np.random.default_rng(3), 1500, [0.7, 0.95], metric)
    assert (leader.number, other.p < 0.001, other.diff_low * other.diff_high > 0) == (1, True, True)
    assert leader.high - leader.low < 0.25
