"""Estimate the share of positive reviews from a local model's answers, with the data's own labels as the truth."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import pandas as pd
from support.populations import Population, tally

from agent_notebook import Agent, AgentError, estimate

from .estimates import ppi_interval
from .local_model import LABELS, PROMPTS, isolate, parser_for, server_and_reviews


def report(answered: pd.DataFrame, draws: int) -> None:
    words = answered.answer.str.strip().str.lower().str.removesuffix(".")
    frame = pd.DataFrame({"said": (words == "positive").astype("boolean").where(words.isin(LABELS.values()))})
    true = (answered.label == "positive").astype("boolean")
    print(
        f"{len(frame)} rows, {true.mean():.1%} positive. The model says {frame.said.mean():.1%}. "
        f"It has no label for {frame.said.isna().sum()}; {(frame.said == true).mean():.1%} of the rest are right."
    )

    def ours(field: str):
        def interval(_: Population, drawn) -> tuple[float, float]:
            found = estimate(frame.assign(truth=true.where(drawn)), field, truth="truth")
            return found.low[0], found.high[0]

        return interval

    # ppi-python needs an answer for every row, so it gets a half where there is none.
    population = Population(true.to_numpy(float), frame.said.to_numpy(float, na_value=0.5))
    methods = {"estimate": ours("said"), "ppi-python": ppi_interval, "labels alone": ours("truth")}
    print(f"\n| Labels | {' | '.join(methods)} |\n|---|---|---|---|")
    for labels in (it for it in (50, 100, 200) if it < len(frame)):
        found = (tally(population, labels, draws, interval) for interval in methods.values())
        print(f"| {labels} | {' | '.join(f'{it.coverage:.1%}, {100 * it.width:.1f}' for it in found)} |", flush=True)


def main() -> None:
    parser = parser_for("estimate-local", __doc__)
    parser.add_argument("--rows", type=int, default=400, help="how many to sample, with seed 0")
    parser.add_argument("--draws", type=int, default=1000, help="of labels, for each number of them")
    parser.add_argument("--records", help="a folder that keeps the answers for another run")
    given = parser.parse_args()
    url, reviews = server_and_reviews(given, parser.prog)
    with tempfile.TemporaryDirectory() as folder:
        isolate(url, Path(folder), max_tokens=8)
        records = given.records or Path(folder, "records")
        options = {"system_prompt": "Answer with one word.", "sample": given.rows, "concurrency": 1, "display": False}
        try:
            with Agent(model=given.model, cache="auto", cache_dir=records, cwd=folder) as agent:
                answered = agent.map(reviews, PROMPTS["question first"], **options)
        except (AgentError, ValueError) as error:
            sys.exit(str(error))
    report(answered, given.draws)


if __name__ == "__main__":
    main()
