"""`NAME:N` attaches N random rows."""

import json
import re
from collections import deque
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.contest import MOOD, PROMPTS, labeller, reviews

from agent_notebook._core.errors import BadInput
from agent_notebook._runner import attached_inputs
from agent_notebook._ui.magics.flags import parse_line
from agent_notebook._values.variables.context import gather

TEXTS = [f"<{n}> {'long ' * 100}end" for n in range(1000)]


def sent(extent, value):
    return gather("", {}, attached_inputs([f"x:{extent}"], {"x": value}), "")


def numbers(text):
    return [int(n) for n in re.findall(r"<(\d+)>", text)]


def test_every_kind_of_sequence_gives_the_same_rows_whole():
    frame = pd.DataFrame({"text": TEXTS}, index=[7] * 1000)
    polars = pl.DataFrame({"text": TEXTS})
    kinds = [frame, frame.text, pd.Index(TEXTS), frame.text.astype("category").array, polars, polars["text"]]
    kinds += [pa.table(polars), pa.record_batch({"text": TEXTS}), pa.array(TEXTS), pa.chunked_array([TEXTS])]
    kinds += [TEXTS, tuple(TEXTS), deque(TEXTS), np.array(TEXTS), np.array([TEXTS]).T, [{"text": it} for it in TEXTS]]
    rows = numbers(sent(200, TEXTS).text)
    assert len(set(rows)) == 200 and rows == sorted(rows) and 400 < np.mean(rows) < 600
    assert set(numbers(sent(20, TEXTS).text)) < set(rows)
    for value in kinds:
        context = sent(200, value)
        assert numbers(context.text) == rows and all(TEXTS[row] in context.text for row in rows)
        assert context.summary == "200 random of 1,000 rows of x" and "(200 random of 1,000 rows" in context.text


@pytest.mark.parametrize("count", [5, 6, "1,000"])
def test_a_sample_as_large_as_the_input_is_all_of_it(count):
    context = sent(count, TEXTS[:5])
    assert (context.summary, numbers(context.text)) == ("all 5 rows of x", [0, 1, 2, 3, 4])
    assert sent(count, []).summary == "all 0 rows of x"


@pytest.mark.parametrize("value", [TEXTS, pd.DataFrame({"text": TEXTS})], ids=["list", "frame"])
@pytest.mark.parametrize("count", [500, 10**9])
def test_a_sample_that_is_too_large_names_the_largest_that_fits(value, count):
    with pytest.raises(BadInput, match="over 200,000 characters") as raised:
        sent(count, value)
    most = int(re.search(r"Attach x:(\d+)", str(raised.value))[1])
    assert len(numbers(sent(most, value).text)) == most
    with pytest.raises(BadInput):
        sent(most + 1, value)


@pytest.mark.parametrize("extent", ["0", "-5", "2.5", "20o", "alll", "", "10%", "²"])
def test_a_bad_count_is_refused(extent):
    with pytest.raises(BadInput, match="as in x:200"):
        attached_inputs({f"x:{extent}": TEXTS}, {})
    with pytest.raises(BadInput, match="NAME:N"):
        parse_line(f"-i x:{extent}")


@pytest.mark.parametrize(
    ("value", "why"),
    [
        *((value, "no rows to pick") for value in ("text", b"text", {1: 2}, {1}, 5, np.array(5), iter([1]))),
        (pl.LazyFrame({"n": [1]}), "Collect it"),
        ([object()], "cannot be sent whole"),
        (["x" * 200_001], "Not even one row"),
    ],
    ids=range(10),
)
def test_what_has_no_rows_to_send_is_refused(value, why):
    with pytest.raises(BadInput, match=why):
        sent(3, value)


def test_the_flag_as_people_type_it():
    assert parse_line("-i a:1,000,b:ALL -i 'c : 20'")[0]["inputs"] == ["a:1000", "b:all", "c:20"]
    assert attached_inputs(["x:2", "x"], {"x": TEXTS})["x"].total == 1000
    assert attached_inputs({"Q1 notes: draft": 1}, {}) == {"Q1 notes: draft": 1}
    with pytest.raises(BadInput, match="attached twice"):
        attached_inputs(["x:2", "x:all"], {"x": TEXTS})


def test_a_sample_of_files_sends_their_content_under_their_own_places():
    paths = [Path(f"{n}.txt") for n in range(40)]
    for n, path in enumerate(paths):
        path.write_text(f"<{n}>")
    for files in (paths, pd.Series(paths)):
        text = sent(3, files).text
        assert [int(n) for n in re.findall(r"x\[(\d+)\]", text)] == numbers(text) == numbers(sent(3, TEXTS[:40]).text)


def test_a_map_is_asked_again_only_when_its_sample_changes(agent, model):
    def asked(count, texts):
        before = len(model.requests)
        agent.map(["a"], "{value}", inputs={f"x:{count}": texts}, display=False)
        return len(model.requests) > before

    assert [asked(count, TEXTS) for count in (3, 3, 4)] == [True, False, True]
    rows = numbers(json.dumps(model.requests[0].body))
    assert len(rows) == 3
    assert not asked(3, [text if n in rows else "other" for n, text in enumerate(TEXTS)])
    assert asked(3, [text + "!" for text in TEXTS])


def test_a_comparison_hands_its_sample_on_and_refuses_one_with_the_truth(agent, model):
    model.respond = labeller
    options = {"schema": MOOD, "truth": "label", "display": False}
    for leak in (reviews(4), reviews(4).label):
        with pytest.raises(ValueError, match="truth column 'label' for 2 rows"):
            agent.compare(reviews(4), PROMPTS, inputs={"examples:2": leak}, **options)
    trial = agent.compare(reviews(4), PROMPTS, inputs={"examples:2": TEXTS}, **options)
    agent.map(reviews(5), **trial.best, display=False)
    assert ["2 random of 1,000" in json.dumps(request.body) for request in model.requests] == [True] * 9
