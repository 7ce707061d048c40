"""One call of a user's `fit`, and checked scores from what it returned."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from contrashift.arrays import Bools, Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.models.own import Fit

# The users on whom a model's scores are checked.
_CHECK_USERS = 16
# How far a score may be from its factors' product, as a share of the largest score.
_ROUNDING = 1e-4


def check_users(ratings: Ratings) -> list[int]:
    """The evenly spaced users on whom a model's scores are checked."""
    return np.unique(np.linspace(0, ratings.n_users - 1, _CHECK_USERS, dtype=int)).tolist()


def _escaped(limited: ThreadpoolController) -> bool:
    """Whether a library that was loaded after `limited` was made runs several threads."""
    known = {pool["filepath"] for pool in limited.info()}
    pools = ThreadpoolController().info()
    return any(pool["num_threads"] > 1 and pool["filepath"] not in known for pool in pools)


class Fitted:
    def __init__(
        self, name: str, fit: Fit, ratings: Ratings, removed: Ints, seed: int, once: bool = False
    ) -> None:
        self._name, self._ratings = name, ratings
        kept = np.ones(len(ratings), dtype=bool)
        kept[removed] = False
        self._pools, modules = ThreadpoolController(), len(sys.modules)
        self.returned = self._call(fit, kept, seed)
        # A library that `fit` itself imported has escaped the limit on threads.
        if len(sys.modules) > modules and _escaped(self._pools):
            self._pools = ThreadpoolController()
            if not once:
                self.returned = self._call(fit, kept, seed)
        if type(self.returned) is tuple and len(self.returned) == 2:
            p, q = self.returned
            self.returned = SimpleNamespace(user_factors=p, item_factors=q)
        if self._autograd:
            self.returned.eval()
        if not self._has_scores and not (self._given("user") and self._given("item")):
            raise InputError(
                f"the model {name!r} must return an object with a method scores(user) or with "
                "user_factors and item_factors, or a torch module with forward(users, items), and "
                f"returned {self.returned!r:.80}"
            )

    @cached_property
    def _autograd(self) -> Any:
        """The module `autograd` if `fit` returned a torch module. Other models need no torch."""
        torch = sys.modules.get("torch")
        if torch is None or not isinstance(self.returned, torch.nn.Module):
            return None
        from contrashift.models.own import autograd

        return autograd

    def scores(self, user: int) -> Floats:
        with self._repeatably():
            return self.checked(f"scores({user})", self._scores(int(user)), self._ratings.n_items)

    def scores_of(self, users: Sequence[int]) -> Floats:
        return np.array([self.scores(user) for user in users])

    @cached_property
    def differentiable(self) -> Any:
        """A `Differentiable`, if this is a torch module that can serve as one."""
        if not self._has_tables or self._autograd_obstacle:
            return None
        return self._autograd.Differentiable(self.returned)

    def item_factors(self) -> Floats:
        n_items = self._ratings.n_items
        if self.differentiable or (self._has_tables and not self._given("item")):
            table = self.returned.item_embedding.weight[:n_items]
            return self.checked("item_embedding", table, n_items, -1)
        if not self._given("item"):
            raise InputError("if it has any, give them as `item_embeddings`")
        return self._table("item", n_items, -1)

    @cached_property
    def factors(self) -> tuple[Floats, Floats] | None:
        """p and q, if every score is `⟨p_u, q_i⟩` plus a bias of the user and one of the item."""
        return None if self._factors_obstacle else self._tables

    @property
    def users_obstacle(self) -> str | None:
        """Why explainers cannot reach the user's parameters, and what would let them."""
        if self.differentiable or self.factors:
            return None
        if self._has_tables:
            return f"{self._autograd_obstacle}; or else, {self._factors_obstacle}"
        return self._factors_obstacle

    def checked(self, what: str, values: Any, *shape: int) -> Floats:
        """The values as a new array. They must be finite and of this shape; -1 is any length."""
        try:
            array = np.array(values.tolist() if hasattr(values, "detach") else values, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"{self._about(what)} must be numbers, not {values!r:.80}") from None
        lengths = zip(array.shape, shape, strict=False)
        if array.ndim != len(shape) or any(wanted not in (-1, got) for got, wanted in lengths):
            raise InputError(
                f"{self._about(what)} must have the shape {str(shape).replace('-1', 'any')}, not "
                f"{array.shape}; an item keeps its row even when none of its ratings is kept"
            )
        if not np.isfinite(array).all():
            raise InputError(
                f"{self._about(what)} holds NaN or infinity: did training diverge, or is an item "
                "left without ratings?"
            )
        return array

    def _call(self, fit: Fit, kept: Bools, seed: int) -> Any:
        # A copy, so that a function that centres the values in place spoils no later training.
        ratings = self._ratings.select(np.arange(len(self._ratings)))
        with self._repeatably():
            return fit(ratings, kept.copy(), seed)

    def _about(self, what: str) -> str:
        return f"{what} of the model {self._name!r}"

    def _scores(self, user: int) -> Any:
        if not self._has_scores:
            p, q = self._tables
            return q @ p[user]
        if not self._autograd:
            return self.returned.scores(user)
        return self._autograd.module_scores(self.returned, user, self._ratings.n_items)

    @cached_property
    def _has_scores(self) -> bool:
        """Whether the model gives scores itself. Otherwise they are its factors' dot products."""
        if callable(getattr(self.returned, "scores", None)):
            return True
        return bool(self._autograd) and self._autograd.takes_pairs(self.returned)

    @cached_property
    def _has_tables(self) -> bool:
        return bool(self._autograd) and self._autograd.has_embeddings(self.returned)

    @cached_property
    def _autograd_obstacle(self) -> str | None:
        return self._autograd.gradient_obstacle(self.returned, 0, self.scores(0))

    @cached_property
    def _factors_obstacle(self) -> str | None:
        if not (self._given("user") and self._given("item")):
            return "if its scores are dot products, give it `user_factors` and `item_factors`"
        try:
            (p, q), users = self._tables, check_users(self._ratings)
        except InputError as error:
            return str(error)
        scores = self.scores_of(users)
        biases = scores - p[users] @ q.T
        unexplained = biases - biases[:1] - biases[:, :1] + biases[0, 0]
        if np.abs(unexplained).max() > _ROUNDING * np.abs(scores).max():
            return "its scores are not its factors' dot products plus biases"
        return None

    def _given(self, side: str) -> str | None:
        """The attribute that holds the users' or the items' factors."""
        names = (f"{side}_factors", f"{side}_embeddings")
        return next((n for n in names if getattr(self.returned, n, None) is not None), None)

    def _table(self, side: str, *shape: int) -> Floats:
        name = str(self._given(side))
        given = getattr(self.returned, name)
        # An nn.Embedding is callable too, but stands for its weights.
        table = getattr(given, "weight", given)
        return self.checked(name, table() if callable(table) else table, *shape)

    @cached_property
    def _tables(self) -> tuple[Floats, Floats]:
        q = self._table("item", self._ratings.n_items, -1)
        return self._table("user", self._ratings.n_users, q.shape[1]), q

    @contextmanager
    def _repeatably(self) -> Iterator[None]:
        """Run on one thread and in full precision, so that no caller's setting changes a result."""
        torch = sys.modules.get("torch")
        with ExitStack() as stack:
            if torch:
                from contrashift.kernels.precision import full_precision

                stack.enter_context(full_precision())
                stack.callback(torch.set_num_threads, torch.get_num_threads())
            stack.enter_context(self._pools.limit(limits=1))
            if torch:
                torch.set_num_threads(1)
            yield
