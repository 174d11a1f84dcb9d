"""A map over random rows."""

from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.canned import CannedEngine, map_job, run_map, shown_map
from support.failed import failed_frame

from agent_notebook._core.errors import Failure

NUMBERS = {"value": list(range(1000))}
PINNED = [236, 278, 501, 508, 597]


def sampled(frame, sample, **options):
    return [int(n) for n in np.asarray(run_map(CannedEngine(str), frame, sample=sample, **options)["answer"])]


@pytest.mark.parametrize("frame", [pd.DataFrame(NUMBERS), pl.DataFrame(NUMBERS), pa.table(NUMBERS), range(1000)])
def test_every_library_and_version_takes_the_same_rows(frame):
    assert sampled(frame, 5) == PINNED
    assert not set(sampled(frame, 5, seed=np.int64(1))) & set(PINNED)


def test_a_sorted_frame_gives_every_class_with_its_index():
    frame = pd.DataFrame({"value": sorted("abc" * 100)}, index=range(600, 0, -2))
    result, shown = shown_map(CannedEngine(str), frame, sample=20)
    assert set(result["answer"]) == set("abc")
    assert result[["value"]].equals(frame[frame.index.isin(result.index)])
    assert "20 of 20 rows done | sampled from 300 with seed 0" in shown
    assert "first" not in shown


def test_every_row_is_as_likely_as_another():
    taken = Counter(row for seed in range(150) for row in sampled(range(6), 2, seed=seed))
    assert all(30 < taken[row] < 70 for row in range(6))


def test_a_larger_sample_replays_a_smaller_one(tmp_path):
    small = sampled(range(1000), 10, cache="auto", cache_dir=tmp_path)
    large = run_map(engine := CannedEngine(str), range(1000), sample=30, cache="auto", cache_dir=tmp_path)
    assert sorted([*small, *map(int, engine.prompts)]) == large["value"].tolist()


@pytest.mark.parametrize("length", [0, 3, 4])
def test_a_sample_of_more_rows_than_there_are_is_all_of_them(length):
    assert sampled(pl.DataFrame(NUMBERS)[:length], 4) == list(range(length))


def test_a_frame_with_no_index_labels_a_row_by_its_place_in_the_input():
    def respond(prompt):
        raise Failure("output", "No.")

    job = map_job(pl.DataFrame(NUMBERS), sample=2)
    result = failed_frame(job.run, CannedEngine(respond))
    assert sorted(int(label) for label, _ in job.transcript.progress.failures) == result["value"].to_list()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample": 0}, "sample"),
        ({"sample": 0.1}, "sample"),
        ({"sample": 2, "seed": None}, "seed cannot be None"),
        ({"sample": 2, "limit": 2}, "Keep one"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        map_job(range(9), **options)
