"""The interval of a share. It is slow to import."""

import math

from scipy import stats

ALPHA = 0.05
_LEAST_COVERAGE = 0.93


def share_interval(share: float, count: float) -> tuple[float, float]:
    """Wilson's. Near 0 and 1 that can cover as little as 84%, so it is widened to hold the exact 93% interval."""
    slack = stats.norm.isf(ALPHA / 2) ** 2 / count
    half = math.sqrt(slack * share * (1 - share) + slack**2 / 4)
    low, high = ((share + slack / 2 + side) / (1 + slack) for side in (-half, half))
    right, wrong, tail = share * count, (1 - share) * count, (1 - _LEAST_COVERAGE) / 2
    low = min(low, stats.beta.ppf(tail, right, wrong + 1)) if right else 0.0
    high = max(high, stats.beta.isf(tail, right + 1, wrong)) if wrong else 1.0
    return round(float(low), 12), round(float(high), 12)
