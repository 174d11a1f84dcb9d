"""Coverage and width of `estimate` beside ppi-python's, on the same seeded draws of labels."""

from __future__ import annotations

import argparse

import pandas as pd
from ppi_py import ppi_mean_ci
from support.populations import MEANS, SHARES, Population, tally

LABELS = (50, 100, 200, 500)


def ppi_interval(population: Population, drawn) -> tuple[float, float]:
    """PPI++, its default, which weighs the answers by how much they help."""
    true, answers = population.as_numbers
    [low], [high] = ppi_mean_ci(true[drawn], answers[drawn], answers[~drawn], alpha=0.05)
    return low, high


def beside_ppi(population: Population, labels: int, draws: int) -> dict[str, float]:
    ours, theirs = tally(population, labels, draws), tally(population, labels, draws, ppi_interval)
    if ours.coverage < 0.95:  # too near the target to tell from so few draws
        ours = ours._replace(coverage=tally(population, labels, 10 * draws).coverage)
    figures = {"labels": labels, "coverage": ours.coverage, "width": ours.width}
    return figures | {"ppi coverage": theirs.coverage, "ppi width": theirs.width, "ratio": ours.width / theirs.width}


def report(title: str, results: pd.DataFrame, by: str) -> None:
    figures = {"settings": ("coverage", "size"), "least": ("coverage", "min"), "mean": ("coverage", "mean")}
    figures |= {"ppi least": ("ppi coverage", "min"), "ppi mean": ("ppi coverage", "mean")}
    figures |= {"median ratio": ("ratio", "median"), "greatest ratio": ("ratio", "max")}
    print(f"\n{title}\n{results.groupby(by, sort=False).agg(**figures).round(3).to_string()}", flush=True)


def misses(title: str, results: pd.DataFrame) -> None:
    print(f"\n{title}: {len(results)}\n{results.round(3).to_string(index=False) if len(results) else ''}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-estimates", description=__doc__)
    parser.add_argument("--draws", type=int, default=1000, help="for each setting")
    parser.add_argument("--only", choices=("shares", "means"))
    given = parser.parse_args()

    def run(settings: list) -> pd.DataFrame:
        return pd.DataFrame(
            setting._asdict() | beside_ppi(setting.population(), labels, given.draws)
            for setting in settings
            for labels in LABELS
        )

    if given.only != "means":
        shares = run(SHARES)
        report("Shares", shares, "share")
        misses("Settings that cover under 93%", shares[shares.coverage < 0.93])
        common = shares[(shares.share >= 0.2) & (shares.labels >= 100)]
        report("Shares of 20% and more, from 100 labels up", common, "model")
        misses("Of those, over a fifth wider than ppi-python", common[common.ratio > 1.2])
    if given.only != "shares":
        means = run(MEANS)
        report("Means", means, "values")
        report("Means", means, "model")
        misses("Settings that cover under 93%", means[means.coverage < 0.93])


if __name__ == "__main__":
    main()
