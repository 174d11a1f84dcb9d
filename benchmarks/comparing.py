"""A comparison: the time that scores and statistics take, and its rate beside a map's."""

from __future__ import annotations

import time
from collections.abc import Iterator
from statistics import median

import numpy as np
import pandas as pd

from agent_notebook._hosts.current import current_host
from agent_notebook._measure.job import CompareJob
from agent_notebook._measure.plan import Contest
from agent_notebook._records.row_log import RowFacts
from agent_notebook._requests.request import Outcome
from agent_notebook._rows.job import MapArguments

from .meter import Meter
from .model import ModelProcess, Row

_MOODS = ("happy", "angry")
_VARIANTS, _ROWS = 10, 10_000
_SETUP = """%load_ext agent_notebook
%config AgentMagics.confirm_usd = 1000
import pandas as pd
reviews = pd.DataFrame({'text': [f'Toaster {n}' for n in range(1280)], 'label': ['happy', 'angry'] * 640})"""
_FLAGS = '--schema "mood: happy|angry" --model claude-sonnet-4-6 --concurrency 64 --cache refresh -o out'


def scoring(_model: ModelProcess) -> Iterator[Row]:
    """From checking the truth column to the finished standings and summary, with the answers at hand."""
    random = np.random.default_rng(0)
    labels = random.integers(2, size=_ROWS)
    frame = pd.DataFrame({"text": [f"Toaster {n}" for n in range(_ROWS)], "label": np.take(_MOODS, labels)})
    outcomes = [Outcome({"mood": mood}, {"mood": mood}) for mood in _MOODS]
    answers = (labels ^ (random.random((_VARIANTS, _ROWS)) < 0.2)).tolist()
    prompts, facts = [f"{n} {{text}}" for n in range(_VARIANTS)], RowFacts(0.001, 1.0, "model")

    def once(metric: str) -> float:
        start, contest = time.perf_counter(), Contest(prompts, truth="label", metric=metric)
        job = CompareJob(contest, MapArguments(frame, "", "mood: happy|angry"), {}, current_host())
        for variant, moods in enumerate(answers):
            for row, mood in enumerate(moods):
                job._marker.mark((variant, 0, [row]), outcomes[mood], facts)
        assert [it.n for it in job._rank(is_running=False)[1].variants] == [_ROWS] * _VARIANTS
        return time.perf_counter() - start

    for metric, most in (("accuracy", 2), ("f1", 5), ("macro-f1", 5)):
        seconds, title = median(once(metric) for _ in range(3)), f"{_VARIANTS} variants on {_ROWS:,} rows"
        yield f"Scores and statistics by {metric}, {title}", f"{seconds:.2f} s", f"{most} s", seconds < most


def beside_a_map(_model: ModelProcess) -> Iterator[Row]:
    """1,280 requests each, in a kernel, with the live output."""
    prompts = "".join(f"--- p{n}\nlabel 0 1 Wording {n}: {{text}}\n" for n in range(4))
    mapping = f"%%agent --map reviews {_FLAGS} --limit {{}}\nlabel 0 1 Wording 0: {{{{text}}}}"
    comparing = f"%%agent_compare reviews --truth label {_FLAGS} --limit "
    with Meter(_SETUP) as meter:
        meter.run(mapping.format(1))  # for the imports
        meter.run(f"{comparing}1\n{prompts}")
        rounds = [(meter.run(mapping.format(1280)), meter.run(f"{comparing}320\n{prompts}")) for _ in range(3)]
    mapped, compared = (1280 / median(cost.seconds for cost in costs) for costs in zip(*rounds, strict=True))
    result = f"{compared:.1f}; a map {mapped:.1f}"
    yield "Comparing 4 prompts: requests a second", result, "90% of a map's", compared >= 0.9 * mapped
