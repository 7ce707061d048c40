"""A torch module's damped Gauss-Newton matrix over all its trained parameters, by autograd."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.models.own.autograd import as_array, pair_scores
from contrashift.seeds import random_stream

_DRAWS_FOR_DIAGONAL = 16


class Jacobian:
    """J, the gradients of some pairs' scores, as products. The graph is built once and kept."""

    @torch.enable_grad()
    def __init__(self, module: Any, users: Ints, items: Ints) -> None:
        self._parameters = trained_parameters(module)
        self._scores = pair_scores(module, users, items)
        # `Jᵀ w` is linear in w, so its own gradient in w gives `J v`.
        self._weights = torch.zeros_like(self._scores, requires_grad=True)
        self._pulled = self._pull(self._weights, create_graph=True)

    def times(self, vector: Floats) -> Floats:
        along = self._pulled.new_tensor(vector)
        return as_array(
            torch.autograd.grad(self._pulled, self._weights, along, retain_graph=True)[0]
        )

    def transposed_times(self, weights: Floats) -> Floats:
        return as_array(self._pull(self._scores.new_tensor(weights)))

    def _pull(self, weights: Tensor, create_graph: bool = False) -> Tensor:
        parts = torch.autograd.grad(
            self._scores, self._parameters, weights, True, create_graph, materialize_grads=True
        )
        return torch.cat([part.reshape(-1) for part in parts])


class TorchCurvature:
    """`penalty` is λ: each rating adds `λ (‖p_u‖² + ‖q_i‖²) / 2` to the loss."""

    def __init__(self, module: Any, ratings: Ratings, penalty: float, damping: float) -> None:
        self._module, self._ratings, self._penalty = module, ratings, penalty
        self._jacobian = Jacobian(module, ratings.users, ratings.items)
        self._tables = (
            (module.user_embedding, ratings.users),
            (module.item_embedding, ratings.items),
        )
        parameters = trained_parameters(module)
        ends = np.cumsum([each.numel() for each in parameters])
        self._places = {
            id(p): slice(end - p.numel(), end) for p, end in zip(parameters, ends, strict=True)
        }
        self._ridge = np.full(ends[-1], float(damping))
        for table, rows in self._tables:
            counts = np.bincount(rows, minlength=table.num_embeddings)
            self._rows_of(table, self._ridge)[...] += penalty * counts[:, None]
        # The mean square of `Jᵀ z` over random signs z is the diagonal of `JᵀJ`.
        signs = random_stream("diagonal").choice([-1.0, 1.0], (_DRAWS_FOR_DIAGONAL, len(ratings)))
        squares = [self._jacobian.transposed_times(z) ** 2 for z in signs]
        self._diagonal = np.mean(squares, axis=0) + self._ridge

    def score_gradient(self, user: int, item: int) -> Floats:
        pair = Jacobian(self._module, np.array([user]), np.array([item]))
        return pair.transposed_times(np.ones(1))

    def product(self, vector: Floats) -> Floats:
        vector = vector.ravel()
        return self._jacobian.transposed_times(self._jacobian.times(vector)) + self._ridge * vector

    def precondition(self, vector: Floats) -> Floats:
        return vector.ravel() / self._diagonal

    def loss_slopes(self, user: int, vector: Floats) -> Floats:
        ratings, history = self._ratings, self._ratings.history(user)
        pairs = (self._module, ratings.users[history], ratings.items[history])
        errors = as_array(pair_scores(*pairs)) - ratings.values[history]
        slopes = errors * Jacobian(*pairs).times(vector)
        for table, rows in self._tables:
            along = as_array(table.weight) * self._rows_of(table, vector)
            slopes += self._penalty * along[rows[history]].sum(axis=1)
        return slopes

    def _rows_of(self, table: Any, vector: Floats) -> Floats:
        """A view of the part for this table; zeros for a frozen one."""
        if id(table.weight) not in self._places:
            return np.zeros(table.weight.shape)
        return vector[self._places[id(table.weight)]].reshape(table.weight.shape)


def trained_parameters(module: Any) -> list[Tensor]:
    return [each for each in module.parameters() if each.requires_grad]
