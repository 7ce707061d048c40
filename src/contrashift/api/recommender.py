"""A trained model that recommends and explains."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from contrashift.api.explanation import Explanation, Opinion, Reason, Recommendation, Verification
from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.data.reading.cells import id_text
from contrashift.data.reading.reader import Source, Titles, read_ratings, with_titles
from contrashift.errors import InputError
from contrashift.explain.case import Case
from contrashift.explain.method import Method
from contrashift.explain.own import own_method
from contrashift.explain.registry import DEFAULT_METHOD, find_method
from contrashift.explain.smallest import smallest_explanation
from contrashift.models.base import Model, Retraining, best_items
from contrashift.models.probe import Probe
from contrashift.models.registry import load_model, probe_model, save_model, train_model
from contrashift.models.svd import fitted

_log = logging.getLogger(__name__)

Explainer = str | Callable[[Case], ArrayLike]

# The best of the methods that need no record of the training.
_METHOD_FOR_FITTED = "margin"
_LIKED_STARS, _DISLIKED_STARS = 4.0, 2.5
_ROUNDING = 1e-4


class Recommender:
    """Make one with `train`, `from_surprise` or `Recommender.load`."""

    def __init__(
        self, model: Model, ratings: Ratings, fitted_elsewhere: bool = False, loaded: bool = False
    ) -> None:
        self.ratings = ratings
        self._model = model
        self._fitted_elsewhere = fitted_elsewhere
        self._may_retrain_differently = loaded

    def __repr__(self) -> str:
        factors = self._model.settings["factors"]
        return f"Recommender({self._model.name}, {factors} factors, {self.ratings!r})"

    def explain(
        self, user: object, *, method: Explainer | None = None, size: int = 3, verify: bool = False
    ) -> Explanation:
        """The user's best unrated item, and the `size` ratings that count most toward it.

        `method` is a name, or a function from a `Case` to one weight for each rating of the
        history. `verify` trains again without those ratings, and reports what is then recommended.
        """
        if not isinstance(size, Integral) or size < 1:
            raise InputError(f"size must be a whole number of at least 1, not {size!r}")
        case, chosen = self._case(user), self._method(method)
        if verify:
            self._check_repeatable("verifying")
            self._check_retrains_alike(case)
        if size > len(case.history):
            _log.warning("user %r has fewer than %d ratings: naming all", id_text(user), size)
        ranking = chosen.rank(self._model, self._probe, case.user)
        return self._explanation(case, chosen.name, ranking.order[:size], ranking.weights, verify)

    def smallest_explanation(self, user: object) -> Explanation:
        """The fewest ratings found, up to 20, whose removal changes the recommendation.

        It is always verified, and has replay's weights. Where none is found, it has no reasons.
        """
        self._check_repeatable("the smallest explanation")
        case = self._case(user)
        self._check_retrains_alike(case)
        found = smallest_explanation(case)
        if found is None:
            return self._explanation(case, "smallest", np.empty(0, int), np.empty(0), verify=False)
        weights = find_method("replay").rank(self._model, self._probe, case.user).weights
        return self._explanation(case, "smallest", found.removed, weights, verify=True)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, but not its ratings, as a versioned archive of arrays."""
        self._check_repeatable("saving")
        save_model(self._model, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str], ratings: Ratings | Source) -> Self:
        """`ratings` must be the ones that the saved model was trained on."""
        ratings = _as_ratings(ratings)
        return cls(load_model(Path(path), ratings), ratings, loaded=True)

    @cached_property
    def _probe(self) -> Probe:
        return probe_model(self._model)

    def _case(self, user: object) -> Case:
        return Case(self._model, self._probe, self.ratings.user_row(id_text(user)))

    def _method(self, method: Explainer | None) -> Method:
        if callable(method):
            return own_method(getattr(method, "__name__", "own"), method)
        default = _METHOD_FOR_FITTED if self._fitted_elsewhere else DEFAULT_METHOD
        found = find_method(default if method is None else str(method))
        if "replay" in found.needs:
            self._check_repeatable(f"the method {found.name}")
        return found

    def _check_repeatable(self, purpose: str) -> None:
        if self._fitted_elsewhere:
            raise InputError(
                f"{purpose} needs a record of the training, which a model fitted by Surprise "
                "lacks; contrashift.train(recommender.ratings) trains one that has it"
            )

    def _check_retrains_alike(self, case: Case) -> None:
        """Otherwise another machine's rounding could pass for the effect of a removal."""
        if not self._may_retrain_differently:
            return
        again = self._model.retrain([Retraining(case.user, case.positions[:0])])[0]
        if (gap := np.abs(again - case.scores).max()) > _ROUNDING:
            raise InputError(
                f"training this saved model again, with nothing removed, moves its scores by "
                f"{gap:.1e} on this machine, so it cannot be verified here; "
                "contrashift.train(recommender.ratings) trains one that can"
            )
        self._may_retrain_differently = False

    def _explanation(
        self, case: Case, method: str, named: Ints, weights: Floats, verify: bool
    ) -> Explanation:
        return Explanation(
            self.ratings.user_ids[case.user],
            method,
            self._recommendation(case.item, case.scores),
            tuple(self._reason(case.positions[h], weights[h]) for h in named),
            self._verification(case, named) if verify else None,
        )

    def _recommendation(self, item: int, scores: Floats) -> Recommendation:
        score = float(scores[item])
        if not self._fitted_elsewhere:
            score = self.ratings.from_training(score)
        return Recommendation(self.ratings.item_ids[item], self.ratings.title(item), score)

    def _reason(self, position: int, weight: float) -> Reason:
        ratings = self.ratings
        item, rating = int(ratings.items[position]), float(ratings.values[position])
        opinion: Opinion = "lukewarm"
        if rating >= ratings.from_stars(_LIKED_STARS):
            opinion = "liked"
        elif rating <= ratings.from_stars(_DISLIKED_STARS):
            opinion = "disliked"
        return Reason(ratings.item_ids[item], ratings.title(item), rating, float(weight), opinion)

    def _verification(self, case: Case, named: Ints) -> Verification:
        """As in the evaluation, a removed item cannot come back as the recommendation."""
        scores = self._model.retrain([Retraining(case.user, case.positions[named])])[0]
        item = int(best_items(scores, case.history, 1)[0])
        return Verification(item != case.item, self._recommendation(item, scores))


def train(
    ratings: Ratings | Source, model: str = "svd", *, factors: int = 32, seed: int = 0
) -> Recommender:
    """Train `svd`, `svd-biased` or `mlp` on ratings, a pandas frame or a file.

    `svd` is Surprise's `SVD(n_factors=factors, biased=False, random_state=seed)`.
    """
    ratings = _as_ratings(ratings)
    return Recommender(train_model(model, ratings, {"factors": factors, "seed": seed}), ratings)


def from_surprise(svd: Any, *, titles: Titles | None = None) -> Recommender:
    """Take a fitted `surprise.SVD` as it is, to explain it without training again."""
    model = fitted.from_surprise(svd)
    ratings = model.ratings if titles is None else with_titles(model.ratings, titles)
    return Recommender(replace(model, ratings=ratings), ratings, fitted_elsewhere=True)


def _as_ratings(ratings: Ratings | Source) -> Ratings:
    return ratings if isinstance(ratings, Ratings) else read_ratings(ratings)
