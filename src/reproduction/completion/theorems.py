"""The paper's theorems as measurements that any recommender can pass or fail, and their table.

Each check fits a method to a tensor and to a changed copy, and returns one violation for each
entry or pair compared. The theorem says that none is positive. NaN stands for undetermined.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Floats, Ints
from contrashift.completion.comparison import Estimator, value_range, why_not
from contrashift.completion.fit import FAIR_SVDS
from contrashift.completion.tensor import Index, Tensor, select, sum_shifts
from contrashift.seeds import random_stream
from reproduction.completion.methods import RECOMMENDERS, Fitter

# As a share of the ratings' range.
TOLERANCE = 1e-8
# The fair SVDs train in single precision.
SINGLE_TOLERANCE = 1e-5

_SAMPLES = 100_000
_COROLLARIES = {2: "Corollary 4.0.1", 3: "Corollary 4.0.2"}

# The theorem, the property, the methods for which it is claimed, and its violations.
_Statement = tuple[str, str, Sequence[str], Callable[[], Floats]]
_PLANTED_SETS = 10
_SET_SIZE = 3


@dataclass(frozen=True)
class Checks:
    """The checks of one method. `fit` takes a tensor and a seed; subtensors have `k` axes."""

    tensor: Tensor
    fit: Callable[[Tensor, int], Estimator]
    k: int
    seed: int
    samples: int

    def unique_canonical_form(self) -> Floats:
        """Theorem 3.1: another start and order of entries leave the same `A'`."""
        known = self.tensor.index
        return np.abs(self._restarted.estimate(known) - self._base.estimate(known))

    def unique_completion(self) -> Floats:
        """Theorem 3.2: they also give the same unknown entries."""
        return np.abs(self._restarted.estimate(self._unknown) - self._completed)

    def shift_consistency(self) -> Floats:
        """Theorem 3.3: shifting every subtensor shifts the completion alike."""
        # Upward only, so that UC can take the same check.
        known, unknown = (value_range(self.tensor) * t for t in self._random_shifts(0, 0.25))
        return np.abs(self._completion_of(self.tensor.values + known) - (self._completed + unknown))

    def scale_consistency(self) -> Floats:
        """UC's counterpart: scaling every subtensor scales the completion alike."""
        known, unknown = map(np.exp, self._random_shifts(-0.2, 0.2))
        return np.abs(self._completion_of(self.tensor.values * known) - self._completed * unknown)

    def fairness(self) -> Floats:
        """Theorem 4.1: one user's shift changes nothing for any other."""
        user = self._random("fairness").choice(self.tensor.index[0])
        shift = value_range(self.tensor) / 4 * (self.tensor.index[0] == user)
        moved = self._completion_of(self.tensor.values + shift) - self._completed
        return np.abs(moved[self._unknown[0] != user])

    def consensus_ordering(self, axis: int) -> Floats:
        """Theorem 3.4: by how much the worse of two unanimously ordered slices comes out ahead."""
        planted, sets = plant_consensus(self.tensor, axis, self._random("consensus", axis))
        model = self.fit(planted, self.seed)
        leads = []
        for rows in sets:
            index = _with_row(
                select(self._unknown, slice(self.samples // len(sets))), axis, rows[0]
            )
            index = _distinct_unknown(planted, index)
            scores = [model.estimate(_with_row(index, axis, row)) for row in rows]
            leads.append(-np.diff(scores, axis=0).ravel())
        return np.concatenate(leads)

    def _random(self, *names: str | int) -> np.random.Generator:
        return random_stream("theorem", self.seed, *names)

    def _random_shifts(self, low: float, high: float) -> tuple[Floats, Floats]:
        """A random `T_k`, summed at the known entries and at the sampled unknown ones."""
        families, random = self.tensor.subtensors(self.k), self._random("shifts")
        t = [random.uniform(low, high, family.size) for family in families]
        return sum_shifts(families, t, self.tensor.index), sum_shifts(families, t, self._unknown)

    def _completion_of(self, values: Floats) -> Floats:
        return self.fit(self.tensor.with_values(values), self.seed).estimate(self._unknown)

    @cached_property
    def _unknown(self) -> Index:
        random = self._random("unknown")
        drawn = tuple(random.integers(extent, size=self.samples) for extent in self.tensor.shape)
        distinct = _distinct_unknown(self.tensor, drawn)
        return select(distinct, random.permutation(len(distinct[0])))

    @cached_property
    def _base(self) -> Estimator:
        return self.fit(self.tensor, self.seed)

    @cached_property
    def _completed(self) -> Floats:
        return self._base.estimate(self._unknown)

    @cached_property
    def _restarted(self) -> Estimator:
        order = self._random("order").permutation(len(self.tensor))
        return self.fit(self.tensor.take(order), self.seed + 1)


def plant_consensus(tensor: Tensor, axis: int, random: np.random.Generator) -> tuple[Tensor, Ints]:
    """Add consensus ordering sets (definition 3.4) to an axis, and give their rows, worst first.

    The slices of a set are known exactly where some real slice is, and ordered alike everywhere.
    """
    sets = tensor.shape[axis] + np.arange(_PLANTED_SETS * _SET_SIZE).reshape(-1, _SET_SIZE)
    indexes, values = [tensor.index], [tensor.values]
    models = random.choice(np.unique(tensor.index[axis]), len(sets))
    for rows, model in zip(sets, models, strict=True):
        support = select(tensor.index, tensor.index[axis] == model)
        shares = np.sort(random.random((len(rows), len(support[0]))), axis=0)
        indexes += [_with_row(support, axis, row) for row in rows]
        values += list(tensor.values.min() + value_range(tensor) * shares)
    index = tuple(np.concatenate(parts) for parts in zip(*indexes, strict=True))
    shape = (*tensor.shape[:axis], int(sets.max()) + 1, *tensor.shape[axis + 1 :])
    return Tensor(index, np.concatenate(values), shape), sets


def _with_row(index: Index, axis: int, row: int) -> Index:
    return (*index[:axis], np.full(len(index[axis]), row), *index[axis + 1 :])


def _distinct_unknown(tensor: Tensor, index: Index) -> Index:
    order = np.lexsort(index)
    index = select(index, order)
    is_new = np.any([np.diff(rows, prepend=-1) != 0 for rows in index], axis=0)
    return select(index, is_new & (tensor.position(index) < 0))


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
