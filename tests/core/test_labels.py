"""A person's labels: they follow their rows, outlast what happens to their file, and keep their two kinds apart."""

import json
import os
import random
import shutil
import subprocess
import sys
import warnings
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from agent_notebook import AgentError, Review
from agent_notebook.testing import structured

PATH = Path("reviews.labels.jsonl")


def reviews(count=60, start=0):
    numbers = range(start, start + count)
    return pd.DataFrame(
        {"id": numbers, "text": [f"review {n}" for n in numbers], "spam": [n % 4 == 0 for n in numbers]}
    )


def review(frame=None, fields=("spam",), **options):
    return Review(reviews() if frame is None else frame, fields, path=PATH, **options)


def label(it, frame=None):
    ids = list((reviews() if frame is None else frame)["id"])
    for position in it.todo:
        it.set(position, spam=ids[position] % 3 == 0)
    return it


def labels(it, key="id", field="spam"):
    columns = {name: list(it.to_frame()[name]) for name in (key, f"{field}_truth", "reviewed")}
    return {row: (value, kind) for row, value, kind in zip(*columns.values(), strict=True) if isinstance(kind, str)}


def test_a_sample_is_seeded_and_a_larger_one_holds_it():
    small = review(sample=10).todo
    assert review(sample=30).todo[:10] == small != review(sample=10, seed=1).todo
    assert sorted(review(sample=999).todo) == review().todo == list(range(60))
    assert not PATH.exists()


@pytest.mark.parametrize("seed", range(5))
def test_labels_follow_their_rows_through_any_changes(seed):
    chance, frame = random.Random(seed), reviews()
    given = labels(label(review(sample=20)))
    changes = [
        lambda it: it.sample(frac=1, random_state=seed),
        lambda it: it.sample(frac=0.8, random_state=seed).reset_index(drop=True),
        lambda it: pd.concat([reviews(9, chance.randrange(100, 10**6)), it]),
        lambda it: it.assign(**{f"new {chance.random()}": "some new words"}).iloc[:, ::-1],
        lambda it: it.assign(spam=[chance.random() < 0.5 for _ in it.index]),
        lambda it: it.astype({"id": float}),
    ]
    for change in chance.choices(changes, k=6):
        frame = change(frame)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = labels(review(frame, sample=20))
        assert {row: it[0] for row, it in found.items()} == {
            row: it[0] for row, it in given.items() if row in set(frame.id)
        }


def test_an_edited_row_has_no_label():
    review().set(3, spam=True)
    assert labels(review(reviews().replace({"review 3": "review 3, edited"}))) == {}


@pytest.mark.parametrize("from_a_file", [False, True])
def test_labels_outlast_a_map_with_another_prompt(agent, model, from_a_file):
    model.respond = lambda request: structured({"remark": f"I read {request.prompt}", "spam": "2" in request.prompt})
    first, second = (
        agent.map(reviews(6).drop(columns="spam"), prompt, schema="remark: str, spam: bool", display=False)
        for prompt in ("Spam? {text}", "Is it spam? {text}")
    )
    if from_a_file:
        model.script(structured({"spam": True}))
        agent.map(reviews(1)[["text"]], "Spam? {text}", schema="spam: bool", display=False)  # says nothing of `remark`
        first, second = (it.rename(columns={"id": "number"}) for it in (first, second))
        with pytest.raises(ValueError, match="whether a model wrote remark"):
            review(first)
    review(first, show="text" if from_a_file else None).set(2, spam=False)
    assert review(second).corrected()["spam"].tolist() == [False] * 6


@pytest.mark.parametrize("make", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_both_frames_are_of_the_inputs_kind(make):
    review().set(1, spam=True)
    it = review(frame := make(reviews()))
    truth, corrected = it.to_frame(), it.corrected()
    assert type(truth) is type(corrected) is type(frame)
    assert pa.table(truth).select(["spam", "spam_truth", "reviewed"]).slice(1, 2).to_pylist() == [
        {"spam": False, "spam_truth": True, "reviewed": "picked"},
        {"spam": False, "spam_truth": None, "reviewed": None},
    ]
    assert pa.table(corrected).equals(pa.table(make(reviews().assign(spam=lambda it: it.spam | (it.id == 1)))))


def test_each_type_comes_back_as_its_column_holds_it():
    schema = "mood: happy|angry, stars: int, due: date?, tags: list[str], quote: str?"
    given = {"mood": "Angry", "stars": "4", "due": date(2026, 1, 2), "tags": ["a", "b"], "quote": None}
    review(fields=schema).set(0, **given)
    row = review(fields=schema).corrected().iloc[0]
    assert row[["mood", "stars", "due", "tags"]].tolist() == ["angry", 4, pd.Timestamp("2026-01-02"), ["a", "b"]]
    assert review(fields=schema).todo[0] == 1
    changed = review(fields=schema.replace("angry", "sad"))
    assert changed.todo[0] == 0


def test_copies_are_sampled_one_by_one_and_corrected_together():
    frame = pd.DataFrame({"text": ["the same"] * 30, "spam": True})
    blind = review(frame, sample=5)
    for position in blind.todo:
        blind.set(position, spam=True)
    assert blind.to_frame()["reviewed"].value_counts().to_dict() == {"random": 5}
    review(frame[:1]).set(0, spam=False)
    assert not review(frame).corrected()["spam"].any()


def test_a_correction_never_enters_the_sample():
    first, second = review(sample=2).todo
    review().set(first, spam=True)
    blind = review(sample=2)
    assert blind.todo == [first, second]
    blind.set(first, spam=False)
    blind.set(second, spam=False)
    review().set(second, spam=True)
    assert labels(blind) == {first: (False, "random"), second: (False, "random")}
    assert blind.corrected()["spam"][[first, second]].tolist() == [False, True]


def test_a_sample_that_lacks_new_rows_is_refused_until_they_are_labelled():
    label(review(sample=30))
    assert review(reviews()[:40]).estimate("spam")["labelled"].max() < 30
    grown = review(frame := reviews(200), sample=30)
    for it in (grown, review(frame)):
        with pytest.raises(ValueError, match=rf"{len(grown.todo)} rows in it.*at {grown.todo[0]}, {grown.todo[1]}"):
            it.estimate("spam")
    used = label(grown, frame).estimate("spam")["labelled"].max()
    assert 30 <= used == (grown.to_frame()["reviewed"] == "random").sum() < len(labels(grown))


def test_answers_that_were_corrected_do_not_pass_for_a_perfect_model():
    frame = reviews(1000).assign(spam=lambda it: (it.id % 3 == 0) | (it.id % 5 == 0))
    (figures,) = (
        review(label(review(frame, sample=100), frame).corrected(), sample=100)
        .estimate("spam")
        .query("value")
        .to_dict("records")
    )
    assert figures["low"] < 1 / 3 < figures["high"] and figures["high"] - figures["low"] > 0.15


def test_a_file_is_the_same_row_by_its_name_and_in_another_folder():
    Path("a.txt").write_text("one")
    review(pd.DataFrame({"file": [Path("a.txt")], "spam": True})).set(0, spam=False)
    Path("a.txt").rename("b.txt")
    assert review(pd.DataFrame({"file": ["b.txt"], "spam": True})).todo == []


def test_the_frame_is_a_comparisons_truth(agent, model):
    model.respond = lambda request: structured({"spam": True})
    frame = label(review(sample=12)).to_frame()
    trial = agent.compare(frame, "Spam?", schema="spam: bool", truth="spam_truth", display=False)
    assert trial.summary[["n", "score"]].values.tolist() == [[12, pytest.approx(frame.spam_truth.mean())]]
    assert len(model.requests) == 12
    with pytest.raises(ValueError, match="The labels are in spam_truth"):
        agent.compare(frame, "Spam?", schema="spam: bool", truth="spam")
    assert not any(word in request.prompt for request in model.requests for word in ("reviewed", '"spam'))


def test_a_line_torn_anywhere_costs_only_itself():
    it = review()
    it.set(0, spam=True)
    first = PATH.read_bytes()
    it.set(1, spam=True)
    second = PATH.read_bytes()[len(first) :]
    for cut in range(1, len(second) - 1, 7):
        PATH.write_bytes(first + second[:cut])
        review().set(2, spam=True)
        assert set(labels(review())) == {0, 2}
        PATH.write_bytes(second[:cut] + first)
        assert set(labels(review())) == {0}


def test_a_merge_in_any_order_keeps_the_latest_of_each():
    it = review()
    for position, spam in ((0, True), (1, True), (0, False)):
        it.set(position, spam=spam)
    old, other, new = PATH.read_text().splitlines()
    PATH.write_text("\ufeff" + "\r\n".join(["<<<<<<< HEAD", new, "=======", other, old, old, ">>>>>>> main"]))
    assert labels(it) == {0: (False, "picked"), 1: (True, "picked")}


def test_two_processes_that_are_killed_lose_none():
    code = (
        "import os, sys, pandas as pd; from agent_notebook import Review\n"
        f"it = Review(pd.read_csv('reviews.csv'), ['spam'], path={str(PATH)!r})\n"
        "for position in range(int(sys.argv[1]), 60, 2): it.set(position, spam=True)\n"
        "os._exit(9)"
    )
    reviews().to_csv("reviews.csv", index=False)
    watching = review()
    processes = [subprocess.Popen([sys.executable, "-c", code, str(start)]) for start in (0, 1)]
    assert [process.wait() for process in processes] == [9, 9]
    assert watching.todo == []


def test_a_label_that_the_disk_refuses_is_not_taken_as_saved(monkeypatch):
    def full(descriptor):
        os.ftruncate(descriptor, 20)
        raise OSError(28, "No space left on device")

    it = review()
    with monkeypatch.context() as patch, pytest.raises(AgentError, match=r"not saved.*No space left"):
        patch.setattr(os, "fsync", full)
        it.set(0, spam=True)
    assert it.todo[0] == 0
    it.set(0, spam=True)
    assert review().todo[0] == 1


def test_the_file_holds_no_text_of_the_rows():
    label(review(sample=5))
    assert "review " not in PATH.read_text()


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: review(fields=["spma"]), "Did you mean 'spam'"),
        (lambda: review(fields=["mood"]), "give a schema"),
        (lambda: review(sample=0), "sample cannot be 0"),
        (lambda: review(sample=5, show=["text", "spam"]), "stays hidden"),
        (lambda: review().set(60, spam=True), "from 0 to 59"),
        (lambda: review().set(0, spam="maybe"), "spam cannot be 'maybe'"),
        (lambda: review().set(0, spam=None), "spam cannot be None"),
        (lambda: review().set(0, ham=True), "no field 'ham'"),
        (lambda: review().estimate("spam"), "no random labels"),
        (lambda: review(reviews().assign(reviewed="May")).to_frame(), "'reviewed' of its own"),
        (lambda: (PATH.write_text("id,text\n1,a\n"), review()), "something other than labels"),
        (lambda: (PATH.write_text(json.dumps({"labels": 2})), review()), "newer"),
    ],
)
def test_bad_input_is_refused_with_its_fix(act, message):
    with pytest.raises(ValueError, match=message):
        act()


def test_labels_of_format_1_open():
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "labels-1" / PATH.name, PATH)
    it = review(sample=5)
    assert it.todo == []
    assert labels(it) == {0: (True, "picked"), 53: (pd.NA, "random")} | dict.fromkeys(
        (10, 22, 23, 31), (False, "random")
    )
    assert it.to_frame()["review_note"].dropna().tolist() == ["Too short to tell."]


def products(*rows):
    return pd.DataFrame(rows, columns=["text", "product"]).assign(spam=False)


@pytest.mark.filterwarnings("ignore:The sample no longer")
@pytest.mark.parametrize("sample", [None, 9])
def test_a_new_row_with_the_same_text_never_takes_a_label(sample):
    lamp, fan, other = ("It gets very hot", "lamp"), ("It gets very hot", "fan"), ("It came in a box", "mug")
    review(products(lamp, other), sample=sample).set(0, spam=True)
    later = review(products(fan, other, lamp), sample=sample)
    assert later.corrected()["spam"].tolist() == [False, False, True] and 0 in later.todo
    later.set(0, spam=False)
    later.set(2, spam=True)
    for rows in ([lamp, fan], [fan, lamp], [fan], [lamp]):
        assert review(products(*rows)).corrected()["spam"].tolist() == [row is lamp for row in rows]


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_of_rows_with_the_same_text_outlasts_sorting(seed):
    review(products(("It gets very hot", "lamp"))).set(0, spam=True)
    frame = products(*(("It gets very hot", f"p{n}") for n in range(30)))
    first = review(frame, sample=10)
    for position in first.todo:
        first.set(position, spam=position % 2 == 0)
    shuffled = review(frame.sample(frac=1, random_state=seed), sample=10)
    assert shuffled.todo == [] and labels(shuffled, "product") == labels(first, "product")


def test_a_label_outlasts_a_change_to_a_column_that_tells_no_rows_apart():
    frame = products(*[("It gets very hot", "lamp")] * 2, ("It came in a box", "mug"))
    review(frame).set(0, spam=True)
    for changed in (frame.assign(product="torch"), frame.drop(columns="product")):
        assert review(changed).corrected()["spam"].tolist() == [True, True, False]


def test_labels_of_format_1_tell_rows_with_the_same_text_apart():
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "labels-1" / "products.labels.jsonl", PATH)
    frame = products(*(("It gets very hot", name) for name in ("mug", "fan", "lamp")))
    assert labels(review(frame), "product") == {"lamp": (True, "picked"), "fan": (False, "picked")}
    assert labels(review(frame[1:2]), "product") == {"fan": (False, "picked")}


@pytest.mark.parametrize("sample", [None, 9])
def test_columns_that_are_not_shown_tell_rows_apart_too(sample):
    frame = products(("It gets very hot", "lamp"), ("It gets very hot", "fan"))
    review(frame[:1], show="text", sample=sample).set(0, spam=True)
    assert review(frame[::-1], show="text").corrected()["spam"].tolist() == [False, True]


def test_a_label_that_may_be_another_rows_is_pointed_out_until_it_is_given_again(capsys):
    def shown(it):
        it._ipython_display_()
        return capsys.readouterr().out

    review(products(("It gets very hot", "lamp"))).set(0, spam=True)
    later = review(products(("It came in a box", "mug"), ("It gets very hot", "fan")))
    assert "1 row (at 1) kept a label by text alone: a value in product has changed" in shown(later)
    later.set(1, spam=False)
    assert "kept a label" not in shown(later)
