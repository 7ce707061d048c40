"""Fair SVDs, beyond the paper: take shifts out, fit an SVD to what is left, and add them back.

Shifting the ratings does not change what is left. The SVD and the choice of its regularisation
see nothing else, so the whole method is as shift-consistent as its shifts are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from contrashift.arrays import Bools, Floats
from contrashift.completion.factors import Factors, additive_factors, as_ratings, svd_factors
from contrashift.completion.fit import FAIR_SVDS, Fit, check_values, fit_tensor
from contrashift.completion.tensor import Index, Numbering, Tensor
from contrashift.errors import InputError
from contrashift.models.registry import train_model
from contrashift.seeds import random_stream

DEFAULT_FACTORS = 32
REGULARISATIONS = (0.025, 0.035, 0.05, 0.07, 0.1, 0.14, 0.2, 0.4)

_FIRST_TRIED = REGULARISATIONS.index(0.1)
_VALIDATION_SHARE = 0.1
_TRAINING = {"epochs": 40, "learning_rate": 0.01}
# Trials take a quarter of the steps, four times as long, which ranks the regularisations alike.
_TRIAL = {"epochs": 10, "learning_rate": 0.04}
# Residuals are clipped at this many root mean squares, or training could diverge.
_LARGEST_TRAINED_ON = 5.0


@dataclass(frozen=True, eq=False)
class FairFit(Fit):
    """Shifts, plus an SVD of what they leave unexplained."""

    svd: Factors
    regularisation: float

    def factors(self) -> tuple[Floats, Floats]:
        # `centred-svd` has no shifts of the items.
        a, b = [*self.shifts, np.zeros(self.tensor.shape[1])][:2]
        left, right = additive_factors(a, b)
        return np.hstack([self.svd.left, left]), np.hstack([self.svd.right, right])

    def _determined_sum(self, index: Index) -> Floats:
        return super()._determined_sum(index) + self.svd.estimate(index)

    @cached_property
    def _determinacy_test(self) -> Callable[[Index], Bools]:
        if self.method == "sc-svd":
            return super()._determinacy_test
        users, items = (self.tensor.counts(axis) > 0 for axis in (0, 1))
        return lambda index: users[index[0]] & items[index[1]]


def fit_fair_svd(
    matrix: Tensor,
    method: str,
    factors: int = DEFAULT_FACTORS,
    seed: int = 0,
    regularisation: float | None = None,
) -> FairFit:
    """Fit `sc-svd` or `centred-svd`. A validation split chooses a missing `regularisation`."""
    check_values(matrix.values, method)
    if matrix.order != 2:
        raise InputError(f"{method} completes a matrix, not {matrix.order} axes: use sc or uc")
    if regularisation is None:
        regularisation = choose_regularisation(matrix, method, factors, seed)
    settings = {**_TRAINING, "factors": factors, "seed": seed}
    return _fitter(matrix, method, settings)(regularisation)


def choose_regularisation(matrix: Tensor, method: str, factors: int, seed: int) -> float:
    """Walk along `REGULARISATIONS` for as long as the error on the validation split falls."""
    places = random_stream("fair SVD validation", seed).permutation(len(matrix))
    held_out = places < int(_VALIDATION_SHARE * len(matrix))
    if not held_out.any():
        return REGULARISATIONS[_FIRST_TRIED]
    relative = matrix.with_values(matrix.values - _highest_ratings(matrix)[matrix.index[0]])
    validation = relative.take(held_out)
    fit = _fitter(relative.take(~held_out), method, {**_TRIAL, "factors": factors, "seed": seed})

    @cache
    def error(rung: int) -> float:
        if not 0 <= rung < len(REGULARISATIONS):
            return np.inf
        estimates = fit(REGULARISATIONS[rung]).estimate(validation.index)
        return float(np.nansum((estimates - validation.values) ** 2))

    rung = _FIRST_TRIED
    step = 1 if error(rung + 1) < error(rung) else -1
    while error(rung + step) < error(rung):
        rung += step
    return REGULARISATIONS[rung]


def _fitter(matrix: Tensor, method: str, settings: dict[str, float]) -> Callable[[float], FairFit]:
    """A function from a regularisation to the fit. The shifts are worked out only once."""
    families, shifts, rest = _without_shifts(matrix, method)
    # The ratings' range would do as a unit, but a shift can change it.
    unit = float(np.sqrt(np.mean(rest**2))) or 1.0
    standard = np.clip(rest / unit, -_LARGEST_TRAINED_ON, _LARGEST_TRAINED_ON)
    ratings, columns = as_ratings(matrix.with_values(standard))

    def fit(regularisation: float) -> FairFit:
        chosen = settings | {"regularisation": regularisation}
        model = train_model(FAIR_SVDS[method], ratings, chosen, rescale=False)
        svd = Factors(*svd_factors(model, 0.0, unit if rest.any() else 0.0), columns)
        return FairFit(matrix, method, families, shifts, svd, regularisation)

    return fit


def _without_shifts(matrix: Tensor, method: str) -> tuple[list[Numbering], list[Floats], Floats]:
    users, tops = matrix.index[0], _highest_ratings(matrix)
    relative = matrix.values - tops[users]
    if method == "sc-svd":
        sc = fit_tensor(matrix.with_values(relative))
        return sc.families, [sc.shifts[0] + tops, sc.shifts[1]], sc.canonical()
    means = np.bincount(users, relative, matrix.shape[0]) / np.maximum(matrix.counts(0), 1)
    return matrix.subtensors(1)[:1], [means + tops], relative - means[users]


def _highest_ratings(matrix: Tensor) -> Floats:
    """Each user's highest rating, which is subtracted from their ratings before any fit.

    The differences stay exactly the same under a shift by whole or half stars. Without this the
    solver would round differently, and single precision would magnify that enough to swap items.
    """
    highest = np.full(matrix.shape[0], matrix.values.min())
    np.maximum.at(highest, matrix.index[0], matrix.values)
    return highest
