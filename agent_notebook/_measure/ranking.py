"""From a sheet to its standings. Every variant is judged on the same rows: those for which all of them have a score."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.limits import plural
from .._core.standings import Confusion, Disagreements, Standing, Standings
from .._output.render.parts import dollars
from .design import Design
from .sheet import ANSWERED, FAILED, INVALID, NOT_RUN, Sheet
from .statistics import Groups, Scores, against_leader, interval
from .verdict import scored_verdict, unscored_verdict

Mask = NDArray[np.bool_]
_MOST_LABELS = 12


def cell_scores(design: Design, sheet: Sheet) -> Scores:
    """An invalid answer scores 0, or the lowest score if that is less, so that it never pays."""
    if not design.score_name:
        return sheet.score
    invalid = sheet.state == INVALID
    if design.truth:
        invalid &= design.truth.is_known
    return np.where(invalid, np.nanmin(sheet.score, initial=0.0), sheet.score)


def differing_rows(design: Design, sheet: Sheet) -> Mask:
    answered = sheet.state == ANSWERED
    highest = sheet.code.max((0, 1), where=answered, initial=-1)
    differs = (answered & (sheet.code != highest)) | (sheet.state == INVALID)
    if design.truth:
        differs |= sheet.score == 0
    return np.asarray(differs.any((0, 1)))


def rank(design: Design, sheet: Sheet, disagreements: Disagreements, *, is_running: bool) -> Standings:
    scores = cell_scores(design, sheet)
    counts = np.isin(sheet.state, (ANSWERED, INVALID)) if not design.score_name else ~np.isnan(scores)
    paired = np.asarray(counts.any(1).all(0))
    rows, bounded = int(paired.sum()), not ((scores < 0) | (scores > 1)).any()
    variants = [_unscored(design, sheet, number, paired) for number in range(len(design.variants))]
    notes = _method(design, sheet) + _left_out(design, sheet, paired, is_running=is_running)
    if not rows:
        verdict = "Waiting for the first row." if is_running else "No row has a result from every variant."
    elif design.score_name:
        by_row = list(np.nanmean(scores[:, :, paired], axis=1))
        distinct, groups = np.unique(sheet.answered_with[:, paired].T, axis=0, return_inverse=True)
        if len(distinct) < rows:
            notes.append(f"{len(distinct):,} distinct; copies share an answer, so they add no certainty")
        variants = _scored(variants, by_row, groups.ravel(), bounded=bounded)
        in_order = [by_row[variant.number] for variant in variants]
        verdict = scored_verdict(variants, in_order, groups.ravel(), as_percent=bounded, is_running=is_running)
    else:
        agreeing = int((paired & ~differing_rows(design, sheet)).sum())
        verdict = unscored_verdict(len(variants), design.repeats, agreeing, rows)
    confusions = _confusions(design, sheet, variants, paired) if rows else []
    return Standings(variants, verdict, notes, design.score_name, bounded, confusions, disagreements)


def _unscored(design: Design, sheet: Sheet, number: int, paired: Mask) -> Standing:
    variant, state = design.variants[number], sheet.state[number]
    costs, seconds = sheet.cost_usd[number], sheet.seconds[number]
    replied = sheet.was_asked[number] & np.isin(state, (ANSWERED, INVALID))
    is_known = not np.isnan(costs[replied]).any()
    return Standing(
        number=number,
        label=variant.label,
        prompt=variant.name,
        model=variant.model or sheet.models.get(number, "default"),
        n=int(paired.sum()),
        failed=int((state == FAILED).sum()),
        invalid=int((state == INVALID).sum()),
        cost_usd=float(np.nansum(costs)) if is_known else math.nan,
        judge_cost_usd=float(sheet.judge_cost_usd[number].sum()),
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


def _scored(variants: list[Standing], by_row: list[Scores], groups: Groups, *, bounded: bool) -> list[Standing]:
    """Best first; of two that are level, the cheaper."""
    scored = []
    for variant, scores in zip(variants, by_row, strict=True):
        low, high = interval(scores, groups, bounded=bounded)
        scored.append(replace(variant, score=round(float(scores.mean()), 12), low=low, high=high))
    leader, *others = sorted(scored, key=lambda it: (-it.score, np.nan_to_num(it.usd_per_row, nan=math.inf)))
    gaps = against_leader(by_row[leader.number], [by_row[variant.number] for variant in others], groups)
    return [replace(leader, diff=0.0)] + [
        replace(it, diff=round(it.score - leader.score, 11), diff_low=gap.low, diff_high=gap.high, p=gap.p)
        for it, gap in zip(others, gaps, strict=True)
    ]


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
        ((sheet.state == NOT_RUN).any((0, 1)), "" if is_running else "that not every variant reached"),
        (True, "" if is_running else "that got no score"),
    ]
    for applies, reason in reasons:
        if reason and (count := int((left & applies).sum())):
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
    if not is_label or not 1 < len(labels) <= _MOST_LABELS:
        return []
    labels = labels if kind.choices else sorted(labels)
    size, places = len(labels), {label: place for place, label in enumerate(labels)}
    true_places = np.array([places.get(key, 0) for key in keys])
    place_of_code = np.array([*(places.get(key, size) for key in sheet.codes), size])  # the last is for no answer
    confusions = []
    for variant in variants:
        counted = np.isin(sheet.state[variant.number], (ANSWERED, INVALID)) & paired
        cells = (true_places * (size + 1) + place_of_code[sheet.code[variant.number]])[counted]
        counts = np.bincount(cells, minlength=size * (size + 1)).reshape(size, size + 1)
        confusions.append(Confusion(variant.label, [str(label[0]) for label in labels], counts.tolist()))
    return confusions
