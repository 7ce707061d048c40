"""Scores and their derivatives for a user's torch module, whose `forward` takes users and items."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import ConvergenceError, InputError
from contrashift.kernels.precision import full_precision
from contrashift.models.curvature import GaussNewton, Table
from contrashift.models.losses import Loss
from contrashift.models.probe import Curvature


def has_embeddings(module: nn.Module) -> bool:
    tables = (getattr(module, name, None) for name in ("user_embedding", "item_embedding"))
    return all(isinstance(table, nn.Embedding) for table in tables)


def takes_pairs(module: nn.Module) -> bool:
    """Whether the module has a `forward` that can be called with users and items."""
    try:
        inspect.signature(module.forward).bind("users", "items")
    except TypeError:
        return False
    except ValueError:
        # A scripted module shows no signature.
        return True
    return type(module).forward is not nn.Module.forward


def gradient_obstacle(module: Any, user: int, scores: Floats) -> str | None:
    """Why `Differentiable` would fail or mislead, by a trial on one user with these scores."""
    rule = _rule(module)
    if not takes_pairs(module):
        return rule
    users, items = np.full(len(scores), user), np.arange(len(scores))
    table = module.user_embedding.weight
    try:
        differentiable = Differentiable(module)
        found = differentiable.scores_at(user, as_array(table[user]), len(scores))
        through_lookup = differentiable.user_gradients(users, items).sum(axis=0)
        in_table = _table_gradient(module, users, items)[user]
    except InputError as error:
        return str(error)
    except Exception as error:
        # A module with its own `scores` may have a `forward` that is meant for something else.
        return f"{rule}, and it failed with {error!r}"
    if not np.allclose(found, scores, rtol=0, atol=1e-4 * np.abs(scores).max()):
        disagrees = f"for gradients, {type(module).__name__}.forward must agree with scores(user)"
        return disagrees if hasattr(module, "scores") else rule
    # A graph model also reads the table as a whole, which the look-up's gradient would miss.
    is_whole = np.allclose(through_lookup, in_table, rtol=0, atol=1e-3 * np.abs(in_table).max())
    return None if is_whole else rule


@torch.enable_grad()
@full_precision()
def _table_gradient(module: Any, users: Ints, items: Ints) -> Floats:
    table = module.user_embedding.weight
    was_trained = table.requires_grad
    try:
        table.requires_grad_()
        (gradient,) = torch.autograd.grad(pair_scores(module, users, items).sum(), table)
    finally:
        table.requires_grad_(was_trained)
    return as_array(gradient.to_dense())


def _rule(module: nn.Module) -> str:
    return (
        f"for gradients, {type(module).__name__}.forward(users, items) must look the users up as "
        "self.user_embedding(users), and read that table in no other way"
    )


@torch.no_grad()
def module_scores(module: Any, user: int, n_items: int) -> Any:
    """One user's scores, from the module's `scores` if it has one, and else from `forward`."""
    if hasattr(module, "scores"):
        return module.scores(user)
    return pair_scores(module, np.full(n_items, user), np.arange(n_items))


@full_precision()
def pair_scores(module: nn.Module, users: Ints, items: Ints) -> Tensor:
    device = next((each.device for each in module.parameters()), None)
    rows = (torch.tensor(each, dtype=torch.long, device=device) for each in (users, items))
    scores = module(*rows)
    if not isinstance(scores, Tensor) or scores.numel() != len(users):
        raise InputError(
            f"{type(module).__name__}.forward(users, items) must return a tensor with one score "
            f"for each of the {len(users)} pairs, and returned {scores!r:.80}"
        )
    return scores.reshape(-1)


@torch.enable_grad()
def soft_masked_score(
    model: Any, user: int, items: Ints, signs: Floats, masks: Floats
) -> tuple[Floats, Floats]:
    """A `SoftScore`'s values and slopes, from a `masked_scores` that is written in torch."""
    kept = torch.tensor(masks, dtype=torch.float32, requires_grad=True)
    scores = model.masked_scores(user, kept, items)
    values = scores @ scores.new_tensor(signs)
    return as_array(values), as_array(torch.autograd.grad(values.sum(), kept)[0])


def as_array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().double().numpy().copy()


class Differentiable:
    """A module's scores as a function of `p_u`, which replaces what `user_embedding` looks up."""

    def __init__(self, module: Any) -> None:
        self._module, self._table = module, module.user_embedding.weight.detach()

    @torch.no_grad()
    def scores_at(self, user: int, p_u: Floats, n_items: int) -> Floats:
        with self._replacing(np.full(n_items, user), np.arange(n_items)) as score:
            return as_array(score(self._table.new_tensor(p_u).repeat(n_items, 1)))

    def user_gradients(self, users: Ints, items: Ints) -> Floats:
        with self._replacing(users, items) as score:
            return as_array(_gradient(score, self._table[users.tolist()]))

    def descended(self, users: Ints, items: Ints, steps: int, eta: float) -> Floats:
        """Equation 6: `steps` times `p_u ← p_u − η ∇s(u, i)`."""
        p = self._table[users.tolist()]
        with self._replacing(users, items) as score:
            for _ in range(steps):
                p = p - eta * _gradient(score, p)
        if not p.isfinite().all():
            raise ConvergenceError("Contra+'s gradient steps diverged: lower eta")
        return as_array(p)

    def curvature(self, ratings: Ratings, loss: Loss, penalty: float, damping: float) -> Curvature:
        parameters = _trained_parameters(self._module)
        starts = np.cumsum([0, *(each.numel() for each in parameters)]).tolist()
        start_of = dict(zip(map(id, parameters), starts, strict=False))
        weights = self._module.user_embedding.weight, self._module.item_embedding.weight
        users, items = (Table(as_array(each), start_of.get(id(each))) for each in weights)
        jacobian_of = partial(TorchJacobian, self._module)
        return GaussNewton(jacobian_of, (users, items), ratings, loss, penalty, damping)

    def curvature_obstacle(self) -> str | None:
        """Why `curvature` would fail, going by a trial on one pair."""
        if not _trained_parameters(self._module):
            return "none of its parameters requires a gradient"
        try:
            jacobian = TorchJacobian(self._module, np.zeros(1, int), np.zeros(1, int))
            jacobian.times(jacobian.transposed_times(np.ones(1)))
        except RuntimeError as error:
            return f"autograd cannot differentiate it twice ({error})"
        return None

    @contextmanager
    def _replacing(self, users: Ints, items: Ints) -> Iterator[Callable[[Tensor], Tensor]]:
        waiting: list[Tensor] = []

        def score(p: Tensor) -> Tensor:
            waiting[:] = [p]
            scores = pair_scores(self._module, users, items)
            if len(waiting) == 1:
                raise InputError(_rule(self._module))
            return scores

        def replace(table: nn.Module, rows: Any, looked_up: Tensor) -> Tensor:
            if looked_up.numel() != waiting[0].numel():
                raise InputError(_rule(self._module))
            waiting.append(looked_up)
            return waiting[0].reshape(looked_up.shape)

        with self._module.user_embedding.register_forward_hook(replace):
            yield score


@torch.enable_grad()
@full_precision()
def _gradient(score: Callable[[Tensor], Tensor], p: Tensor) -> Tensor:
    p = p.detach().requires_grad_()
    return torch.autograd.grad(score(p).sum(), p)[0]


class TorchJacobian:
    """A `Jacobian` by autograd. The graph is built once and kept."""

    @torch.enable_grad()
    def __init__(self, module: Any, users: Ints, items: Ints) -> None:
        # Sparse gradients cannot be differentiated again. The module is done with training.
        for part in module.modules():
            if getattr(part, "sparse", None) is True:
                part.sparse = False
        self._parameters = _trained_parameters(module)
        self._scores = pair_scores(module, users, items)
        self.scores = as_array(self._scores)
        # `Jᵀ w` is linear in w, so its own gradient in w gives `J v`.
        self._weights = torch.zeros_like(self._scores, requires_grad=True)
        self._pulled = self._pull(self._weights, create_graph=True)

    @full_precision()
    def times(self, vector: Floats) -> Floats:
        along = self._pulled.new_tensor(vector)
        return as_array(
            torch.autograd.grad(self._pulled, self._weights, along, retain_graph=True)[0]
        )

    def transposed_times(self, weights: Floats) -> Floats:
        return as_array(self._pull(self._scores.new_tensor(weights)))

    @full_precision()
    def _pull(self, weights: Tensor, create_graph: bool = False) -> Tensor:
        parts = torch.autograd.grad(
            self._scores, self._parameters, weights, True, create_graph, materialize_grads=True
        )
        return torch.cat([part.reshape(-1) for part in parts])


def _trained_parameters(module: Any) -> list[Tensor]:
    return [each for each in module.parameters() if each.requires_grad]
