"""Finding the rate that an account allows, on a clock of our own."""

import heapq
from collections import Counter

import pytest

from agent_notebook._rows.pace import Pace


def bucket(rate):
    tokens, last = rate, 0.0

    def accepts(now):
        nonlocal tokens, last
        tokens, last = min(rate, tokens + (now - last) * rate), now
        tokens -= (accepted := tokens >= 1)
        return accepted

    return accepts


def each_second(rate):
    counts = Counter()
    return lambda now: counts.update([int(now)]) or counts[int(now)] <= rate(now)


def simulate(accepts, rows, concurrency, latency, starting=0):
    """The seconds taken, the share of requests that were refused, and the rate that was found."""
    now, left, refused, flying = 0.0, rows, 0, []
    pace = Pace(concurrency, lambda: now)
    while left or flying:
        wait = pace.seconds_to_wait if left and len(flying) < pace.in_flight else 1e9
        if flying and flying[0][0] <= now + wait:
            landed, accepted = heapq.heappop(flying)
            now = max(now, landed)
            if accepted:
                pace.succeeded()
            else:
                pace.rate_limited(1)
                left, refused = left + 1, refused + 1
        elif wait:
            now += wait + 1e-4
        else:
            pace.sending()
            now = max(now, starting)
            now, left, accepted = now + 0.004, left - 1, accepts(now)
            heapq.heappush(flying, (now + (latency if accepted else 0.03), accepted))
    return now, refused / (rows + refused), pace.allowed_rate


@pytest.mark.parametrize(("concurrency", "latency"), [(8, 0), (64, 0.2), (64, 1), (128, 1)])
@pytest.mark.parametrize("limiter", [lambda: bucket(50), lambda: each_second(lambda now: 50)])
def test_a_limit_is_nearly_reached_with_few_refusals(limiter, concurrency, latency):
    seconds, refused, found = simulate(limiter(), 3000, concurrency, latency)
    assert (3000 / seconds >= 45, refused < 0.05, 45 <= found <= 51) == (True, True, True)


def test_a_limit_that_is_lifted_is_left_behind():
    seconds, _, found = simulate(each_second(lambda now: 30 if now < 5 else 1000), 30_000, 64, 0)
    assert seconds < 30_000 / 30 / 4
    assert found > 100


@pytest.mark.parametrize(("concurrency", "latency"), [(16, 0.05), (64, 0.2), (64, 1), (256, 5)])
def test_the_time_that_an_engine_takes_to_start_is_not_taken_for_a_limit(concurrency, latency):
    seconds, refused, found = simulate(bucket(30), 6000, concurrency, latency, starting=4)
    assert (6000 / seconds >= 27, refused < 0.05, 27 <= found <= 31) == (True, True, True)


def test_a_pause_for_the_user_is_not_taken_for_a_limit():
    now = 0.0
    pace = Pace(64, lambda: now)
    pace.sending()
    pace.succeeded()
    now += 60
    pace.discount_pause(60)
    for _ in range(50):
        pace.sending()
    pace.rate_limited(1)
    now += 1
    pace.sending()
    assert pace.allowed_rate == 50
