"""The probe of any model whose score is `⟨p_u, q_i⟩` plus biases."""

from functools import partial
from typing import Any

import numpy as np

from contrashift.arrays import Floats, Ints, read_only
from contrashift.models.base import Model
from contrashift.models.curvature import GaussNewton, Table
from contrashift.models.probe import Curvature, GradientProbe


class FactorProbe(GradientProbe):
    """Offers embeddings, gradients and Contra+'s nudge. A subclass adds `loss` and `penalty`."""

    def __init__(self, model: Model, p: Floats, q: Floats) -> None:
        self._model, self._all_p, self._q = model, p, q.astype(np.float64)

    def item_embeddings(self) -> Floats:
        return read_only(self._q)

    def nudge_defaults(self) -> dict[str, Any]:
        return {"gamma": 0.9, "target": 1}

    def nudge(self, users: Ints, items: Ints, **options: Any) -> Floats:
        """Equation 4: `p'_u = γ p_u − ε q_i`. `target` is the paper's S, on its scale of 1 to 5."""
        epsilon = self._epsilon(users, items, **options)
        return options["gamma"] * self._p(users) - epsilon[:, None] * self._q[items]

    def ignores_item(self, user: int, item: int, **options: Any) -> bool:
        return bool(self._epsilon(np.array([user]), np.array([item]), **options)[0] == 0)

    def user_parameters(self, user: int) -> Floats:
        return self._p(user)

    def user_gradients(self, user: int, items: Ints) -> Floats:
        return self._q[items]

    def _new_curvature(self, damping: float) -> Curvature:
        # Imported here because the other explainers need no numba.
        from contrashift.models.factor_jacobian import FactorJacobian

        p, q = np.asarray(self._all_p, float), self._q
        return GaussNewton(
            partial(FactorJacobian, self._model, p, q),
            (Table(p, 0), Table(q, p.size)),
            *(self._model.ratings, self.loss(), self.penalty(), damping),
        )

    def _p(self, users: Ints | int) -> Floats:
        return self._all_p[users].astype(np.float64)

    def _epsilon(self, users: Ints, items: Ints, gamma: float, target: float) -> Floats:
        """The least `ε ≥ 0` that brings the score, biases included, down to S (equation 5)."""
        q_i = self._q[items]
        shrunk = self._biases(users, items) + gamma * (self._p(users) * q_i).sum(axis=1)
        excess = shrunk - self._target_scores(users, items, target)
        # An item that nobody chose can have no factors, and then no nudge moves it.
        lengths = (q_i**2).sum(axis=1)
        return np.maximum(excess, 0) / np.where(lengths > 0, lengths, np.inf)

    def _biases(self, users: Ints, items: Ints) -> Floats:
        origin = np.zeros(self._q.shape[1])
        pairs = zip(users, items, strict=True)
        return np.array([self._model.scores(user, origin)[item] for user, item in pairs])

    def _target_scores(self, users: Ints, items: Ints, stars: float) -> Floats | float:
        """The scores that the nudge aims at, for a target on the scale of 1 to 5 stars.

        Where scores only rank, 1 star stands for the user's mean score, and 5 for the item's.
        """
        scores = np.array([self._model.scores(user) for user in users])
        means = scores.mean(axis=1)
        return means + (stars - 1) / 4 * (scores[np.arange(len(items)), items] - means)
