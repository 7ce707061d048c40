"""EASE's probe, through which explainers read the model.

A score is the dot product of the user's row x with the item's column of weights. So x stands for
the paper's `p_u`, and that column for `q_i`.
"""

from functools import cached_property
from typing import Any

import numpy as np

from contrashift.arrays import Bools, Floats, Ints, read_only
from contrashift.models.ease.model import Ease
from contrashift.models.ease.smallest import smallest_removal
from contrashift.models.probe import Probe, Replay, SoftScore


class EaseProbe(Probe):
    replays_exactly = True

    def __init__(self, model: Ease) -> None:
        self._model = model

    def item_embeddings(self) -> Floats:
        return read_only(self._all_embeddings)

    def embeddings_of(self, items: Ints) -> Floats:
        return self._weights(items, np.arange(self._model.ratings.n_items))

    def nudge_defaults(self) -> dict[str, Any]:
        return {"gamma": 0.9, "target": 0}

    def nudge(self, users: Ints, items: Ints, **options: Any) -> Floats:
        """Equation 4: `x′ = γ x − ε q_i`. `target` is the share of the score that is left."""
        q, nudged = self.embeddings_of(items), np.zeros((len(users), self._model.ratings.n_items))
        for row, user, item, q_i in zip(nudged, users.tolist(), items, q, strict=True):
            row[self._model.user(user).history] = options["gamma"] * self._model.user(user).x
            if excess := self._excess(user, item, **options):
                row -= excess / (q_i**2).sum() * q_i
        return nudged

    def ignores_item(self, user: int, item: int, **options: Any) -> bool:
        return not self._excess(user, item, **options)

    def replay(self, user: int) -> Replay:
        return self._model.user(user)

    def smallest_removal(self, user: int, item: int, rivals: Ints) -> tuple[Ints | None, int]:
        return smallest_removal(self._model.user(user), item, rivals)

    def masked_scores(self, user: int, kept: Bools, items: Ints) -> Floats:
        found = self._model.user(user)
        return found.rows(kept) @ self._weights(items, found.history).T

    def soft_score(self, user: int, items: Ints, signs: Floats) -> SoftScore:
        found = self._model.user(user)
        x, weights = found.x, signs @ self._weights(items, found.history)

        def score(masks: Floats) -> tuple[Floats, Floats]:
            # As in `User.rows`, all entries shift with the mean of the ratings that are kept.
            counts = np.maximum(masks.sum(axis=1, keepdims=True), 1)
            shifts = (1 - masks) @ (x - 1)[:, None] / counts
            direct, of_shifts = (x + shifts) * weights, (1 - x - shifts * (counts > 1)) / counts
            return (masks * direct).sum(axis=1), direct + masks @ weights[:, None] * of_shifts

        return score

    @cached_property
    def _all_embeddings(self) -> Floats:
        """The full matrix of items by items, which no built-in explainer needs."""
        return self.embeddings_of(np.arange(self._model.ratings.n_items))

    def _weights(self, items: Ints, inputs: Ints) -> Floats:
        """What each of `inputs` adds to the score of each of `items`, one row an item."""
        inverse = self._model.inverse
        weights = inverse.block(items, inputs) / -inverse.diagonal[items, None]
        weights[items[:, None] == inputs] = 0
        return weights

    def _excess(self, user: int, item: int, gamma: float, target: float) -> float:
        """How far the shrunk score is above the target (equation 5)."""
        return max((gamma - target) * float(self._model.scores(user)[item]), 0)


PROBE = EaseProbe
