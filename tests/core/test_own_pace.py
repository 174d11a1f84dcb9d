"""A job with no `concurrency`: its width and its rate limits on a clock of our own, and then end to end."""

import heapq
import itertools
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from statistics import median

import pandas as pd
import pytest
from support.engines import footer

from agent_notebook import Agent, AgentError, LimitError
from agent_notebook._claude.direct.client import rate_limits_in
from agent_notebook._core.progress import Progress
from agent_notebook._core.transcript import Summary
from agent_notebook._output.render.map_view import map_facts
from agent_notebook._rows.quota import Consumption, Quota
from agent_notebook._rows.width import CEILING, START, Flight, Width
from agent_notebook.testing import HttpError, Limits


@dataclass
class Run:
    seconds: float
    refused: int
    widths: list

    @property
    def usual_width(self):
        return median(self.widths[len(self.widths) // 2 :])


def simulate(rows, seconds=lambda row: 1.0, slots=10**3, limits=None, tokens=lambda: (500, 50), others=0.0):
    """`limits` are the arguments of a `Limits`. `others` is the requests a second that somebody else sends."""
    now, left, refused, resume_at, others_at = 0.0, rows, 0, 0.0, 0.0 if others else 1e9
    width, quota, chance, order = Width(), Quota(), random.Random(0), itertools.count()
    gate = limits and Limits(*limits, clock=lambda: now)
    flying, free_at, widths, (sent, written) = [], [0.0] * slots, [], tokens()
    while left or flying:
        send_at = max(now + quota.seconds_to_wait(sent * 0.8, now), resume_at) if left else 1e9
        send_at = send_at if len(flying) < width.now else 1e9
        land_at = flying[0][0] if flying else 1e9
        now = max(now, min(send_at, land_at, others_at)) + 1e-6
        if others_at <= now:
            others_at += chance.expovariate(others)
            with suppress(HttpError):
                gate.admit("m", {"input_tokens": sent}, {})
        elif land_at <= now:
            _, _, flight, charge, used, headers = heapq.heappop(flying)
            quota.settle(charge, used, rate_limits_in(headers), now)
            if used.requests:
                width.answered(flight, now - flight.sent_at, now)
                if gate:
                    gate.wrote("m", used.written)
            else:
                width.dropped(flight)
                left, refused, resume_at = left + 1, refused + 1, now + 1
        else:
            width.sent(flight := Flight(now, len(flying) + 1))
            charge, headers, used = quota.charge(sent * 0.8, now), {}, Consumption(1, sent, written)
            try:
                if gate:
                    gate.admit("m", {"input_tokens": sent}, headers)
                heapq.heappush(free_at, ends := max(heapq.heappop(free_at), now) + seconds(rows - left))
            except HttpError:
                ends, used = now + 0.02, Consumption()
            heapq.heappush(flying, (ends, next(order), flight, charge, used, headers))
            widths.append(width.now)
            now, left, (sent, written) = now + 0.002, left - 1, tokens()
    return Run(now, refused, widths)


def varied(seed, spread):
    chance = random.Random(seed)
    return lambda row: chance.lognormvariate(0, spread)


def test_a_server_with_room_is_soon_given_the_ceiling():
    assert simulate(640).seconds < 11
    run = simulate(10_000)
    assert (run.widths[0], max(run.widths)) == (START, CEILING)
    assert run.seconds < 10_000 / CEILING / 0.92


@pytest.mark.parametrize("spread", [0, 0.3, 1])
@pytest.mark.parametrize("slots", [1, 2, 8, 24])
def test_a_server_that_only_queues_is_kept_busy_with_few_waiting(slots, spread):
    for seed in range(3):
        run = simulate(1000, varied(seed, spread), slots)
        assert slots * 0.6 <= run.usual_width <= max(slots * (4 if spread == 1 else 2), 8 * (spread == 1))


@pytest.mark.parametrize("spread", [0.3, 1, 1.5])
def test_rows_that_vary_in_length_are_not_taken_for_a_queue(spread):
    assert {simulate(2000, varied(seed, spread)).usual_width for seed in range(6)} == {CEILING}


@pytest.mark.parametrize(
    "seconds", [lambda row: 1 + row / 50, lambda row: 1 if row < 20 else 8, lambda row: 1 if row < 900 else 8]
)
def test_nor_is_a_frame_that_is_sorted_by_length(seconds):
    assert simulate(3000, seconds).usual_width == CEILING


@pytest.mark.parametrize("bucket_seconds", [1, 5, 60])
@pytest.mark.parametrize(
    ("per_minute", "allowed"),
    [
        ({"requests": 60}, 1),
        ({"requests": 3000}, 50),
        ({"requests": 4000, "input-tokens": 600_000}, 20),
        ({"requests": 4000, "output-tokens": 240_000}, 20),
        ({"tokens": 840_000}, 20),
    ],
)
def test_a_stated_limit_is_nearly_reached_and_seldom_passed(per_minute, allowed, bucket_seconds):
    chance, rows = random.Random(1), 3000
    run = simulate(
        rows,
        varied(0, 0.3),
        limits=(per_minute, bucket_seconds),
        tokens=lambda: (chance.randint(200, 800), chance.randint(50, 350)),
    )
    assert run.seconds < rows / allowed / 0.9
    assert run.refused < rows / 100


@pytest.mark.parametrize("bucket_seconds", [2, 5, 60])
def test_room_is_left_for_others_on_the_same_key(bucket_seconds):
    run = simulate(4000, varied(0, 0.3), limits=({"requests": 3000}, bucket_seconds), others=25)
    assert run.seconds < 4000 / 25 / 0.9
    assert run.refused < 40


@pytest.mark.parametrize(
    ("limit", "left"),
    [("", "1"), ("many", "1"), ("0", "0"), ("nan", "1"), ("inf", "1"), ("9", "-1"), ("9", "10"), ("9", None)],
)
def test_a_garbled_limit_is_left_out(limit, left):
    stated = {"requests-limit": limit, "requests-remaining": left, "tokens-limit": "90", "tokens-remaining": "7"}
    headers = {f"anthropic-ratelimit-{name}": value for name, value in stated.items() if value is not None}
    assert rate_limits_in(headers) == {"tokens": (90, 7)}


def crowd(model, seconds=0.15, slots=1000, reply=lambda request: "Fine."):
    """How many requests the model held as each one came."""
    held, seen, room = set(), [], threading.Semaphore(slots)

    def respond(request):
        held.add(mine := object())
        seen.append(len(held))
        with room:
            time.sleep(seconds)
        held.remove(mine)
        return reply(request)

    model.respond = respond
    return seen


def mapped(rows, **options):
    return Agent().map(range(rows), "{value}", **{"display": False, "cache": "off", "confirm_usd": None} | options)


def test_only_a_direct_job_with_no_number_grows(model):
    seen = crowd(model, 0.3)
    assert mapped(100).answer.count() == 100
    assert max(seen) > 2 * START
    seen = crowd(model)
    mapped(30, concurrency=6)
    assert max(seen) == 6
    seen = crowd(model, 0.1)
    with ThreadPoolExecutor(16) as executor:
        mapped(30, executor=executor)
    assert max(seen) == START


def test_a_job_settles_near_a_servers_two_slots(model):
    """The answers are slow, so that a busy machine's delays do not hide the queue."""
    seen = crowd(model, 0.25, slots=2)
    assert mapped(100).answer.count() == 100
    assert median(seen[50:]) <= 4


def test_each_model_of_a_comparison_keeps_to_its_own_limit(model):
    model.limits = Limits({"requests": 1200}, seconds=0.5)
    frame, models = pd.DataFrame({"n": range(50), "label": "yes"}), ["haiku", "sonnet"]
    arrived = []
    model.respond = lambda request: arrived.append(time.monotonic()) or "yes"
    Agent().compare(frame, {"one": "{n}"}, models=models, truth="label", cache="off", display=False)
    assert (len(arrived), model.limits.refused) == (100, 0)
    assert arrived[-1] - arrived[0] < 4  # under one limit for both, it would take 4.5 s


def test_the_footer_gives_the_stated_limit_and_the_rows_in_flight(model, capsys):
    model.limits = Limits({"requests": 6000, "input-tokens": 180_000}, seconds=0.5)
    mapped(40, display=True)
    assert "rate limit about 30 requests/s" in footer(capsys)
    progress = Progress(9, 9, {})
    assert "7 in flight" in map_facts(Summary(in_flight=7), progress)
    assert "7 in flight" not in map_facts(Summary(in_flight=7, duration=1.0), progress)


def test_rows_in_flight_do_not_carry_a_job_past_the_question(model):
    """Answers grow long late, when the job would otherwise be wide."""
    model.count_tokens = True
    crowd(model, 0.25, reply=lambda request: "word" * (1000 if int(request.prompt) >= 28 else 1))
    with pytest.raises(LimitError, match="projected") as refusal:
        mapped(90, model="claude-sonnet-4-6", confirm_usd=0.5)
    assert float(re.search(r"spent \$([\d.]+\d)", str(refusal.value))[1]) > 0.1
    assert (len(model.requests) - 28) * 0.015 <= 0.5


def test_a_wide_job_whose_rows_begin_to_fail_sends_few_more(model):
    seen = crowd(model, 0.2, reply=lambda request: HttpError(400, "No") if int(request.prompt) >= 60 else "Fine.")
    with pytest.raises(AgentError, match="rows in a row failed"):
        mapped(2000)
    assert len(seen) < 60 + CEILING + 40
