"""What a trained model can be asked, and the errors and warnings that say why it cannot."""

import logging
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from contrashift.api.explanation import RATED
from contrashift.arrays import Bools
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.explain.case import Case
from contrashift.explain.method import Method
from contrashift.explain.own import own_method
from contrashift.explain.registry import (
    DEFAULT_EXACT_METHOD,
    DEFAULT_METHOD,
    find_method,
    split_name,
)
from contrashift.models.base import Model, Retraining
from contrashift.models.probe import Probe
from contrashift.models.registry import family_of, predicts_ratings, probe_model

Explainer = str | Callable[[Case], ArrayLike]

# The default is the first of these that the model allows, unless it retrains exactly.
_DEFAULT_METHODS = (DEFAULT_METHOD, "margin", "similarity")
# These read no other user's ratings, and so can explain a new history.
_FOR_HISTORIES = ("margin", "similarity", "contra", "contra-rating", "blind", "random")
_FOR_EXACT_HISTORIES = (DEFAULT_EXACT_METHOD, "replay", "lime", "shap", *_FOR_HISTORIES)
_ROUNDING = 1e-4
_log = logging.getLogger(__name__)


class Abilities:
    """Which explainers a model allows, and whether its training can be repeated."""

    def __init__(self, model: Model, loaded: bool) -> None:
        self._model, self._may_retrain_differently = model, loaded
        self._fitted_elsewhere = getattr(model.settings, "is_fitted_elsewhere", False)
        self.always_verifies = family_of(model.name, model.settings).retrains_users_alone
        self.predicts_ratings = predicts_ratings(model)

    @cached_property
    def probe(self) -> Probe:
        return probe_model(self._model)

    def probe_of(self, model: Model) -> Probe:
        """The probe of the model, or of one that `Model.for_history` made from it."""
        return self.probe if model is self._model else probe_model(model)

    def method(self, method: Explainer | None, is_trained: bool) -> Method:
        """The method that is named, or the default, for a trained history or for a new one."""
        if not is_trained:
            able = _FOR_EXACT_HISTORIES if self.always_verifies else _FOR_HISTORIES
            method = able[0] if method is None else method
            if callable(method) or split_name(str(method)).plain not in able:
                raise InputError(
                    f"on {self._model.name}, a new history is explained only by {', '.join(able)}"
                )
        if callable(method):
            return own_method(getattr(method, "__name__", "own"), method)
        if method is None and self.always_verifies:
            return find_method(DEFAULT_EXACT_METHOD)
        if method is None:
            for default in map(find_method, _DEFAULT_METHODS):
                lacks_record = self._fitted_elsewhere and _needs_record(default)
                if not (lacks_record or default.why_not(self._model, self.probe)):
                    return default
            raise InputError(f"{self._model.name} offers neither gradients nor item embeddings")
        found = find_method(str(method))
        if _needs_record(found):
            self.check_repeatable(f"the method {found.name}")
        if reason := found.why_not(self._model, self.probe):
            other = "bpr" if self._model.ratings.kind == "clicks" else "svd"
            model = (
                f", or another model such as --model {other}" if self._model.name != other else ""
            )
            raise InputError(f"{reason}; choose another method{model}")
        return found

    @property
    def _training_call(self) -> str:
        return f"contrashift.train(recommender.ratings, {self._model.name!r})"

    def check_repeatable(self, purpose: str) -> None:
        if self._fitted_elsewhere:
            raise InputError(
                f"{purpose} needs a record of the training, which a model fitted by Surprise "
                f"lacks; {self._training_call} trains one that has it"
            )

    def check_smallest(self, is_trained: bool) -> None:
        if lacking := self.probe.lacks(["replay"]):
            raise InputError(f"the smallest explanation needs {lacking[0]}, which this model lacks")
        self.check_retrains_alike("the smallest explanation", is_trained)

    def check_retrains_alike(self, purpose: str, is_trained: bool) -> None:
        """Refuse a loaded model that trains differently here: that would look like an effect."""
        if self.always_verifies:
            return
        if not is_trained:
            raise InputError(
                f"{purpose} needs a retraining, and {self._model.name} only estimates the answer "
                "for a new history: train with that history, or use ease"
            )
        self.check_repeatable(purpose)
        if not self._may_retrain_differently:
            return
        again = self._model.retrain([Retraining(0, np.empty(0, np.int64))])[0]
        if (gap := np.abs(again - self._model.scores(0)).max()) > _ROUNDING:
            raise InputError(
                f"training this saved model again, with nothing removed, moves its scores by "
                f"{gap:.1e} on this machine, so it cannot be verified here; "
                f"{self._training_call} trains one that can"
            )
        self._may_retrain_differently = False


def _needs_record(method: Method) -> bool:
    return bool({"replay", "traced_gains"} & set(method.needs))


class Coverage:
    """Warns of users of whom the `known` ratings say too little."""

    def __init__(self, known: Ratings) -> None:
        self.known, self._rated = known, RATED[known.kind]
        self.history_lengths = np.diff(known.user_starts)

    def warn_of_short_histories(self, rows: list[int], size: int) -> None:
        lengths, fault = self.history_lengths[rows], f"fewer than {size} {self.known.kind} to name"
        self._warn(rows, (lengths > 0) & (lengths < size), fault)

    def warn_of_isolated_users(self, rows: list[int]) -> None:
        fault = (
            f"no item in common with anyone who has {self._rated} other items, so the data say "
            "nothing on what to recommend"
        )
        self._warn(rows, self._is_isolated[rows], fault)

    def _warn(self, rows: list[int], concerned: Bools, what_they_have: str) -> None:
        places = np.flatnonzero(concerned)
        if len(places):
            have = f"and {len(places) - 1:,} more have" if len(places) > 1 else "has"
            _log.warning(f"user {self.known.user_ids[rows[places[0]]]!r} {have} {what_they_have}")

    @cached_property
    def _is_isolated(self) -> Bools:
        """For each user, whether no chain of common items leads to any of their unrated items."""
        known, lengths = self.known, self.history_lengths
        nodes, edges = known.n_users + known.n_items, (known.users, known.n_users + known.items)
        graph = coo_array((np.ones(len(known), bool), edges), (nodes, nodes))
        count, parts = connected_components(graph, directed=False)
        reached = np.bincount(parts[known.n_users :], minlength=count)[parts[: known.n_users]]
        return (reached == lengths) & (lengths > 0) & (lengths < known.n_items)
