"""What a trained model can be asked, and the errors and warnings that say why it cannot."""

import logging
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from contrashift.api.explanation import RATED
from contrashift.api.inputs import item_row
from contrashift.arrays import Bools
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.explain.case import Case
from contrashift.explain.method import Method
from contrashift.explain.own import own_method
from contrashift.explain.registry import DEFAULT_EXACT_METHOD, DEFAULT_METHOD, find_method
from contrashift.models.base import Model, Retraining
from contrashift.models.probe import Probe
from contrashift.models.registry import family_of, probe_model

Explainer = str | Callable[[Case], ArrayLike]

# The default is the first of these that the model allows, unless it retrains exactly.
_DEFAULT_METHODS = (DEFAULT_METHOD, "margin", "similarity")
_ROUNDING = 1e-4
_log = logging.getLogger(__name__)


class Abilities:
    """Which explainers a model allows, and whether its training can be repeated."""

    def __init__(self, model: Model, loaded: bool) -> None:
        self._model, self._may_retrain_differently = model, loaded
        self._fitted_elsewhere = getattr(model.settings, "is_fitted_elsewhere", False)
        self.always_verifies = family_of(model.name, model.settings).retrains_users_alone

    @cached_property
    def probe(self) -> Probe:
        return probe_model(self._model)

    def method(self, method: Explainer | None) -> Method:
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

    def check_retrains_alike(self, purpose: str) -> None:
        """Refuse a loaded model that trains differently here: that would look like an effect."""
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
    """Refuses, or warns of, users and items that a model knows too little about.

    `known` are those of the `ratings` that the model keeps, on the user's own scale.
    """

    def __init__(self, model: Model, ratings: Ratings) -> None:
        self.known = ratings if model.ratings.n_items == ratings.n_items else model.ratings
        self.history_lengths = np.diff(model.ratings.user_starts)
        self._name, self._ratings, self._rated = model.name, ratings, RATED[ratings.kind]
        self._kept = f"the {self.known.n_items:,} items that {model.name} keeps"

    def item_row(self, item: object) -> int:
        """The item's row in `known`."""
        item_id = self._ratings.item_ids[item_row(self._ratings, item)]
        if item_id not in self.known.item_ids:
            raise InputError(f"item {item_id!r} is not among {self._kept}; raise --max-items")
        return self.known.item_ids.index(item_id)

    def check_user(self, row: int) -> None:
        if not self.history_lengths[row]:
            raise InputError(
                f"user {self.known.user_ids[row]!r} has {self._rated} none of {self._kept}, so it "
                "has nothing to go on; raise --max-items"
            )

    def warn_of_left_out_items(self) -> None:
        known, ratings = self.known, self._ratings
        if known is not ratings:
            _log.warning(
                f"{self._name} keeps the {known.n_items:,} most {self._rated} of the "
                f"{ratings.n_items:,} items, which have {len(known):,} of the {len(ratings):,} "
                f"{ratings.kind}; --max-items sets how many"
            )

    def warn_of_users_without_a_list(self) -> None:
        if count := np.count_nonzero(self.history_lengths == 0):
            _log.warning(
                f"{count:,} of the {self.known.n_users:,} users get no list: they have "
                f"{self._rated} none of {self._kept}"
            )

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
