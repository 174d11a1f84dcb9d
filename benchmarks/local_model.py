"""Compare two prompts on a local Messages API server, and check the result against a count of the raw replies.

The count reads the replies on their way from the server, and has its own matching and arithmetic, so that it shares
no fault with the product. The records, which hold the answers, go in a temporary folder.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import httpx2
import pandas as pd
from scipy import stats

from agent_notebook import Agent, AgentError, Comparison

from .relay import Exchange, Relay

LABELS = {"0": "negative", "1": "positive"}
PROMPTS = {
    "question first": "Is this review positive or negative?\n\n{text}",
    "review first": "Review: {text}\n\nIs the review positive or negative?",
}
_IN_TEXT = {"system_prompt": "Answer with one word."}
_WITH_SCHEMA = {"system_prompt": "Answer with a <tool_call> and nothing else.", "schema": "mood: negative|positive"}


def read_reviews(path: Path) -> pd.DataFrame:
    """Not as CSV, which would take a quotation mark in a sentence for the start of a field."""
    rows = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        sentence, _, label = (part.strip() for part in line.rstrip().rpartition("\t"))
        if sentence and label in LABELS:
            rows.append((sentence, LABELS[label]))
        elif line.strip():
            raise ValueError(f"line {number} is not a sentence, a tab, and 0 or 1")
    if not rows:
        raise ValueError("it is empty")
    # Copies share an answer, which the plain arithmetic below does not allow for.
    return pd.DataFrame(rows, columns=["text", "label"]).drop_duplicates("text")


def isolate(url: str, folder: Path, max_tokens: int) -> None:
    for name in list(os.environ):
        if name.upper().startswith(("ANTHROPIC_", "CLAUDE", "AGENT_NOTEBOOK_")) or name.upper().endswith("_PROXY"):
            del os.environ[name]
    (configuration := folder / "configuration").mkdir()
    os.environ.update(
        ANTHROPIC_BASE_URL=url,
        ANTHROPIC_API_KEY="local-dummy-key",
        CLAUDE_CONFIG_DIR=str(configuration),
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        CLAUDE_CODE_MAX_OUTPUT_TOKENS=str(max_tokens),
    )


def label_in(reply: Exchange, *, has_schema: bool) -> str | None:
    """None for an answer that is invalid."""
    if reply.stop_reason == "max_tokens":
        return None
    if not has_schema:
        return reply.text.strip().lower().removesuffix(".").strip() or None
    try:
        label = json.loads(reply.tool_input)["mood"]
    except (ValueError, LookupError, TypeError):
        return None
    return label if label in LABELS.values() else None


def interval(right: int, rows: int) -> tuple[float, float]:
    test = stats.binomtest(right, rows)
    wilson, exact = test.proportion_ci(method="wilson"), test.proportion_ci(0.93)
    return min(wilson.low, exact.low), max(wilson.high, exact.high)


def mcnemar(wins: int, losses: int) -> float:
    tail = sum(math.comb(wins + losses, count) for count in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / 2 ** (wins + losses))


def differences(summary: pd.DataFrame, marks: pd.DataFrame) -> Iterator[str]:
    """`marks` has a column for each prompt, true for the rows that it got right."""
    leader, other = (marks[name] for name in summary.prompt)
    wins, losses = int((leader & ~other).sum()), int((other & ~leader).sum())
    print(f"Only {leader.name} is right on {wins}, only {other.name} on {losses}: p = {mcnemar(wins, losses):.2g}")
    if wins < losses:
        yield f"{leader.name} leads, but the count has {other.name} ahead."
    for place, column in enumerate((leader, other)):
        right, rows = int(column.sum()), len(column)
        low, high = interval(right, rows)
        print(f"{column.name}: {right} of {rows} right, {low:.1%} to {high:.1%}")
        counted = {"n": rows, "score": right / rows, "low": low, "high": high}
        counted |= {"diff": (losses - wins) / rows, "p": mcnemar(wins, losses)} if place else {}
        for figure, value in counted.items():
            if not math.isclose(
                given := summary[figure][place], value, rel_tol=1e-6, abs_tol=0 if figure == "p" else 1e-9
            ):
                yield f"{column.name}: {figure} is {given}, but the count gives {value}."


def check(agent: Agent, relay: Relay, reviews: pd.DataFrame, size: int, *, has_schema: bool) -> Iterator[str]:
    """Yields whatever is wrong."""

    def compare(*, display: bool) -> Comparison:
        options = _WITH_SCHEMA if has_schema else _IN_TEXT
        return agent.compare(reviews, PROMPTS, truth="label", sample=size, concurrency=1, display=display, **options)

    trial = compare(display=True)
    if trial.summary.failed.any():
        yield f"The server failed on {trial.summary.failed.sum()} requests, so there is nothing sure to count."
        return
    rows = reviews.loc[trial.rows.row.unique()]
    replies = {reply.prompt: reply for reply in relay.exchanges}  # of two tries, the second
    asked = pd.DataFrame(
        {name: [it.format(text=text) for text in rows.text] for name, it in PROMPTS.items()}, rows.index
    )
    labels = asked.map(lambda prompt: label_in(replies[prompt], has_schema=has_schema))
    print(f"\nCounted from {len(relay.exchanges)} raw replies")
    for name in PROMPTS:
        said = Counter(replies[prompt].tool_input or replies[prompt].text for prompt in asked[name])
        print(f"{name} said: {', '.join(f'{text!r} × {count}' for text, count in said.most_common(6))}")
    yield from differences(trial.summary, labels.eq(rows.label, axis=0))

    relay.requests.clear()
    again = compare(display=False)
    print(f"A re-run made {len(relay.requests)} requests.")
    if relay.requests or not again.summary.equals(trial.summary):
        yield "A re-run did not replay the comparison."

    leader = trial.summary.prompt[0]
    unanswered = set(asked[leader][labels[leader].isna()])  # a map tries these again
    relay.requests.clear()
    agent.map(rows, **trial.best, concurrency=1, display=False)
    print(f"A map of the leader made {len(relay.requests)} requests; {len(unanswered)} rows had no valid answer.")
    if set(relay.requests) != unanswered:
        yield "A map of the leader did not ask for just the rows with no valid answer."


def parser_for(target: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"make {target}", description=description.partition("\n")[0])
    parser.add_argument("--url", required=True, help="the server, as in URL=http://127.0.0.1:8080")
    parser.add_argument("--data", required=True, help="a file with a sentence, a tab, and 0 or 1 on each line")
    parser.add_argument("--model", default="local", help="the name that the server knows it by")
    return parser


def server_and_reviews(given: argparse.Namespace, command: str) -> tuple[str, pd.DataFrame]:
    if not (given.url and given.data):
        sys.exit(f"Name the server and the data: {command} URL=http://127.0.0.1:8080 DATA=reviews.txt")
    try:
        reviews = read_reviews(Path(given.data).expanduser())
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot read {given.data}: {error}.")
    url = (given.url if "://" in given.url else f"http://{given.url}").rstrip("/").removesuffix("/v1")
    try:
        httpx2.head(url, trust_env=False)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        sys.exit(f"Nothing answers at {url} ({error}). Start the server, or correct the URL.")
    return url, reviews


def main() -> None:
    parser = parser_for("compare-local", __doc__)
    parser.add_argument("--rows", type=int, default=100, help="how many to sample, with seed 0")
    parser.add_argument("--schema", action="store_true", help="ask for a tool call in place of a word")
    parser.add_argument("--max-tokens", type=int, help="of a reply; by default 8, or 64 with --schema")
    given = parser.parse_args()
    url, reviews = server_and_reviews(given, parser.prog)
    with tempfile.TemporaryDirectory() as folder:
        relay = Relay(url)
        isolate(relay.url, Path(folder), given.max_tokens or (64 if given.schema else 8))
        options = {"cache": "auto", "cache_dir": Path(folder, "records"), "cwd": folder}
        try:
            with Agent(model=given.model, **options) as agent:
                faults = list(check(agent, relay, reviews, given.rows, has_schema=given.schema))
        except (AgentError, ValueError) as error:
            faults = [str(error)]
    if faults:
        sys.exit("\n".join(faults))
    print("The comparison agrees with the count.")


if __name__ == "__main__":
    main()
