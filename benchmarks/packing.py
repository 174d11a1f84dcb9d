"""What --pack saves, in tokens and under a limit on requests. A scripted model says nothing of accuracy."""

from __future__ import annotations

import argparse
import asyncio
import json
import random
import sys
import tempfile
import time
import warnings
import zlib
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from agent_notebook import Agent
from agent_notebook.testing import Limits, Request, ScriptedModel, row_by_row, structured, text, tool

from .labellers import MODEL
from .local_model import read_reviews
from .model import Row

TASK = "Is this review positive or negative?\n\n"
PACK, MANY, CHATLAS_ROWS = 25, 10_000, 500
REQUESTS_A_MINUTE, FIRST_TOKEN_SECONDS, TOKENS_A_SECOND = 50, 1.0, 50
CLOCK = 20  # times as fast as a real one
_LOOP = asyncio.new_event_loop()  # chatlas closes a client only when it is collected, and needs its loop then


class Label(BaseModel):
    mood: Literal["negative", "positive"]


def mood_of(prompt: str) -> str:
    """Arbitrary, but a row's own, so that an answer on the wrong row shows."""
    return ("negative", "positive")[zlib.crc32(prompt.encode()) % 2]


@row_by_row
def _label(request: Request):
    return structured({"mood": mood_of(request.prompt)})


def _label_in_time(request: Request):
    time.sleep(FIRST_TOKEN_SECONDS / CLOCK)
    if request.tools == ["StructuredOutput"]:
        return _label(request).paced(chunk=100)
    label = {"mood": mood_of(request.prompt)}
    return (tool(request.tools[0], **label) if request.tools else text(json.dumps(label))).paced(chunk=100)


def more_like(reviews: list[str], count: int) -> list[str]:
    """Distinct rows of the same mean length: the first half of one review's words, and the second of another's."""
    chance, words, made = random.Random(0), [review.split() for review in reviews], dict.fromkeys(reviews)
    for _ in range(20 * count):
        first, second = chance.choices(words, k=2)
        made[" ".join(first[: len(first) // 2] + second[len(second) // 2 :])] = None
        if len(made) >= count:
            return list(made)[:count]
    sys.exit(f"{len(reviews)} reviews are too few to make {count:,} distinct rows of. Give a larger file.")


def _map(reviews: list[str], pack: int) -> float:
    """It returns the cost."""
    with tempfile.TemporaryDirectory() as records, Agent(model=MODEL, cache="auto", cache_dir=records) as agent:
        labelled = agent.map(reviews, TASK + "{value}", schema=Label, pack=pack, confirm_usd=None, display=False)
        assert labelled["mood"].tolist() == [mood_of(TASK + review) for review in reviews]
        return agent.cost_usd


def _chatlas(reviews: list[str]) -> None:
    from chatlas import ChatAnthropic, parallel_chat_structured

    prompts = [TASK + review for review in reviews]
    chat = ChatAnthropic(model=MODEL, kwargs={"max_retries": 30})  # `rpm` alone lets bursts through, and rows fail
    with redirect_stdout(sys.stderr):  # its progress bar
        results = _LOOP.run_until_complete(
            parallel_chat_structured(chat, prompts, Label, rpm=REQUESTS_A_MINUTE * CLOCK)
        )
    assert [result.data.mood for result in results] == list(map(mood_of, prompts))


def _spent(reviews: list[str], pack: int) -> tuple[int, int, float]:
    """Requests, tokens in and out, and dollars."""
    written: list[int] = []

    def respond(request: Request):
        written.append(len((block := _label(request)).body) // 4 + 1)
        return block.paced(chunk=10_000)

    with ScriptedModel(respond, count_tokens=True) as model:
        usd = _map(reviews, pack)
    sent = sum(count for request in model.requests for kind, count in request.usage.items() if kind.endswith("tokens"))
    return len(model.requests), sent + sum(written), usd


def tokens(reviews: list[str], most: float, target: str) -> Row:
    (_, single, single_usd), (requests, packed, usd) = _spent(reviews, 1), _spent(reviews, PACK)
    result = f"{packed:,} in {requests} requests; single rows {single:,}; {packed / single:.0%}"
    cost = f"${usd:.2f} against ${single_usd:.2f}; {usd / single_usd:.0%}"
    return f"Tokens for {len(reviews):,} rows", f"{result} (cost {cost})", target, packed <= most * single


def under_a_limit(reviews: list[str]) -> Row:
    def rate(label, rows: list[str]) -> tuple[float, int]:
        with ScriptedModel(_label_in_time, count_tokens=True, tokens_a_second=TOKENS_A_SECOND * CLOCK) as model:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # that two rows are too few to check
                label(rows[:2])  # for the imports
            model.limits = Limits({"requests": REQUESTS_A_MINUTE * CLOCK}, seconds=60 / CLOCK)
            began = time.perf_counter()
            label(rows)
            return len(rows) / (time.perf_counter() - began) / CLOCK, model.limits.refused

    ours, refused = rate(lambda rows: _map(rows, PACK), reviews)
    theirs, _ = rate(_chatlas, reviews[:CHATLAS_ROWS])
    measure = f"Rows a second at {REQUESTS_A_MINUTE} requests a minute, {len(reviews):,} rows"
    result = f"{ours:.1f}, with {refused} refused; chatlas {theirs:.2f} on {CHATLAS_ROWS} rows; {ours / theirs:.1f} ×"
    return measure, result, "10 ×", ours >= 10 * theirs


def measures(reviews: list[str]) -> Iterator[Row]:
    many = more_like(reviews, MANY)
    yield tokens(reviews, 1 / 3, "a third")
    yield tokens(many, 1 / 4, "a quarter")
    yield under_a_limit(many)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-packing", description=__doc__)
    parser.add_argument("--data", required=True, help="a file with a sentence, a tab, and 0 or 1 on each line")
    if not (data := parser.parse_args().data):
        sys.exit("Name the data: make bench-packing DATA=reviews.txt")
    try:
        reviews = read_reviews(Path(data).expanduser())["text"].tolist()
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot read {data}: {error}.")
    print("| Measure | Result | Target | Met |\n|---|---|---|---|")
    for measure, result, target, met in measures(reviews):
        print(f"| {measure} | {result} | {target} | {'yes' if met else '**no**'} |", flush=True)


if __name__ == "__main__":
    main()
