"""The MLP's damped Gauss-Newton matrix, for influence functions."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.linalg import norm

from contrashift.arrays import Floats
from contrashift.errors import InputError
from contrashift.models.mlp.gauss_newton import GaussNewton
from contrashift.models.mlp.gradients import flattened, run_pairs, score_gradient, unflattened
from contrashift.models.mlp.model import Mlp
from contrashift.models.mlp.preconditioner import Preconditioner

# The slopes have settled once the latter half of the steps has moved them by no more than this
# share. Fewer steps than these could agree by chance.
_SETTLED, _FEWEST_STEPS = 5e-3, 10


class MlpCurvature:
    """Vectors hold the fields of a `Network`, one after another."""

    def __init__(self, model: Mlp, damping: float, dtype: type = np.float32) -> None:
        if not damping > 0:
            raise InputError(f"the MLP has no penalty, so damping must be positive, not {damping}")
        self._network, self._ratings, self._damping = model.network, model.ratings, damping
        self._gauss_newton = GaussNewton(model.network, model.ratings, dtype)

    def score_gradient(self, user: int, item: int) -> Floats:
        return flattened(score_gradient(self._network, user, item))

    def product(self, vector: Floats) -> Floats:
        undamped = self._gauss_newton.product(unflattened(vector, self._network))
        return flattened(undamped) + self._damping * vector

    def precondition(self, vector: Floats) -> Floats:
        return self._preconditioner.solve(unflattened(vector, self._network))

    def loss_slopes(self, user: int, vector: Floats) -> Floats:
        history = self._ratings.history(user)
        users, items = self._ratings.users[history], self._ratings.items[history]
        pairs = run_pairs(self._network, users, items)
        changes = pairs.change_along(
            self._network, unflattened(vector, self._network), users, items
        )
        return (pairs.scores - self._ratings.values[history]) * changes

    def stopping_rule(self, user: int) -> Callable[[Floats], bool]:
        by_step: list[Floats] = []

        def have_settled(solution: Floats) -> bool:
            by_step.append(slopes := self.loss_slopes(user, solution))
            moved = norm(slopes - by_step[(len(by_step) - 1) // 2])
            return bool(len(by_step) >= _FEWEST_STEPS and moved <= _SETTLED * norm(slopes))

        return have_settled

    @cached_property
    def _preconditioner(self) -> Preconditioner:
        return Preconditioner(self._network, self._ratings, self._damping)
