"""`estimate`, and a review's estimates. tests/simulation checks how often the intervals hold."""

import io
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from agent_notebook import estimate
from agent_notebook._measure.review.estimates import estimate_of, live_figures
from agent_notebook._measure.review.labelling import Labelling

ROWS = 1000
FIGURES = ["estimate", "low", "high"]


@pytest.fixture
def rows():
    """The model says `spam` far too often, and reads `price` a fifth too high. `drawn` marks 150 random rows."""
    random = np.random.default_rng(0)
    spam, price = random.random(ROWS) < 0.2, random.gamma(4, 5, ROWS)
    topic = random.choice(["bill", "bug", "idea"], ROWS)
    columns = {"text": [f"message {n}" for n in range(ROWS)], "site": random.choice(["uk", "de", None], ROWS)}
    columns |= {"spam": pd.array(spam | (random.random(ROWS) < 0.15), dtype="boolean"), "price": price * 1.2}
    columns |= {"topic": pd.Categorical(np.where(random.random(ROWS) < 0.8, topic, "bug"), ["idea", "bug", "bill"])}
    columns |= {"true_spam": pd.array(spam, dtype="boolean"), "true_price": price, "true_topic": topic}
    return pd.DataFrame(columns | {"drawn": random.permutation(ROWS) < 150})


def of(rows, field, where=None, **options):
    truth = rows[f"true_{field}"].where(rows.drawn if where is None else where)
    return estimate(rows.assign(truth=truth), field, truth="truth", **options)


def width(found):
    return found.high[0] - found.low[0]


def review(rows, path, sample=100):
    return Labelling(rows[["text", "site", "spam", "price"]], ["spam", "price"], path / "labels.jsonl", None, sample, 0)


def label(labelling, rows, positions):
    for at in positions:
        labelling.set(at, {"spam": bool(rows.true_spam[at]), "price": float(rows.true_price[at])})


@pytest.mark.parametrize(("field", "value"), [("spam", True), ("price", "mean"), ("topic", "idea")])
def test_labels_correct_the_model_and_the_model_narrows_the_labels(rows, field, value):
    true = rows[f"true_{field}"]
    true = true.mean() if value == "mean" else (true == value).mean()
    found, alone = of(rows, field), of(rows.assign(**{field: None}), field)
    assert list(found.columns) == ["value", *FIGURES, "model_only", "rows", "labelled"]
    first = found.iloc[0]
    assert (first.value, first.rows, first.labelled, found.attrs["notes"]) == (value, ROWS, 150, [])
    assert first.low < true < first.high
    assert not first.low < first.model_only < first.high
    assert width(found) < width(alone[alone.value == value].reset_index())
    assert alone.model_only.isna().all()
    assert "labels alone" in alone.attrs["notes"][0]


def test_shares_sum_to_one_lie_in_their_intervals_and_are_exact_with_every_label():
    random = np.random.default_rng(1)
    for _ in range(40):
        size, classes = random.integers(2, 40), [*"abcde"[: random.integers(1, 6)]]
        frame = pd.DataFrame({"said": random.choice([*classes, None], size), "all": random.choice(classes, size)})
        frame["some"] = frame["all"].where(random.permutation(size) < random.integers(1, size))
        frame["said"] = pd.Categorical(frame.said, classes)
        found = estimate(frame, "said", truth="some")
        assert found.estimate.sum() == pytest.approx(1)
        assert ((found.low >= 0) & (found.low <= found.estimate) & (found.estimate <= found.high)).all()
        assert (found.high <= 1 + 1e-12).all()
        whole = estimate(frame, "said", truth="all")
        for figure in FIGURES:
            assert list(whole[figure]) == pytest.approx([(frame["all"] == it).mean() for it in whole.value])


def test_a_frame_with_no_column_of_answers_gives_the_labels_own_share(rows):
    frame = pd.DataFrame({"text": rows.text, "spam_truth": rows.true_spam.where(rows.drawn)})
    for field in ("spam", "spam_truth"):
        found = estimate(frame, field, truth="spam_truth")
        assert found.estimate[0] == pytest.approx(frame.spam_truth.mean())
        assert 0.1 < width(found) < 0.14


def test_a_mean_is_exact_with_every_label(rows):
    rows.loc[:9, "price"] = None
    assert list(estimate(rows, "price", truth="true_price").loc[0, FIGURES]) == pytest.approx(
        [rows.true_price.mean()] * 3
    )


@pytest.mark.parametrize("field", ["spam", "price", "topic"])
def test_every_kind_of_frame_and_a_csv_file_give_the_same(rows, field):
    rows["truth"] = rows[f"true_{field}"].where(rows.drawn)
    expected = estimate(rows, field, truth="truth", by="site").sort_values(["site", "value"])
    for frame in (pl.from_pandas(rows), pa.table(rows), pd.read_csv(io.StringIO(rows.to_csv()))):
        found = estimate(frame, field, truth="truth", by="site").sort_values(["site", "value"])
        pd.testing.assert_frame_equal(found.reset_index(drop=True), expected.reset_index(drop=True))


def test_truth_and_answers_as_people_type_them(rows):
    expected = of(rows, "spam")
    typed = rows.true_spam.map({True: "Yes ", False: "no"})
    assert of(rows.assign(true_spam=typed), "spam").equals(expected)
    assert of(rows.assign(spam=rows.spam.astype(int)), "spam").loc[0, FIGURES].equals(expected.loc[0, FIGURES])
    words = np.where(rows.spam, np.where(rows.index % 3, "yes", "Yes."), "no")
    found = of(rows.assign(spam=words, true_spam=typed), "spam")
    assert list(found.value) == ["no", "yes"]
    assert list(found.loc[1, FIGURES]) == pytest.approx(list(expected.loc[0, FIGURES]))


def test_each_group_is_estimated_by_itself_and_one_with_no_labels_is_not(rows):
    rows["odd"] = rows.index % 2 == 1
    found = of(rows, "spam", rows.drawn & (rows.site != "uk"), by=["site", "odd"])
    shares = found[found.value].set_index(["site", "odd"])
    assert list(found.site[::4].fillna("null")) == ["de", "uk", "null"]
    assert shares.rows.sum() == ROWS
    assert shares.loc["uk"][FIGURES].isna().all(axis=None)
    assert shares.loc["uk"].model_only.notna().all()
    assert found.attrs["notes"] == ["No estimate for 2 groups with no labels."]
    part = of(rows[(rows.site == "de") & rows.odd], "spam")
    assert list(shares.loc["de"].loc[True, FIGURES]) == list(part.loc[0, FIGURES])


def test_one_label_gives_a_mean_no_interval(rows):
    found = of(rows, "price", rows.index == 500)
    assert found[["low", "high"]].isna().all(axis=None)
    assert "no interval" in found.attrs["notes"][0]


@pytest.mark.parametrize("field", ["spam", "price"])
def test_failed_rows_count_though_they_are_unlike_the_rest(rows, field):
    failed = (rows.true_spam & (rows.index % 4 > 0)) if field == "spam" else rows.true_price > 30
    rows[field], rows["agent_error"] = rows[f"true_{field}"].mask(failed), np.where(failed, "refused", None)
    found = of(rows, field)
    assert found.model_only[0] < found.low[0] < rows[f"true_{field}"].mean() < found.high[0]
    note = f"No answer for {failed.sum()} rows ({(failed & rows.drawn).sum()} labelled)"
    for shown in (found.attrs["notes"][0], repr(found), found.round(2)._repr_html_()):
        assert note in shown
    assert type(pickle.loads(pickle.dumps(found))) is pd.DataFrame


def test_a_wild_answer_does_not_carry_the_mean_away_but_may_be_right(rows):
    rows.loc[rows.index[~rows.drawn][0], "price"] = 1e6
    found = of(rows, "price")
    assert found.estimate[0] == pytest.approx(rows.true_price.mean(), rel=0.02)
    assert found.high[0] > 800


def test_only_random_marks_count_and_a_skipped_row_may_be_anything(rows):
    picked = ~rows.drawn & rows.spam
    rows["reviewed"] = np.where(rows.drawn, "random", np.where(picked, "picked", None))
    found = of(rows, "spam", rows.drawn | picked)
    assert found.equals(of(rows.drop(columns="reviewed"), "spam"))
    assert found.attrs["notes"] == [f"{picked.sum()} picked labels left out: only random ones count."]
    skipped = rows.index.isin(rows.index[rows.drawn][:15])
    for field, values in (
        ("spam", (True, False)),
        ("price", rows.true_price[rows.drawn & ~skipped].agg(["min", "max"])),
    ):
        wide = of(rows, field, rows.drawn & ~skipped)
        assert "15 skipped rows" in wide.attrs["notes"][0]
        for value in values:
            filled = of(rows.assign(**{f"true_{field}": rows[f"true_{field}"].mask(skipped, value)}), field)
            assert wide.low[0] < filled.estimate[0] < wide.high[0]


def test_null_as_an_answer_is_a_value_or_is_left_out_of_a_mean(rows):
    for name in ("spam", "true_spam", "price", "true_price"):
        rows[name] = rows[name].mask(rows.index % 4 == 0)
    rows["agent_error"] = None
    with pytest.raises(ValueError, match="may be that answer, or a row that nobody labelled"):
        of(rows, "spam")
    rows["reviewed"] = np.where(rows.drawn, "random", None)
    shares, mean = of(rows, "spam"), of(rows, "price")
    assert (shares.value[2], shares.estimate[2]) == (None, pytest.approx(0.25, abs=0.01))
    assert mean.low[0] < rows.true_price.mean() < mean.high[0]
    assert mean.estimate[0] == pytest.approx(rows.true_price.mean(), rel=0.02)
    assert mean.attrs["notes"] == ["The mean is of the rows where price is not null."]


def test_labels_that_are_plainly_not_random_are_refused(rows):
    first = np.arange(ROWS) < 100
    for frame, field, where, reason in [
        (rows, "spam", rows.drawn & rows.spam & (rows.index < 600), "unlike the rest"),
        (rows.sort_values("price"), "price", first, "unlike the rest"),
        (rows.assign(day=np.arange(ROWS) // 30), "spam", first, "sorted by 'day'"),
    ]:
        with pytest.raises(ValueError, match=f"not random.*{reason}"):
            of(frame, field, where)
    assert "only if the frame was shuffled" in of(rows, "spam", first).attrs["notes"][0]
    by_site = rows.sort_values("site")
    assert of(by_site, "spam", by_site.drawn & (by_site.site == "de"), by="site").labelled[0] > 0


@pytest.mark.parametrize(
    ("field", "options", "message"),
    [
        ("spma", {}, "no column 'spma'.*spam"),
        ("spam", {"truth": "nothing"}, "truth column 'nothing' is not in"),
        ("spam", {"truth": [True]}, "name of a column"),
        ("spam", {"truth": "blank"}, "is empty"),
        ("spam", {"truth": "true_topic"}, "could never match"),
        ("site", {"truth": "true_topic"}, "No label is one of the values"),
        ("text", {}, "too many for shares"),
        ("tags", {}, "no share or mean"),
        ("spam", {"by": "sight"}, "no column 'sight'"),
        ("spam", {"by": "tags"}, "list or a dict"),
        ("spam", {"by": "value"}, "of its own"),
    ],
)
def test_bad_input(rows, field, options, message):
    rows = rows.assign(blank=None, value=1, tags=[["a"]] * ROWS)
    with pytest.raises(ValueError, match=message):
        estimate(rows, field, **{"truth": "true_spam"} | options)


def test_a_review_its_frame_and_its_live_figures_agree(rows, tmp_path):
    labelling = review(rows, tmp_path)
    assert live_figures(labelling, "spam") is None
    skipped, *others = labelling.todo
    labelling.skip(skipped)
    label(labelling, rows, others)
    for field in ("spam", "price"):
        found, live = estimate_of(labelling, field), live_figures(labelling, field)
        from_frame = estimate(labelling.to_frame(), field, truth=f"{field}_truth")
        pd.testing.assert_frame_equal(from_frame, found)
        assert live.lines == list(found.iloc[:, :5].itertuples(index=False))
        assert live.notes == found.attrs["notes"] == from_frame.attrs["notes"] != []
        assert (live.labelled, live.accuracy) == (99, (rows[field] == rows[f"true_{field}"])[others].mean())
    assert estimate_of(labelling, "spam", "site").labelled.sum() == 2 * 99


@pytest.mark.parametrize("field", ["spam", "price"])
def test_the_labels_to_halve_an_interval_about_halve_it(rows, tmp_path, field):
    labelling = review(rows, tmp_path, ROWS)
    label(labelling, rows, labelling.todo[:60])
    before, more = estimate_of(labelling, field), live_figures(labelling, field).to_halve
    label(labelling, rows, labelling.todo[:more])
    assert math.isclose(width(estimate_of(labelling, field)) / width(before), 0.5, abs_tol=0.12)


def test_live_figures_say_why_a_stale_sample_gives_none(rows, tmp_path):
    earlier = review(rows[:500], tmp_path, 40)
    label(earlier, rows, earlier.todo)
    live = live_figures(review(rows, tmp_path, 40), "spam")
    assert live.lines == []
    assert "no longer stands for the frame" in live.notes[0]


def test_the_frame_of_a_stale_sample_does_not_pass_old_rows_off_as_all(tmp_path):
    """The model never finds spam, and only the new rows have any."""
    rows = pd.DataFrame({"text": [f"row {at}" for at in range(1000)], "spam": False})
    earlier = Labelling(rows[:800], ["spam"], tmp_path / "labels.jsonl", None, 200, 0)
    for at in earlier.todo:
        earlier.set(at, {"spam": False})
    with pytest.warns(UserWarning, match="no longer stands.*will count as picked"):
        frame = Labelling(rows, ["spam"], earlier.path, None, 200, 0).to_frame()
    assert frame.spam_truth.notna().sum() == 200
    assert estimate(frame, "spam", truth="spam_truth").query("value").high.item() > 0.2


def test_a_skip_counts_in_the_frame_of_a_field_that_can_be_null(tmp_path):
    moods = pd.Categorical(["good", "bad", None, "good"] * 50, categories=["good", "bad"])
    rows = pd.DataFrame({"text": [f"row {at}" for at in range(200)], "mood": moods, "agent_error": None})
    labelling = Labelling(rows, "mood: good|bad?", tmp_path / "labels.jsonl", None, 60, 0)
    for place, at in enumerate(labelling.todo):
        if place % 6:
            labelling.set(at, {"mood": None if pd.isna(moods[at]) else moods[at]})
        else:
            labelling.skip(at)
    found = estimate(labelling.to_frame(), "mood", truth="mood_truth")
    pd.testing.assert_frame_equal(found, estimate_of(labelling, "mood"))
    assert "10 skipped rows" in found.attrs["notes"][0]


def test_a_review_with_no_answers_has_live_figures_but_not_for_free_text_or_a_list(rows, tmp_path):
    schema = "mood: good|bad, cost: float, gist: str, tags: list[str]"
    labelling = Labelling(rows[["text"]], schema, tmp_path / "labels.jsonl", None, 20, 0)
    for place, at in enumerate(labelling.todo):
        labelling.set(at, {"mood": "bad" if place % 4 else "good", "cost": place, "gist": f"on {at}", "tags": ["a"]})
    mood, cost, gist, tags = (live_figures(labelling, name) for name in labelling.fields)
    assert [line[:2] for line in mood.lines] == [("good", pytest.approx(0.25)), ("bad", pytest.approx(0.75))]
    assert (cost.lines[0].estimate, cost.accuracy, gist, tags) == (9.5, None, None, None)
