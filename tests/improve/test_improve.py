"""A prompt is rewritten from training rows alone, and judged once on the others."""

import random
import re
import shutil
import threading
import warnings
import zlib
from pathlib import Path

import pandas as pd
import PIL.Image
import polars as pl
import pytest
from support.waiting import until
from support.world import PROMPT, SCHEMA, is_lesson, lesson_in, numbers_in, student, teacher, tickets, world

from agent_notebook import AgentError, LimitError, StoppedError
from agent_notebook.testing import HttpError, structured


@pytest.fixture
def improve(make_agent, model):
    model.respond = world()

    def run(frame=None, prompt=PROMPT, agent=None, **options):
        options = {"schema": SCHEMA, "truth": "gold", "display": False, "model": "haiku"} | options
        return (agent or make_agent()).improve(tickets() if frame is None else frame, prompt, **options)

    return run


def lessons(model):
    return list(filter(is_lesson, model.requests))


def test_rules_are_found_on_training_rows_and_proved_on_the_others(improve, model, agent):
    found = improve(teacher="sonnet")
    assert found.history["score"].tolist() == pytest.approx([0.4, 0.6, 0.8, 1], abs=0.1)
    assert found.history["outcome"].tolist() == ["original", "kept", "kept", "kept"]
    assert found.comparison.summary[["prompt", "n", "score"]].values.tolist() == [
        ["improved", 40, 1],
        ["original", 40, 0.4],
    ]
    assert "The new prompt is better by 60 points on 40 held-out rows: 100% against 40% (p < 0.001)" in repr(found)
    held_out = set(found.comparison.rows["row"])
    search, test = model.requests[:-80], model.requests[-80:]
    assert all(numbers_in(it).isdisjoint(held_out) for it in search) and all(numbers_in(it) <= held_out for it in test)
    assert {it.body["model"].split("-")[1] for it in lessons(model)} == {"sonnet"}
    assert not any("private" in it.text or "gold" in it.prompt for it in model.requests if not is_lesson(it))
    assert not any("private" in it.text for it in lessons(model))
    model.requests.clear()
    labelled = agent.map(tickets(), **found.best)
    assert (found.best["prompt"], (labelled.urgent == labelled.gold).all(), model.requests) == (found.prompt, True, [])


def test_a_re_run_asks_for_nothing_and_one_that_ended_early_resumes(improve, model):
    whole, requests = improve(cache_dir="whole"), len(model.requests)
    model.requests.clear()
    assert improve(cache_dir="whole", cache="only").history.equals(whole.history) and not model.requests
    with pytest.raises(LimitError, match="budget") as caught:
        improve(max_budget_usd=0.005, teacher="haiku")
    so_far = caught.value.improvement
    assert (so_far.comparison, so_far.best["prompt"], "not yet tested" in repr(so_far)) == (None, so_far.prompt, True)
    assert so_far.prompt == whole.history["prompt"][len(so_far.history) - 1] != PROMPT
    assert improve(teacher="haiku").prompt == whole.prompt and len(model.requests) == requests


def test_a_stop_while_the_teacher_thinks_keeps_the_best_so_far(improve, model, agent, gate):
    model.respond = world(lambda it: teacher(it) if len(lessons(model)) < 2 else str(gate.wait()))
    threading.Thread(target=lambda: (until(lambda: len(lessons(model)) == 2), agent.close())).start()
    with pytest.raises(StoppedError) as caught:
        improve(agent=agent)
    assert caught.value.improvement.history["outcome"].tolist() == ["original", "kept"]


def test_one_estimate_covers_every_round_before_anything_is_sent(improve, model):
    def projected(rounds):
        with pytest.raises(LimitError, match="projected") as caught:
            improve(confirm_usd=0.001, rounds=rounds, model="sonnet")
        return float(re.search(r"\$([\d.]*\d)", str(caught.value))[1])

    assert projected(20) > 5 * projected(1) and not model.requests


@pytest.mark.parametrize(
    ("proposal", "fault"),
    [
        ("The answer is {gold}. Ticket: {text}", "adds {gold}"),
        ("From {email}. Ticket: {text}", "adds {email}"),
        ("Is it urgent?", "lacks {text}"),
        ("Ticket: {text!s}", "adds {text!s}"),
        ("Ticket: {text} {topic}", "not one of the placeholders"),
        (PROMPT, "tried already"),
    ],
)
def test_a_proposal_that_changes_the_placeholders_is_sent_back_and_then_dropped(improve, model, proposal, fault):
    model.respond = world(lambda request: proposal)
    found = improve(tickets(20), rounds=1)
    assert (found.history["outcome"][1], found.best["prompt"], len(model.requests)) == ("dropped", PROMPT, 22)
    assert fault in lessons(model)[1].prompt and fault in found.history["reason"][1]
    assert "No gain: no better prompt was found in 1 round" in repr(found)


def test_a_prompt_that_quotes_rows_is_pointed_out_and_loses_where_it_was_not_fitted(improve, model):
    def by_heart(request):
        prompt, rows = lesson_in(request)
        return "".join(f"Urgent: {row['input']['text']}\n" for row in rows if row["truth"]) + prompt

    def answer(request):
        rules, _, ticket = request.prompt.rpartition("Ticket: ")
        if (number := min(numbers_in(request) if not rules.startswith("Urgent") else {-1})) >= 0:
            unfitted.add(number)
        is_fitted = int(ticket.split()[1]) in training
        return [
            structured(
                {
                    "urgent": f"Urgent: {ticket}\n" in rules
                    or ("Urgent" in rules and not is_fitted and "login" in ticket)
                }
            )
        ]

    unfitted, training = set(), set()
    model.respond = world(lambda it: (training.update(unfitted), by_heart(it))[1], answer)
    with pytest.warns(UserWarning, match="quotes 12 training rows"):
        found = improve(rounds=1)
    assert (found.best["prompt"], found.prompt.count("Urgent:")) == (PROMPT, 12)
    assert re.search(
        r"No gain: on 40 held-out rows, the new prompt scores \d+% against 40%. The original is kept", repr(found)
    )


def test_another_try_at_the_same_held_out_rows_is_said(improve):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        improve(rounds=1)
        assert "no fresh test" not in repr(improve(tickets().sample(frac=1, random_state=0), rounds=1))
    with pytest.warns(UserWarning, match="These held-out rows were already used by 1 run with other settings"):
        assert "no fresh test" in repr(improve(rounds=2))


def test_a_search_that_ends_on_invalid_answers_says_so_and_shows_a_reply(improve, model, capsys):
    model.respond = lambda request: "I would rather chat."
    with pytest.raises(AgentError, match="rows in a row failed"):
        improve(display=True)
    assert re.search(r"\d+ of the answers were invalid.*I would rather chat", capsys.readouterr().out)


def test_another_seed_or_rows_that_were_learnt_from_are_no_fresh_test(improve):
    held_out = improve(rounds=1).comparison.rows["row"]
    with pytest.warns(UserWarning, match="These held-out rows were already used by 1 run"):
        improve(tickets().drop(held_out), rounds=1)
    with pytest.warns(UserWarning, match="already used by 2 runs"):
        improve(rounds=1, seed=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        improve(tickets(200)[100:], rounds=1)


@pytest.mark.parametrize("seed", range(3))
def test_a_row_in_other_case_or_spacing_is_never_a_second_row(improve, model, seed, capsys):
    frame = tickets(30)
    spellings = [frame.text, frame.text + " ", frame.text.str.replace("a ticket", "A\N{NO-BREAK SPACE} Ticket")]
    frame = pd.concat([frame.assign(text=it) for it in spellings], ignore_index=True)
    found = improve(frame.sample(frac=1, random_state=seed), rounds=1, seed=seed, display=True)
    held_out = set(found.comparison.rows["row"] % 30)
    assert found.comparison.summary["n"].tolist() == [len(held_out)] * 2 == [12, 12]
    assert all(numbers_in(it).isdisjoint(held_out) for it in model.requests[:-24])
    assert "60 rows left out, for repeating another" in capsys.readouterr().out


def test_a_reply_with_two_blocks_is_sent_back_and_an_example_inside_one_is_kept(improve, model):
    prompt = 'smoke is urgent. As in:\n```\n{"urgent": true}\n```\nTicket: {text}'
    replies = iter([f"It was:\n```\n{PROMPT}\n```\nNow:\n```\nsmoke is urgent. {PROMPT}\n```", f"````\n{prompt}\n````"])
    model.respond = world(lambda request: next(replies))
    assert improve(rounds=1).prompt == prompt and "one fenced block" in lessons(model)[1].prompt


@pytest.mark.parametrize("rows", [20, 100])
def test_a_rewrite_that_the_service_rejects_is_dropped_and_the_search_goes_on(improve, model, rows):
    model.respond = world(
        lambda it: f"Endless. {PROMPT}" if "round 1" in it.prompt else teacher(it),
        lambda it: HttpError(400, "prompt is too long") if "Endless" in it.prompt else student(it),
    )
    found = improve(tickets(rows), rounds=2)
    assert found.history["outcome"].tolist() == ["original", "dropped", "kept"]
    assert "too long" in found.history["reason"][1] and found.comparison.summary["failed"].sum() == 0


def test_words_that_all_rows_share_are_put_down_to_one(improve, model):
    frame = tickets(40).assign(text=lambda it: "Sent from the help desk form on the main site, " + it.text)
    model.respond = world(lambda it: f"smoke is urgent. Not: {lesson_in(it)[1][0]['input']['text']}. {PROMPT}")
    with pytest.warns(UserWarning, match="quotes 1 training row ") as caught:
        found = improve(frame, rounds=1)
    assert re.search(r"number (\d+)", found.prompt)[1] in str(caught[0].message).partition("(")[2]


def test_earlier_looks_are_read_from_their_stored_form(improve):
    from agent_notebook._records.folder import digest_of, on_this_machine

    path = on_this_machine("held_out", f"{digest_of(str(Path('.agent_notebook').absolute()))}.jsonl")
    path.parent.mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "held-out" / "looks.jsonl", path)
    with pytest.warns(UserWarning, match="already used by 1 run"):
        improve(rounds=1)


@pytest.mark.parametrize("seed", range(3))
def test_the_split_keeps_classes_in_proportion_and_copies_together(improve, model, seed):
    model.respond = world(lambda request: PROMPT)
    frame = tickets(60).assign(gold=lambda it: it.index < 10)
    frame = pl.from_pandas(pd.concat([frame, frame.iloc[random.Random(seed).sample(range(60), 15)]]))
    rows = improve(frame, rounds=1, seed=seed, holdout=0.5).comparison.rows
    held_out = frame[rows["row"].tolist()]
    assert held_out.unique()["gold"].value_counts(sort=True)["count"].to_list() == [25, 5]
    assert len(held_out) == frame["text"].is_in(held_out["text"].to_list()).sum()


def test_the_teacher_gets_a_judges_reason_a_reviews_note_and_the_pictures(improve, model):
    def judge_or_student(request):
        return structured({"reason": "too curt", "score": 0}) if "You judge" in request.text else student(request)

    model.respond = world(lambda request: "{text} Again.", judge_or_student)
    improve(tickets(20), truth=None, judge="1 if it is polite", rounds=1)
    assert lesson_in(lessons(model)[0])[1][0]["judge's reason"] == "too curt"
    photos = [PIL.Image.new("RGB", (4, 4), (number, 0, 0)) for number in range(40)]
    reviewed = tickets(40).rename(columns={"gold": "urgent_truth"}).assign(review_note="Mind this.", photo=photos)
    reviewed = reviewed.assign(
        urgent_truth=lambda it: it.urgent_truth.where(it.index < 30), reviewed=["random"] * 30 + [None] * 10
    )
    model.requests.clear()
    improve(reviewed, "{photo} Ticket: {text}", truth="urgent_truth", rounds=1)
    assert lesson_in(lessons(model)[0])[1][0]["reviewer's note"] == "Mind this."
    assert lessons(model)[0].text.count('"image/png"') == 8
    assert max(number for request in model.requests for number in numbers_in(request)) == 29


def test_an_error_is_made_smaller_and_f1_larger(improve, model):
    assert improve(metric="f1").history["score"].iloc[[0, -1]].tolist() == [0, 1]
    model.respond = world(
        lambda it: f"More! {lesson_in(it)[0]}", lambda it: [structured({"n": it.prompt.count("More")})]
    )
    found = improve(tickets(30).assign(gold=2), schema="n: int", metric="mae")
    assert (found.history["score"].tolist(), "better by 2" in repr(found)) == ([2, 1, 0], True)


def test_a_teacher_that_cannot_be_reached_ends_the_run(improve, model):
    model.respond = world(lambda request: HttpError(404))
    with pytest.raises(AgentError, match="Choose another with --teacher") as caught:
        improve(tickets(20), teacher="claude-gone")
    assert (len(caught.value.improvement.history), len(model.requests) - len(lessons(model))) == (1, 12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frame": tickets(19)}, "at least 20 distinct rows"),
        ({"frame": pd.concat([tickets(10)] * 9)}, "There are 10"),
        ({"holdout": 0.05}, "at least 160"),
        ({"holdout": 40}, "between 0 and 1"),
        ({"rounds": 0}, "rounds cannot be 0"),
        ({"truth": None}, "Give a truth, a score or a judge"),
        ({"prompt": ["a {text}", "b {text}"]}, "One prompt"),
        ({"prompt": "{text} {gold}"}, "is the truth"),
        ({"models": ["haiku", "sonnet"]}, "for one model"),
    ],
)
def test_bad_input_is_refused_before_anything_is_spent(improve, model, options, message):
    with pytest.raises(ValueError, match=message):
        improve(**options)
    assert not model.requests


@pytest.mark.timeout(600)
def test_where_no_prompt_is_better_a_gain_is_seldom_declared(improve, model):
    """Each answer is a coin that its prompt and row decide, so the search always finds a lucky prompt."""
    model.respond = world(
        lambda request: f"Try {zlib.crc32(request.prompt.encode())}. Ticket: {{text}}",
        lambda request: [structured({"urgent": random.Random(request.prompt).random() < 0.5})],
    )
    runs = [
        improve(tickets(50), f"Run {run}. Ticket: {{text}}", rounds=3, holdout=0.6, cache="off", cache_dir=str(run))
        for run in range(40)
    ]
    assert sum(it.prompt != it.history["prompt"][0] for it in runs) > 20
    assert sum("is better" in repr(it) for it in runs) <= 2


def test_the_cost_of_1000_rows_is_what_a_map_then_pays(improve, model, agent, capsys):
    model.count_tokens = True
    model.respond = world(lambda request: f"smoke is urgent. {'Think well. ' * 100}{PROMPT}")
    found = improve(rounds=1, display=True)
    said = re.search(r"new prompt costs \$([\d.]+), and the original \$([\d.]*\d)", capsys.readouterr().out)
    for prompt, usd in zip((found.prompt, PROMPT), said.groups(), strict=True):
        before = agent.cost_usd
        agent.map(tickets(150)[100:], **found.best | {"prompt": prompt}, display=False)
        assert float(usd) == pytest.approx((agent.cost_usd - before) * 20, rel=0.03)
