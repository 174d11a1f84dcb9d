"""The hardest settings of benchmarks/estimates.py, with fewer draws."""

import numpy as np
import pandas as pd
import pytest
from support.populations import MeanSetting, ShareSetting, tally

from agent_notebook import estimate


@pytest.mark.parametrize(
    ("setting", "labels"),
    [
        (ShareSetting(0.01, 2, "useless"), 70),
        (ShareSetting(0.01, 2, "misses 3 in 10"), 100),
        (ShareSetting(0.02, 2, "misses 3 in 10"), 50),
        (ShareSetting(0.05, 10, "70% right"), 50),
        (ShareSetting(0.2, 4, "99% right"), 200),
        (ShareSetting(0.5, 2, "97% right"), 100),
        (ShareSetting(0.5, 10, "useless"), 100),
        (MeanSetting("log-normal", "useless"), 50),
        (MeanSetting("stars", "gives 0 on 3%"), 50),
        (MeanSetting("four in five are 0", "exact on 90%"), 100),
        (MeanSetting("log-normal", "100 times over on 1%"), 100),
    ],
    ids=str,
)
def test_an_interval_holds_the_truth(setting, labels):
    assert tally(setting.population(), labels, draws=800).coverage >= 0.93


@pytest.mark.parametrize(("model", "error"), [("useless", 0.5), ("90% right", 0.1), ("97% right", 0.03)])
def test_an_interval_is_little_wider_than_the_large_sample_one(model, error):
    large_sample = 2 * 1.96 * np.sqrt(error * (1 - error) / 200)
    assert tally(ShareSetting(0.5, 2, model).population(), 200, draws=200).width < 1.2 * large_sample


@pytest.mark.parametrize("setting", [ShareSetting(0.1, 4, "90% right"), MeanSetting("stars", "exact on 90%")], ids=str)
def test_the_simulation_gives_what_estimate_does(setting):
    population = setting.population()
    drawn = np.random.default_rng(1).random(len(population.true)) < 0.02
    frame = pd.DataFrame({"answer": population.answers, "truth": pd.Series(population.true).where(drawn)})
    assert tuple(estimate(frame, "answer", truth="truth").loc[0, ["low", "high"]]) == population.interval(drawn)
