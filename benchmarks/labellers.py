"""Three ways to label a column. Each runs in a process of its own, and imports only what it needs.

    python -m benchmarks.labellers NAME ROWS CONCURRENCY PAUSE

A CONCURRENCY of 0 leaves the tool at its defaults.
It labels one row to pay for the imports, prints a line and waits for one. It then labels ROWS and prints its figures.
"""

import asyncio
import gc
import json
import sys
import tempfile
import time
from typing import Literal

from pydantic import BaseModel

MODEL = "claude-sonnet-4-6"
_loop = asyncio.new_event_loop()  # one for both jobs, since chatlas closes a client only when it is collected


class Label(BaseModel):
    mood: Literal["happy", "angry"]


def ours(task: str, reviews: list[str], concurrency: int) -> int:
    from agent_notebook import Agent

    with tempfile.TemporaryDirectory() as records:  # as in a cell, every row is recorded
        agent = Agent(model=MODEL, cache="auto", cache_dir=records)
        options = {"concurrency": concurrency} if concurrency else {}
        options |= {"confirm_usd": None} if len(reviews) > 640 else {}  # a larger job would stop to ask
        labelled = agent.map(reviews, task + "{value}", schema=Label, display=False, **options)
    return int((labelled["mood"] == "happy").sum())


def chatlas(task: str, reviews: list[str], concurrency: int) -> int:
    from chatlas import ChatAnthropic, parallel_chat_structured

    prompts = [task + review for review in reviews]
    options = {"max_active": concurrency, "rpm": 10**9} if concurrency else {}
    job = parallel_chat_structured(ChatAnthropic(model=MODEL), prompts, Label, **options)
    return sum(result.data.mood == "happy" for result in _loop.run_until_complete(job))


def bare_loop(task: str, reviews: list[str], concurrency: int) -> int:
    from anthropic import AsyncAnthropic

    waiting, moods = iter(reviews), []

    async def work(client: AsyncAnthropic) -> None:
        for review in waiting:
            messages = [{"role": "user", "content": task + review}]
            reply = await client.messages.parse(model=MODEL, max_tokens=100, messages=messages, output_format=Label)
            moods.append(reply.parsed_output.mood)

    async def job() -> None:
        async with AsyncAnthropic() as client:
            await asyncio.gather(*(work(client) for _ in range(concurrency or 64)))

    _loop.run_until_complete(job())
    return moods.count("happy")


LABELLERS = {"ours": ours, "chatlas": chatlas, "bare loop": bare_loop}


def main(name: str, rows: str, concurrency: str, pause: str) -> None:
    label, reviews = LABELLERS[name], [f"Toaster {n} browns evenly." for n in range(int(rows))]
    label("label 0 0 ", ["The first row."], 1)
    gc.collect()  # the full collection that imports bring on would otherwise land in some runs and not others
    input("ready\n")
    start, cpu_before = time.perf_counter(), time.process_time()
    right = label(f"label 0 {pause} Label this review: ", reviews, int(concurrency))
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_before
    assert right == len(reviews), f"{name} labelled {right} of {len(reviews)} rows"
    print(json.dumps({"seconds": seconds, "cpu": cpu}))


if __name__ == "__main__":
    main(*sys.argv[1:])
