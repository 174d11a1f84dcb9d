"""By seeded simulation: the intervals and the verdict keep their promises."""

import numpy as np
import pytest
from scipy import stats

from agent_notebook._measure import statistics
from agent_notebook._measure.statistics import ALPHA, Means


def interval(scores, *, bounded, groups=None):
    return Means([scores], np.arange(len(scores)) if groups is None else groups, bounded=bounded).interval(0)


def against_leader(leader, others, groups=None):
    means = Means([leader, *others], np.arange(len(leader)) if groups is None else groups, bounded=True)
    return statistics.against_leader(means, 0, [*range(1, len(others) + 1)])


def answers(random, chance, repeats=1):
    """A score for each row: the share of its repeats that are right."""
    return random.binomial(repeats, chance) / repeats


@pytest.mark.parametrize(("rows", "skill", "repeats"), [(30, 0.6, 1), (100, 0.9, 1), (100, 0.8, 3), (40, 0.9, 5)])
def test_intervals_cover_about_95_percent(rows, skill, repeats):
    random, covered = np.random.default_rng(1), 0
    for _ in range(600):
        # Rows differ in difficulty, so repeats agree far more than fresh rows would.
        low, high = interval(answers(random, random.beta(skill, 1 - skill, rows), repeats), bounded=True)
        covered += low <= skill <= high
    assert 0.93 <= covered / 600 <= 0.995


@pytest.mark.parametrize("rows", [5, 20, 30, 100])
def test_no_share_is_covered_less_than_93_times_in_100(rows):
    right, shares = np.arange(rows + 1), np.linspace(0.001, 0.999, 999)[:, None]
    low, high = np.transpose([statistics.share_interval(count / rows, rows) for count in right])
    assert (stats.binom.pmf(right, rows, shares) * ((low <= shares) & (shares <= high))).sum(1).min() >= 0.93


def test_an_interval_for_any_numbers_covers_too():
    random = np.random.default_rng(2)
    ends = [interval(random.normal(7, 3, 25), bounded=False) for _ in range(600)]
    assert 0.925 <= np.mean([low <= 7 <= high for low, high in ends]) <= 0.975


@pytest.mark.parametrize("repeats", [1, 3])
def test_an_interval_for_a_difference_covers(repeats):
    random, covered = np.random.default_rng(3), 0
    for _ in range(600):
        ease = random.uniform(0.5, 1, 80)
        [gap] = against_leader(answers(random, ease, repeats), [answers(random, ease - 0.1, repeats)])
        covered += gap.low <= -0.1 <= gap.high
    assert 0.93 <= covered / 600 <= 0.99


def test_the_rows_that_could_tell_usually_do():
    random = np.random.default_rng(5)
    leader, other = np.array([1.0] * 9 + [0] * 6 + [1] * 85), np.array([0.0] * 9 + [1] * 6 + [1] * 85)
    [gap] = against_leader(leader, [other])
    samples = random.integers(100, size=(200, statistics.rows_needed(100, 0.03, (gap.high - gap.low) / 2, 1)))
    told = [against_leader(leader[rows], [other[rows]])[0].p < ALPHA for rows in samples]
    assert 0.7 <= np.mean(told) <= 0.92


@pytest.mark.parametrize("repeats", [1, 3])
def test_copies_of_rows_do_not_pass_for_more_rows(repeats):
    random, covered, winners = np.random.default_rng(6), 0, 0
    for _ in range(400):
        groups = np.repeat(np.arange(40), random.geometric(0.2, 40))
        ease = random.beta(4, 1, 40)
        one, other = (answers(random, ease, repeats)[groups] for _ in range(2))
        low, high = interval(one, bounded=True, groups=groups)
        covered += low <= 0.8 <= high
        winners += against_leader(one, [other], groups)[0].p < ALPHA
    assert 0.93 <= covered / 400 <= 0.995 and winners / 400 <= 0.05


@pytest.mark.parametrize(("wins", "losses", "level"), [(0, 6, 0), (9, 6, 85), (5, 5, 1), (1400, 1700, 6900)])
def test_distinct_rows_get_the_textbook_figures(wins, losses, level):
    one, other = np.repeat([[1.0, 0, 1], [0, 1, 1]], [wins, losses, level], axis=1)
    assert against_leader(other, [one])[0].p == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)
    wilson = stats.binomtest(wins + level, len(one)).proportion_ci(method="wilson")
    exact = stats.binomtest(wins + level, len(one)).proportion_ci(0.93)
    assert interval(one, bounded=True) == pytest.approx((min(wilson.low, exact.low), max(wilson.high, exact.high)))
    noisy = one + np.arange(len(one)) % 3 - 1
    assert against_leader(other, [noisy])[0].p >= stats.ttest_rel(noisy, other).pvalue * (1 - 1e-9)
    assert interval(noisy, bounded=False) == pytest.approx(tuple(stats.ttest_1samp(noisy, 0).confidence_interval()))
