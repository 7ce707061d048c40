"""The completion algorithm (SCCA, and MCA for a matrix) on numbered rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.completion.determined import components, determinacy_test
from contrashift.completion.factors import additive_factors
from contrashift.completion.kernels import subtract_shifts
from contrashift.completion.solver import solve_shifts
from contrashift.completion.tensor import Index, Numbering, Tensor, sum_shifts
from contrashift.errors import InputError
from contrashift.kernels.ranking import best_columns
from contrashift.models.lists import Candidates

METHODS = ("sc", "uc")
# The methods of `fair.py`, each with the model that it fits.
FAIR_SVDS = {"sc-svd": "svd", "centred-svd": "svd-biased"}
COMPLETIONS = (*METHODS, *FAIR_SVDS)
# Scores closer than this share of the values' range are tied: 1,000 times the solver's tolerance.
TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Fit:
    """A tensor's fitted shifts, the paper's `S_k`. UC is SC on logarithms, and keeps theirs."""

    tensor: Tensor
    method: str
    families: list[Numbering]
    shifts: list[Floats]

    def predict(self, index: Index) -> Floats:
        """Algorithm 1: known entries unchanged, and NaN where the data determine nothing."""
        positions = self.tensor.position(index)
        return np.where(positions >= 0, self.tensor.values[positions], self.estimate(index))

    def estimate(self, index: Index) -> Floats:
        """What the shifts alone give, also at known entries."""
        return self.from_shift(self._determined_sum(index))

    def determined(self, index: Index) -> Bools:
        return self._determinacy_test(index)

    def canonical(self) -> Floats:
        """`A'` at the known entries: each subtensor sums to 0, or for UC multiplies to 1."""
        canonical = _additive(self.tensor.values, self.method).copy()
        for family, shift in zip(self.families, self.shifts, strict=True):
            subtract_shifts(canonical, shift, family.numbers)
        return self.from_shift(canonical)

    def best(self, index: Index, count: int) -> Ints:
        """The places in `index` of its best unknown, determined entries; ties go to the first."""
        scores = np.where(self.tensor.position(index) < 0, self._determined_sum(index), np.nan)
        places = best_columns(scores[None], max(min(count, len(scores)), 1), self.tie)[0]
        return places[places >= 0]

    def factors(self) -> tuple[Floats, Floats]:
        """A matrix's user and item factors, whose products rank the items as `estimate` does."""
        return additive_factors(*self.shifts)

    def from_shift(self, shift: Floats) -> Floats:
        return np.exp(shift) if self.method == "uc" else shift

    def _determined_sum(self, index: Index) -> Floats:
        total = sum_shifts(self.families, self.shifts, index)
        return np.where(self.determined(index), total, np.nan)

    @cached_property
    def _determinacy_test(self) -> Callable[[Index], Bools]:
        return determinacy_test(self.tensor, self.families)

    @cached_property
    def tie(self) -> float:
        return TIE * float(np.ptp(_additive(self.tensor.values, self.method)))


def fit_tensor(
    tensor: Tensor, method: str = "sc", k: int | None = None, *, seed: int | None = None
) -> Fit:
    """Fit a shift to each k-dimensional subtensor (default d - 1). `seed` moves the start."""
    check_values(tensor.values, method)
    families = tensor.subtensors(tensor.order - 1 if k is None else k)
    shifts = solve_shifts(families, _additive(tensor.values, method), seed=seed)
    return Fit(tensor, method, families, shifts)


def candidates_of(matrix: Tensor, method: str) -> Candidates:
    """Each user's unknown items. A method that shifts items lists only those it determines."""
    starts = np.append(0, matrix.counts(0).cumsum())
    known = matrix.index[1][np.argsort(matrix.index[0], kind="stable")]
    labels = components(matrix) if method in (*METHODS, "sc-svd") else None
    return Candidates(matrix.shape[1], starts, known, components=labels)


def check_values(values: Floats, method: str, place: Callable[[int], str] | None = None) -> None:
    """Refuse values that the method cannot take. `place` names the entry at a position."""
    if method not in COMPLETIONS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(COMPLETIONS)}")
    if fault := why_unusable(values, method):
        reason, position = fault
        raise InputError(f"{reason} for {place(position)}" if place else reason)


def why_unusable(values: Floats, method: str) -> tuple[str, int] | None:
    """Why the method cannot take these values, and the position of the first that is at fault."""
    need, usable = "completion needs finite ratings", np.isfinite(values)
    if method == "uc" and usable.all():
        need, usable = "UC needs positive ratings (SC takes any)", values > 0
    position = int(usable.argmin())
    return None if usable[position] else (f"{need}, but found {values[position]:g}", position)


def _additive(values: Floats, method: str) -> Floats:
    return np.log(values) if method == "uc" else values
