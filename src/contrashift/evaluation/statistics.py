"""Intervals and tests over users or replicates. NaN values are left out.

Every interval is made here. It lies within its metric's bounds, and has a width unless they meet.
"""

import functools
from collections.abc import Iterator, Sequence
from math import ceil, floor, inf, isnan
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Bools, Floats, Ints
from contrashift.seeds import random_stream

Bounds = tuple[float, float]
PERCENT, POINTS, CORRELATION, UNBOUNDED = (0, 100), (-100, 100), (-1, 1), (-inf, inf)
# The metrics that are not percentages.
_BOUNDS: dict[str, Bounds] = {
    **dict.fromkeys(("rmse", "mae", "max_error", "mean_size"), (0, inf)),
    **dict.fromkeys(("ndcg", "recall"), (0, 1)),
    **dict.fromkeys(("minus_most_steps", "minus_smallest_eta"), POINTS),
    "rank_correlation": CORRELATION,
}
_RESAMPLES = 10_000
# An interval under this share of its metric's range comes from rounding: tables keep eight digits.
_ROUNDING = 1e-6


def bounds_of(metric: str, size: object = None, is_difference: bool = False) -> Bounds:
    """The least and the most that a metric can be, or a difference between two of its values."""
    least, most = _BOUNDS.get(metric, PERCENT)
    if metric == "m_contra_literal" and str(size).isdigit():
        most /= int(str(size))
    return (least - most, most - least) if is_difference else (least, most)


def bootstrap_mean(values: Floats, bounds: Bounds = PERCENT) -> dict[str, float]:
    """The mean, and its 95% percentile bootstrap interval; one user alone gives no interval."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return {"value": values[0] if len(values) else np.nan, "ci_low": np.nan, "ci_high": np.nan}
    means = _resampled_counts(len(values)) @ values / len(values)
    return _percentile_interval(float(values.mean()), means, len(values), bounds)


def _percentile_interval(
    value: float, resampled: Floats, users: int, bounds: Bounds
) -> dict[str, float]:
    low, high = np.percentile(resampled, [2.5, 97.5])
    if np.isclose(low, high, rtol=0, atol=1e-9):
        # All users agree. Clopper and Pearson's limit on the share of users who would not, and
        # whose values might lie at either bound, gives the interval. Without bounds there is none.
        others = 1 - 0.025 ** (1 / users) if np.isfinite(bounds).all() else np.nan
        low, high = np.clip([value + others * (bound - value) for bound in bounds], *bounds)
    return {"value": value, "ci_low": float(low), "ci_high": float(high)}


def t_interval(values: Floats, bounds: Bounds) -> dict[str, float]:
    """The mean of independent repetitions, with Student's 95% interval."""
    values = values[~np.isnan(values)]
    count = len(values)
    mean = values.mean() if count else np.nan
    half = t_quantile(count) * values.std(ddof=1) / np.sqrt(count) if count > 1 else np.nan
    low, high = interval_around(mean, half, bounds)
    return {"value": mean, "ci_low": float(low), "ci_high": float(high)}


def interval_around(value: Any, half: Any, bounds: Any) -> tuple[Any, Any]:
    """`value` ± `half`, cut to the bounds. Numbers and arrays are taken alike.

    Repetitions that agree may do so by chance, so a `half` of 0 gives no interval.
    """
    least, most = bounds
    scale = np.where(np.isfinite(most - least), most - least, np.abs(value))
    half = np.where(half > _ROUNDING * scale, half, np.nan)
    return np.maximum(value - half, least), np.minimum(value + half, most)


def interval_ends(low: float, high: float, digits: int) -> list[str]:
    """An interval's ends as text, if it has any. Rounding never takes away its width."""
    if isnan(low):
        return []
    if low < high and round(low, digits) == round(high, digits):
        low, high = floor(low * 10**digits) / 10**digits, ceil(high * 10**digits) / 10**digits
    return [f"{end:z.{digits}f}" for end in (low, high)]


def t_quantile(count: Any, looks: int = 1) -> Any:
    """Half the width of a 95% t interval in standard errors, Bonferroni-corrected for `looks`."""
    from scipy.special import stdtrit  # slow to import, and no step of a study needs it

    return stdtrit(count - 1, 1 - 0.025 / looks)


def t_p_value(differences: Floats) -> float:
    """The two-sided p-value of Student's t test for a mean of 0."""
    from scipy.special import stdtr

    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return np.nan
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    if error < 1e-12:
        # Equal values give no spread to test against, so only their signs count.
        return 1.0 if abs(differences.mean()) < 1e-12 else 0.5 ** (len(differences) - 1)
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / error))


def pooled_share(parts: Ints, wholes: Ints) -> dict[str, float]:
    """The sum of `parts` in percent of that of `wholes`, with a bootstrap interval over users."""
    parts, wholes = parts[wholes > 0], wholes[wholes > 0]
    if len(wholes) < 2:
        return bootstrap_mean(100 * parts / wholes)
    counts = _resampled_counts(len(wholes))
    shares = 100 * (counts @ parts) / (counts @ wholes)
    return _percentile_interval(100 * parts.sum() / wholes.sum(), shares, len(wholes), PERCENT)


def agreement_shares(first: Bools, second: Bools) -> Iterator[tuple[dict[str, Any], int]]:
    """How often two tests agree: on all cases, and on those where either finds a change.

    The first axis is the users'. Each row comes with the number of cases behind it.
    """
    first, second = (each.reshape(len(each), -1) for each in (first, second))
    for metric, cases in (("agreement", np.ones_like(first)), ("among_changes", first | second)):
        share = pooled_share((cases & (first == second)).sum(axis=1), cases.sum(axis=1))
        yield {"metric": metric, **share}, int(cases.sum())


def paired_p_value(differences: Floats) -> float:
    """The two-sided p-value from flipping the signs of the users' differences at random."""
    differences = differences[~np.isnan(differences)]
    if not len(differences):
        return np.nan
    flipped = np.abs(_random_signs(len(differences)) @ differences)
    as_extreme = np.sum(flipped >= abs(differences.sum()) - 1e-9)
    return float((as_extreme + 1) / (_RESAMPLES + 1))


def rank_correlation(a: Floats, b: Floats) -> float:
    """Spearman's correlation; NaN where either is constant."""
    return float(pd.DataFrame({"a": a, "b": b}).corr(method="spearman").to_numpy()[0, 1])


def holm(p_values: Sequence[float] | Floats) -> Floats:
    """P-values corrected for their number, by Holm's step-down method."""
    given = np.asarray(p_values, dtype=float)
    order = np.argsort(given)
    adjusted = np.empty(len(given))
    adjusted[order] = np.maximum.accumulate(given[order] * np.arange(len(given), 0, -1))
    return np.minimum(adjusted, 1)


@functools.lru_cache(maxsize=4)
def _resampled_counts(users: int) -> Floats:
    stream = random_stream("bootstrap", users)
    return stream.multinomial(users, np.full(users, 1 / users), _RESAMPLES).astype(float)


@functools.lru_cache(maxsize=4)
def _random_signs(users: int) -> Floats:
    return random_stream("signs", users).choice([-1.0, 1.0], (_RESAMPLES, users))
