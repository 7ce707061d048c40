"""Compares the completions with the registry's models: fits any of them, and measures its error.

`settings` are training keywords, with at least `seed`. Each method takes those that it has.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from contrashift.arrays import Bools, Floats
from contrashift.completion.determined import determinacy_test
from contrashift.completion.factors import Factors, as_ratings, svd_factors, unfolding
from contrashift.completion.fair import DEFAULT_FACTORS, choose_regularisation, fit_fair_svd
from contrashift.completion.fit import FAIR_SVDS, METHODS, fit_tensor, why_unusable
from contrashift.completion.tensor import Index, Numbering, Tensor, select
from contrashift.data.ratings import Ratings
from contrashift.models.base import Model
from contrashift.models.registry import family_of, named_model, train_model
from contrashift.seeds import random_stream

# The papers' plain product, and Surprise's default.
PLAIN_SVDS = ("svd", "svd-biased")


class Estimator(Protocol):
    def estimate(self, index: Index) -> Floats:
        """The method's unclipped value at any entry, known or not; NaN where it has none."""


class ModelScores:
    """A trained model's scores for a matrix. They are NaN for the items that it leaves out."""

    def __init__(self, model: Model, columns: Numbering) -> None:
        self._model, self._columns = model, columns
        # `as_ratings` makes each column's number its id.
        self._kept = np.array(model.ratings.item_ids, dtype=int)

    def scores(self, user: int) -> Floats:
        scores = np.full(self._columns.size, np.nan)
        if len(self._model.ratings.history(user)):
            scores[self._kept] = self._model.scores(user)
        return scores

    def estimate(self, index: Index) -> Floats:
        columns, scores = self._columns.find(index), np.empty(len(index[0]))
        order = np.argsort(index[0], kind="stable")
        users, starts = np.unique(index[0][order], return_index=True)
        for user, entries in zip(users.tolist(), np.split(order, starts[1:]), strict=False):
            scores[entries] = self.scores(user)[columns[entries]]
        return np.where(columns >= 0, scores, np.nan)


# A fit that can also make top-N lists.
Scores = Factors | ModelScores


def fit_method(method: str, tensor: Tensor, settings: Mapping[str, Any]) -> Estimator:
    if method in METHODS:
        return fit_tensor(tensor, method, seed=settings["seed"])
    if method in FAIR_SVDS:
        return fit_fair_svd(tensor, method, *_size_and_seed(settings))
    return _fit_model(method, settings, None, tensor)


def with_fixed_hyperparameters(
    method: str, matrix: Tensor, settings: Mapping[str, Any]
) -> Callable[[Tensor], Scores]:
    """A function that fits the method to changed copies of `matrix`.

    A fair SVD keeps the regularisation that it chooses on `matrix`, and a plain SVD its scale.
    """
    if method in METHODS:
        return partial(_shifts_as_factors, method)
    if method not in FAIR_SVDS:
        return partial(_fit_model, method, settings, as_ratings(matrix)[0])
    size, seed = _size_and_seed(settings)
    regularisation = choose_regularisation(matrix, method, size, seed)
    return lambda changed: Factors(
        *fit_fair_svd(changed, method, size, seed, regularisation).factors(), unfolding(changed)
    )


def settings_for(model: str | Callable[..., Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """The seed, and those of the other settings that the model's family has."""
    options = family_of(*named_model(model)).options
    return {key: settings[key] for key in ("seed", *options) if key in settings}


def why_not(method: str, tensor: Tensor) -> str:
    """The note for a method that cannot take these values, or else nothing."""
    fault = why_unusable(tensor.values, method)
    return f"not applicable: {fault[0]}" if fault else ""


def value_range(tensor: Tensor) -> float:
    """The range of the values, as a yardstick for tolerances. It is never 0."""
    return float(np.ptp(tensor.values) or abs(tensor.values[0]) or 1)


def _size_and_seed(settings: Mapping[str, Any]) -> tuple[int, int]:
    return settings.get("factors", DEFAULT_FACTORS), settings["seed"]


def _shifts_as_factors(method: str, matrix: Tensor) -> Factors:
    fit = fit_tensor(matrix, method)
    left, right = fit.factors() if method == "sc" else (np.exp(s)[:, None] for s in fit.shifts)
    return Factors(left, right, unfolding(matrix))


def _fit_model(
    name: str, settings: Mapping[str, Any], scale_of: Ratings | None, tensor: Tensor
) -> Scores:
    (ratings, columns), own = as_ratings(tensor), settings_for(name, settings)
    if name not in PLAIN_SVDS:
        return ModelScores(train_model(name, ratings, own), columns)
    # `from_training` is a straight line, which folds into the factors.
    from_training = (scale_of or ratings).from_training
    origin, unit = from_training(0.0), from_training(1.0) - from_training(0.0)
    rescaled = replace(ratings, values=(ratings.values - origin) / (unit or 1))
    model = train_model(name, rescaled, own, rescale=False)
    return Factors(*svd_factors(model, origin, unit), columns)


def training_mask(entries: int, fraction: float, seed: int, repeat: int) -> Bools:
    """Which entries to train on. Within a repeat, a larger fraction contains the smaller ones."""
    ranks = random_stream("completion split", seed, repeat).permutation(entries)
    return ranks < max(1, round(fraction * entries))


def errors_on_split(
    matrix: Tensor,
    fraction: float,
    seed: int,
    repeat: int,
    methods: Sequence[str],
    fit: Callable[[str, Tensor], Estimator],
) -> Iterator[dict[str, Any]]:
    """Each method's errors on one split, all on the held-out entries that SC determines."""
    in_training = training_mask(len(matrix), fraction, seed, repeat)
    train = matrix.take(in_training)
    tested = ~in_training & determinacy_test(train, train.subtensors(1))(matrix.index)
    index, truth = select(matrix.index, tested), matrix.values[tested]
    for method in methods:
        note = why_not(method, matrix)
        errors = truth[:0] if note else fit(method, train).estimate(index) - truth
        split = {"method": method, "fraction": fraction, "repeat": repeat}
        yield split | error_row(errors, in_training, tested, note)


def error_row(errors: Floats, in_training: Bools, tested: Bools, note: str) -> dict[str, Any]:
    """The metrics of one method on one split, and how many entries they cover."""
    sizes = np.abs(errors) if len(errors) else np.array([np.nan])
    return {
        "rmse": np.sqrt(np.mean(sizes**2)),
        "mae": sizes.mean(),
        "max_error": sizes.max(),
        "tested": int(tested.sum()),
        "undetermined": int((~in_training & ~tested).sum()),
        "note": note or ("" if len(errors) else "not applicable: no held-out entry is determined"),
    }
