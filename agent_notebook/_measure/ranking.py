"""From a sheet to its standings. Every variant is judged on the same rows."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.limits import plural
from .._core.standings import Baseline, Confusion, Disagreements, Standing, Standings
from .._output.render.parts import dollars
from .design import Design
from .fair_part import fair_rows, unreached_rows
from .sheet import ANSWERED, FAILED, INVALID, NOT_RUN, Sheet
from .statistics import Evidence, Mask, Means, Scores, against_leader
from .tallies import MOST_LABELS, Tallies
from .verdict import partial_words, scored_verdict, unscored_verdict


def cell_scores(design: Design, sheet: Sheet) -> Scores:
    """An invalid answer scores 0, or the lowest score if that is less, so that it never pays."""
    if not design.score_name:
        return sheet.score
    invalid = sheet.state == INVALID
    if design.truth:
        invalid &= design.truth.is_known
    return np.where(invalid, np.nanmin(sheet.score, initial=0.0), sheet.score)


def metric_scores(design: Design, sheet: Sheet) -> Scores:
    """Like `cell_scores`, with an answer's partial credit, or its error, where the metric has that."""
    scores = cell_scores(design, sheet)
    if design.metric.name == "accuracy":
        return scores
    by_metric = Tallies(design, sheet, compared_rows(design, sheet)).cell_scores()
    return np.where(np.isnan(scores) | np.isnan(by_metric), scores, by_metric)


def compared_rows(design: Design, sheet: Sheet) -> Mask:
    """Those that every figure is on: a fair part of the rows, for each of which every variant has a result."""
    counts = ~np.isnan(cell_scores(design, sheet)) if design.score_name else np.isin(sheet.state, (ANSWERED, INVALID))
    return np.asarray(counts.any(1).all(0) & fair_rows(design, sheet))


def differing_rows(design: Design, sheet: Sheet) -> Mask:
    answered = sheet.state == ANSWERED
    highest = sheet.code.max((0, 1), where=answered, initial=-1)
    differs = (answered & (sheet.code != highest)) | (sheet.state == INVALID)
    if design.truth:
        differs |= sheet.score == 0
    return np.asarray(differs.any((0, 1)) & compared_rows(design, sheet))


def rank(design: Design, sheet: Sheet, disagreements: Disagreements, *, is_running: bool) -> Standings:
    paired = compared_rows(design, sheet)
    variants = [_unscored(design, sheet, number, paired) for number in range(len(design.variants))]
    notes = _method(design, sheet) + _left_out(design, sheet, paired, is_running=is_running)
    scores, is_error = cell_scores(design, sheet), design.metric.is_error
    bounded = not (is_error or ((scores < 0) | (scores > 1)).any())
    standings = Standings(variants, "", notes, design.score_name, bounded, [], disagreements, lower_is_better=is_error)
    if design.truth:
        standings = replace(standings, metric=design.metric.heading)
    if not (rows := int(paired.sum())):
        verdict = "Waiting for the first row." if is_running else "No row has a result from every variant."
        return replace(standings, verdict=verdict)
    part = "" if is_running or (sheet.state != NOT_RUN).all() else partial_words(rows, len(design.source))
    if not design.score_name:
        agreeing = rows - int(differing_rows(design, sheet).sum())
        verdict = part + unscored_verdict(len(variants), design.repeats, agreeing, rows)
        return replace(standings, verdict=verdict)
    standings, baseline_p = _scored(design, sheet, standings, paired)
    verdict = scored_verdict(standings, baseline_p, part, is_running=is_running)
    return replace(standings, verdict=verdict, confusions=_confusions(design, sheet, standings.variants, paired))


def _unscored(design: Design, sheet: Sheet, number: int, paired: Mask) -> Standing:
    variant, state = design.variants[number], sheet.state[number]
    asked = np.unique(sheet.answered_with[number, paired])  # a copy's cost is with the row that was asked
    costs, seconds = sheet.cost_usd[number][:, asked], sheet.seconds[number][:, asked]
    replied = np.isin(state[:, asked], (ANSWERED, INVALID))
    is_known = not np.isnan(costs[replied]).any()
    return Standing(
        number=number,
        label=variant.label,
        prompt=variant.name,
        model=variant.model or sheet.models.get(number, "default"),
        n=int(paired.sum()),
        failed=int((state == FAILED).sum()),
        invalid=int((state[:, paired] == INVALID).sum()),
        cost_usd=float(np.nansum(costs)) if is_known else math.nan,
        judge_cost_usd=float(sheet.judge_cost_usd[number][:, paired].sum()),
        usd_per_row=_mean(costs[replied]) if is_known else math.nan,
        seconds=_mean(seconds[replied]),
        consistency=_consistency(state[:, paired], sheet.code[number][:, paired]),
    )


def _mean(values: Scores) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else math.nan


def _consistency(state: NDArray[np.int8], code: NDArray[np.int32]) -> float:
    """How often two repeats of a row agree. An invalid answer agrees with nothing."""
    replied, pairs, agreeing = np.isin(state, (ANSWERED, INVALID)), 0, 0
    for one, other in combinations(range(len(state)), 2):
        both = replied[one] & replied[other]
        pairs += int(both.sum())
        agreeing += int((both & (code[one] == code[other]) & (state[one] == ANSWERED)).sum())
    return agreeing / pairs if pairs else math.nan


def _scored(design: Design, sheet: Sheet, standings: Standings, paired: Mask) -> tuple[Standings, float]:
    """With the p of the leader against the baseline."""
    variants, notes = standings.variants, [*standings.notes]
    distinct, groups = np.unique(sheet.answered_with[:, paired].T, axis=0, return_inverse=True)
    if len(distinct) < variants[0].n:
        notes.append(f"{len(distinct):,} distinct; copies share an answer, so they add no certainty")
    tallies = Tallies(design, sheet, paired) if design.truth else None
    evidence: Evidence
    if tallies and design.metric.name != "accuracy":
        evidence = tallies.resampled(groups.ravel())
    else:
        by_row = list(np.nanmean(cell_scores(design, sheet)[:, :, paired], axis=1))
        by_row += [tallies.baseline_matches()] if tallies else []
        evidence = Means(by_row, groups.ravel(), bounded=standings.as_percent)
    baseline, sign = None, -1 if standings.lower_is_better else 1
    if tallies and design.truth:
        notes += design.truth.notes(paired)
        by_field, recall = tallies.by_field(), tallies.recall_by_class()
        variants = [replace(it, by_field=by_field[it.number], recall=recall[it.number]) for it in variants]
        if answer := tallies.baseline_text():
            baseline = Baseline(answer, _rounded(sign * evidence.scores[-1]), by_field[-1])
    variants = _best_first(variants, evidence, sign)
    pairs = math.comb(len(variants), 2)
    # Any could have faced the baseline. But a variant that always gives its answer must not be easier to beat.
    tries = max(min(len(variants), pairs), 1)
    baseline_p = evidence.p(variants[0].number, len(variants)) * tries if baseline else math.nan
    return replace(standings, variants=variants, notes=notes, baseline=baseline, pairs=pairs), baseline_p


def _best_first(variants: list[Standing], evidence: Evidence, sign: int) -> list[Standing]:
    """Of two that are level, the cheaper. `sign` is -1 for an error, of which the evidence holds the negative."""
    scored = []
    for variant in variants:
        low, high = sorted(sign * end + 0.0 for end in evidence.interval(variant.number))
        scored.append(replace(variant, score=_rounded(sign * evidence.scores[variant.number]), low=low, high=high))
    leader, *others = sorted(scored, key=lambda it: (-sign * it.score, np.nan_to_num(it.usd_per_row, nan=math.inf)))
    ranked = [replace(leader, diff=0.0)]
    for it, gap in zip(others, against_leader(evidence, leader.number, [it.number for it in others]), strict=True):
        low, high = sorted((sign * gap.low, sign * gap.high))
        ranked.append(replace(it, diff=round(it.score - leader.score, 11), diff_low=low, diff_high=high, p=gap.p))
    return ranked


def _rounded(score: float) -> float:
    return round(float(score), 12) + 0.0  # so that equal scores are equal, and none is -0.0


def _method(design: Design, sheet: Sheet) -> list[str]:
    notes = []
    if design.seed is not None and design.source.full_length > len(design.source):
        notes.append(f"sampled from {design.source.full_length:,} with seed {design.seed}")
    elif design.source.full_length > len(design.source):
        notes.append(f"limited to the first of {design.source.full_length:,}")
    if design.repeats > 1:
        notes.append(f"{design.repeats} repeats")
    if sheet.judge_model:
        cost = float(sheet.judge_cost_usd.sum())
        notes.append(f"judged by {sheet.judge_model} for {'an unknown cost' if math.isnan(cost) else dollars(cost)}")
    return notes


def _left_out(design: Design, sheet: Sheet, paired: Mask, *, is_running: bool) -> list[str]:
    left, notes = ~paired, []
    reasons = [
        (~np.array(design.truth.is_known) if design.truth else False, "with no truth"),
        ((sheet.state == FAILED).any((0, 1)), "on which a request failed"),
    ]
    if not is_running:
        reasons += [
            ((sheet.state == NOT_RUN).any((0, 1)), "that not every variant reached"),
            (~fair_rows(design, sheet) & ~unreached_rows(design, sheet), "answered out of turn"),
            (True, "that got no score"),
        ]
    for applies, reason in reasons:
        if count := int((left & applies).sum()):
            notes.append(f"{plural(count, 'row')} {reason} left out for all variants")
        left &= np.logical_not(applies)
    return notes


def _confusions(design: Design, sheet: Sheet, variants: list[Standing], paired: Mask) -> list[Confusion]:
    if design.truth is None or len(design.compared) > 1:
        return []
    kind, keys = design.fields[design.compared[0]], design.truth.keys
    found = Counter(key for key, known in zip(keys, design.truth.is_known, strict=True) if known)
    labels: list[Any] = [(choice,) for choice in kind.choices] or list(found)
    if kind.name == "bool":
        labels = [(False,), (True,)]
    is_label = kind.name in ("enum", "bool") or (kind.name in ("str", "int") and len(found) < found.total())
    if not is_label or not 1 < len(labels) <= MOST_LABELS:
        return []
    labels = labels if kind.choices else sorted(label for label in labels if label != (None,))
    labels += [(None,)] if (None,) in found else []
    size, places = len(labels), {label: place for place, label in enumerate(labels)}
    true_places = np.array([places.get(key, 0) for key in keys])
    place_of_code = np.array([*(places.get(key, size) for key in sheet.codes), size])  # the last is for no answer
    confusions = []
    for variant in variants:
        counted = np.isin(sheet.state[variant.number], (ANSWERED, INVALID)) & paired
        cells = (true_places * (size + 1) + place_of_code[sheet.code[variant.number]])[counted]
        counts = np.bincount(cells, minlength=size * (size + 1)).reshape(size, size + 1)
        names = ["null" if label is None else str(label) for (label,) in labels]
        confusions.append(Confusion(variant.label, names, counts.tolist()))
    return confusions
