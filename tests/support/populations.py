"""Made-up frames whose truth is known, and how often an interval from random labels holds it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from agent_notebook._measure.review.answers import answers_of
from agent_notebook._measure.review.fields import field_in
from agent_notebook._rows.source import Source

ROWS = 5000


class Population:
    """For classes, what is estimated is the share of "a"."""

    def __init__(self, true, answers):
        self.true, self.answers = true, answers
        is_classes = true.dtype.kind == "U"
        self.as_numbers = [(it == "a").astype(float) if is_classes else it for it in (true, answers)]
        self.value = float(self.as_numbers[0].mean())
        source = Source(pd.DataFrame({"answer": answers}), None, "pandas")
        field = field_in(source, "answer")
        self._answers = answers_of("answer", field.kind, field.answers, source)
        self._answers.learn(dict(enumerate(true.tolist())))

    def interval(self, drawn):
        """What `estimate` gives, without reading the frame again for each draw."""
        positions = np.flatnonzero(drawn)
        labels = dict(zip(positions.tolist(), self.true[positions].tolist(), strict=True))
        low, high = self._answers.figures(None, labels, []).fit.intervals()
        return low[0], high[0]


class Tally(NamedTuple):
    coverage: float
    width: float


def tally(population, labels, draws, interval=Population.interval):
    """No interval at all counts as a miss."""
    random, ends = np.random.default_rng(labels), []
    for _ in range(draws):
        drawn = np.zeros(len(population.true), bool)
        drawn[random.choice(len(drawn), labels, replace=False)] = True
        ends.append(interval(population, drawn))
    low, high = np.array(ends).T
    holds = (low <= population.value + 1e-12) & (population.value - 1e-12 <= high)
    return Tally(float(holds.mean()), float(np.nanmean(high - low)))


# How often the answer is right where the truth is "a", and elsewhere. The useless model answers at random.
CLASSIFIERS = {
    "useless": None,
    "70% right": (0.7, 0.7),
    "90% right": (0.9, 0.9),
    "misses 3 in 10": (0.7, 0.995),
    "97% right": (0.97, 0.97),
    "99% right": (0.99, 0.99),
}


class ShareSetting(NamedTuple):
    share: float
    classes: int
    model: str

    def population(self):
        random, others = np.random.default_rng(0), self.classes - 1
        true = np.where(np.arange(ROWS) < round(self.share * ROWS), 0, random.integers(others, size=ROWS) + 1)
        if rates := CLASSIFIERS[self.model]:
            is_right = random.random(ROWS) < np.where(true == 0, *rates)
            answers = np.where(is_right, true, (true + random.integers(others, size=ROWS) + 1) % self.classes)
        else:
            answers = random.integers(self.classes, size=ROWS)
        names = np.array(list("abcdefghij"))
        return Population(names[true], names[answers])


VALUES = {
    "bell curve": lambda random: random.normal(10, 3, ROWS),
    "stars": lambda random: random.choice([1.0, 2, 3, 4, 5], ROWS, p=[0.1, 0.05, 0.1, 0.2, 0.55]),
    "log-normal": lambda random: random.lognormal(0, 1, ROWS),
    "very long tail": lambda random: random.lognormal(0, 1.5, ROWS),
    "four in five are 0": lambda random: random.exponential(50, ROWS) * (random.random(ROWS) < 0.2),
}
MEASURERS = {
    "useless": lambda true, random: random.permutation(true),
    "noisy and high": lambda true, random: true * random.lognormal(0.1, 0.3, ROWS),
    "exact": lambda true, random: true,
    "exact on 90%": lambda true, random: np.where(random.random(ROWS) < 0.9, true, random.permutation(true)),
    "gives 0 on 3%": lambda true, random: true * (random.random(ROWS) < 0.97),
    "100 times over on 1%": lambda true, random: true * np.where(random.random(ROWS) < 0.99, 1, 100),
}


class MeanSetting(NamedTuple):
    values: str
    model: str

    def population(self):
        random = np.random.default_rng(0)
        true = VALUES[self.values](random)
        return Population(true, MEASURERS[self.model](true, random))


SHARES = [
    ShareSetting(share, classes, model)
    for share in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
    for classes in (2, 4, 10)
    for model in CLASSIFIERS
]
MEANS = [MeanSetting(values, model) for values in VALUES for model in MEASURERS]
