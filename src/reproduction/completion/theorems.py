"""The table of theorems: each check's largest violation, for each method."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Floats
from contrashift.completion.comparison import Estimator, value_range, why_not
from contrashift.completion.fit import FAIR_SVDS
from contrashift.completion.tensor import Tensor
from reproduction.completion.checks import Checks
from reproduction.completion.methods import RECOMMENDERS, Fitter

# As a share of the ratings' range.
TOLERANCE = 1e-8
# The fair SVDs train in single precision.
SINGLE_TOLERANCE = 1e-5

_SAMPLES = 100_000
_COROLLARIES = {2: "Corollary 4.0.1", 3: "Corollary 4.0.2"}

# The theorem, the property, the methods for which it is claimed, and its violations.
_Statement = tuple[str, str, Sequence[str], Callable[[], Floats]]


def recommenders_of(tensor: Tensor) -> Sequence[str]:
    if tensor.order == 2:
        return [*RECOMMENDERS, "ease"]
    return [method for method in RECOMMENDERS if method not in FAIR_SVDS]


def check_theorems(tensor: Tensor, axes: Sequence[str], fitter: Fitter) -> pd.DataFrame:
    rows = []
    for method in recommenders_of(tensor):
        tolerance = (SINGLE_TOLERANCE if method in FAIR_SVDS else TOLERANCE) * value_range(tensor)
        fit = partial(_fit, fitter, method)
        checks = Checks(tensor, fit, tensor.order - 1, fitter.seed, _SAMPLES)
        note = why_not(method, tensor)
        for theorem, check, claimed_for, violations in _statements(checks, axes):
            row = {"theorem": theorem, "check": check, "method": method}
            judged = _judge(np.empty(0) if note else violations(), tolerance, note)
            rows.append(row | {"claimed": method in claimed_for} | judged)
    return pd.DataFrame(rows)


def _fit(fitter: Fitter, method: str, tensor: Tensor, seed: int) -> Estimator:
    return replace(fitter, seed=seed).fit(method, tensor)


def _statements(checks: Checks, axes: Sequence[str]) -> Iterator[_Statement]:
    both = ("sc", "uc")
    consensus = [cache(partial(checks.consensus_ordering, axis)) for axis in range(len(axes))]
    yield "Theorem 3.1", "unique canonical form", both, checks.unique_canonical_form
    yield "Theorem 3.2", "unique completion", both, checks.unique_completion
    yield "Theorem 3.3", "shift consistency", ("sc", "sc-svd"), checks.shift_consistency
    yield "Theorem 3.4", "consensus ordering", both, consensus[-1]
    for name, check in zip(axes, consensus, strict=True):
        yield _COROLLARIES[len(axes)], f"consensus ordering by {name}", both, check
    yield "Theorem 4.1", "fairness", ("sc", *FAIR_SVDS, "ease"), checks.fairness
    yield "Section 2", "scale consistency", ("uc",), checks.scale_consistency


def _judge(violations: Floats, tolerance: float, note: str) -> dict[str, Any]:
    measured = violations[~np.isnan(violations)]
    violated = int((measured > tolerance).sum())
    verdict = "not applicable" if not len(measured) else "violated" if violated else "holds"
    return {
        "verdict": verdict,
        "violation": max(measured.max(), 0) if len(measured) else np.nan,
        "tolerance": tolerance,
        "checked": len(measured),
        "violated": violated,
        "note": note or ("" if len(measured) else "not applicable: no unknown entry is determined"),
    }
