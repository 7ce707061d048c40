"""Intervals and tests over users or replicates. NaN values are left out."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Bools, Floats, Ints
from contrashift.seeds import random_stream

_RESAMPLES = 10_000


def bootstrap_mean(values: Floats) -> dict[str, float]:
    """The mean, and its 95% percentile bootstrap interval; one user alone gives no interval."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return {"value": values[0] if len(values) else np.nan, "ci_low": np.nan, "ci_high": np.nan}
    low, high = np.percentile(_resampled_counts(len(values)) @ values / len(values), [2.5, 97.5])
    return {"value": float(values.mean()), "ci_low": float(low), "ci_high": float(high)}


def t_interval(values: Floats) -> dict[str, float]:
    """The mean of independent repetitions, with Student's 95% interval."""
    values = values[~np.isnan(values)]
    count = len(values)
    mean = values.mean() if count else np.nan
    half = t_quantile(count) * values.std(ddof=1) / np.sqrt(count) if count > 1 else np.nan
    return {"value": mean, "ci_low": mean - half, "ci_high": mean + half}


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
    low, high = np.percentile(100 * (counts @ parts) / (counts @ wholes), [2.5, 97.5])
    return {"value": 100 * parts.sum() / wholes.sum(), "ci_low": float(low), "ci_high": float(high)}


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
