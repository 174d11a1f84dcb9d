"""A packed job asks some rows singly too, and does not go on unasked if packing changes the answers."""

import random

import pytest

from agent_notebook import AgentError
from agent_notebook._rows.job import MapJob
from agent_notebook._rows.pack.agreement import agreements, compared_fields
from agent_notebook._values.tables.schema import parse_schema
from agent_notebook.testing import row_by_row, structured, text

ROWS = [f"The food at table {number} was fine." for number in range(400)]


def labelling(model, *, packed="yes", **more):
    def respond(request):
        label = packed if request.rows else "yes"
        return row_by_row(lambda row: structured({"label": label, **more}))(request)

    model.respond = respond


def asked(model):
    """The packs and the single rows since the last call."""
    packs = sum(bool(request.rows) for request in model.requests)
    counts = packs, len(model.requests) - packs
    model.requests.clear()
    return counts


@pytest.fixture
def label(make_agent, monkeypatch):
    """`label.said` is what the output of the last job says."""
    run = MapJob.run

    def watched(job, engine):
        try:
            return run(job, engine)
        finally:
            label.said = " ".join(getattr(block, "text", "") for block in job.transcript.blocks)

    def label(rows=ROWS, **options):
        options = {"schema": "label: yes|no", "pack": 25, "display": False} | options
        return make_agent(cache="auto").map(rows, "Is it good? {value}", **options)

    monkeypatch.setattr(MapJob, "run", watched)
    return label


def test_the_check_is_reported_and_recorded_and_another_size_has_its_own(model, label):
    labelling(model, why="free")
    schema = "label: yes|no, why: str"
    assert set(label(schema=schema).label) == {"yes"}
    said = label.said
    assert "agree in 50 of 50 rows (100%; 95% interval 93% to 100%), and two single answers in 50 (100%)" in said
    assert "Free text is not compared: why" in said
    assert asked(model) == (16 + 2, 100)
    for cache in ("auto", "only"):
        label(schema=schema, cache=cache)
        assert (label.said, asked(model)) == (said, (0, 0))
    label(schema=schema, pack=10)
    assert "not checked" in label.said and asked(model) == (0, 0)


def test_a_changed_answer_stops_the_job_every_time_until_the_pack_is_smaller(model, label):
    labelling(model, packed="no")
    for expected in ((2, 100), (0, 0)):
        with pytest.raises(AgentError, match=r"changes the answers.* 0 of 50 rows.*smaller --pack") as caught:
            label()
        assert asked(model) == expected and caught.value.frame.label.isna().all()
    labelling(model)
    assert set(label(pack=10).label) == {"yes"}
    assert asked(model) == (40 + 5, 0)


def test_rows_that_a_pack_leaves_out_are_not_compared_or_paid_for_again(model, label):
    model.respond = lambda request: structured({"answers": []} if request.rows else {"label": "yes"})
    with pytest.warns(UserWarning, match="could not be checked"):
        assert set(label(ROWS[:80]).label) == {"yes"}
    assert "valid answer: 80 rows" in label.said
    asked(model)
    label(ROWS[:80])
    assert asked(model) == (0, 0)


def test_free_text_and_small_jobs_ask_no_singles(model, label):
    labelling(model)
    label(schema="label: str")
    assert "free text is not compared" in label.said and asked(model) == (16, 0)
    label(ROWS[:30])
    assert "would cost too much of the saving" in label.said and asked(model) == (2, 0)


@pytest.mark.parametrize("rows", [50, 100])
def test_a_checked_job_sends_less_than_single_rows(model, label, rows):
    labelling(model)
    sent = []
    for pack in (1, 2, 25):
        label(ROWS[:rows], pack=pack, cache="off")
        sent.append(sum(sum(it for it in request.usage.values() if type(it) is int) for request in model.requests))
        asked(model)
    assert max(sent[1:]) < sent[0]


def test_a_comparison_goes_on_where_the_prompt_is_there_unpacked_too(model, make_agent):
    labelling(model, packed="no")
    agent, prompt = make_agent(cache="auto"), "Is it good? {value}"
    options = {"schema": "label: yes|no", "display": False, "score": lambda row, answer: answer["label"] == "no"}
    variants = {"single": prompt, "packed": {"pack": 25}}
    with pytest.warns(UserWarning, match="Packing 'packed' changes the answers"):
        trial = agent.compare(ROWS[:80], variants, **options)
    assert trial.best["pack"] == 25
    asked(model)
    with pytest.warns(UserWarning, match="changes the answers"):
        assert set(agent.map(ROWS[:80], **trial.best, display=False).label) == {"no"}
    assert asked(model) == (0, 0)
    with pytest.raises(AgentError, match="changes the answers"):
        agent.compare(ROWS[:200], prompt, pack=25, **options)


def test_noise_is_seldom_taken_for_a_change_and_a_change_is_found():
    chance, (readers, _) = random.Random(0), compared_fields(parse_schema("a: bool, b: int", one_row=True))

    def alarms(noise, change):
        def answer(flips):
            return {"a": chance.random() < flips, "b": int(chance.random() < noise)}

        runs = ([[answer(noise + change), answer(noise), answer(noise)] for _ in range(50)] for _ in range(300))
        return sum(agreements(readers, rows)[0].is_changed for rows in runs) / 300

    assert all(alarms(noise, 0) <= 0.02 for noise in (0.02, 0.1, 0.3, 0.5))
    assert alarms(0, 0.2) > 0.95 and alarms(0.05, 0.35) > 0.9


def test_lists_are_compared_in_any_order_and_items_by_field():
    readers, free = compared_fields(parse_schema("tags: list[int], notes: list[str], day: date", one_row=True))
    assert (list(readers), free) == (["tags", "day"], ["notes"])
    assert readers["tags"]({"tags": [2, 1]}) == readers["tags"]({"tags": [1, 2]}) != readers["tags"]({"tags": [1]})
    readers, free = compared_fields(parse_schema("name: str, age: int"))
    assert free == ["name"] and readers["age"]({"answer": [{"name": "a", "age": 3}]}) == [3]


def test_the_check_leaves_most_of_a_budget_to_the_rows(model, label):
    labelling(model)
    with pytest.warns(UserWarning, match="too much of the saving or the budget"):
        assert label(max_budget_usd=0.1).label.count() == len(ROWS)


def test_packing_is_given_up_where_no_pack_is_answered(model, label):
    model.respond = lambda request: text("No.").ending("refusal") if request.rows else structured({"label": "free"})
    assert label(schema="label: str", concurrency=1).label.count() == len(ROWS)
    packs, singles = asked(model)
    assert (packs < 15, singles) == (True, len(ROWS))
