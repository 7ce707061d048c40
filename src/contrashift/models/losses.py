"""The losses that models are trained on, with the slopes and curvatures that explainers need.

A model's loss is a sum of terms `ℓ_h`, one for each rating or click h. A term depends on the score
of h's item, and in a pairwise loss also on the scores of *negatives*, the items that the user did
not choose. Curvatures are Gauss-Newton matrices, since a Hessian can be indefinite.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.seeds import random_stream

# One user's terms are averaged over all negatives, or over a sample of this many.
_MOST_NEGATIVES = 2048
# The curvature of the whole loss sums so many terms that a few negatives a click suffice.
_NEGATIVES_A_CLICK = 4


@dataclass(frozen=True)
class UserTerms:
    """One user's terms to second order in the user's parameters, one row a rating.

    `−∇ℓ_h` is `errors[h] · directions[h]`. The curvature of `ℓ_h` is the outer product of
    `roots[h]` with itself, plus `sharedᵀ shared`, which is the same for every rating.
    """

    errors: Floats
    directions: Floats
    roots: Floats
    shared: Floats

    def descents(self, penalty_gradient: Floats) -> Floats:
        """`−∇ℓ_h` with the penalty that each rating adds."""
        return self.errors[:, None] * self.directions - penalty_gradient

    @property
    def curvature(self) -> Floats:
        """The curvature of the sum of the terms."""
        return self.roots.T @ self.roots + len(self.errors) * (self.shared.T @ self.shared)


@dataclass(frozen=True)
class Pairs:
    """The users and items whose scores the whole loss reads, and how often an epoch reads each."""

    users: Ints
    items: Ints
    visits: Floats


class Loss(Protocol):
    # About how much a term curves in its score. Explainers' dampings are multiples of it, so that
    # one grid serves every loss.
    damping_unit: float

    def negatives(self, ratings: Ratings, user: int) -> Ints:
        """The items beside the history whose scores the user's terms read."""

    def user_terms(self, values: Floats, scores: Floats, gradients: Floats) -> UserTerms:
        """The user's terms, in whichever parameters the `gradients` of the scores are taken.

        `values` are the user's ratings. `scores` and `gradients` have the history's rows, and then
        the negatives'.
        """

    def pairs(self, ratings: Ratings) -> Pairs: ...

    def curvature_root(self, scores: Floats) -> Any:
        """A sparse R such that `RᵀR` is the whole loss's curvature in the scores of `pairs`."""


class SquaredError:
    """`ℓ_h = (r_h − s_h)² / 2`."""

    damping_unit = 1.0

    def negatives(self, ratings: Ratings, user: int) -> Ints:
        return np.empty(0, dtype=ratings.items.dtype)

    def user_terms(self, values: Floats, scores: Floats, gradients: Floats) -> UserTerms:
        return UserTerms(values - scores, gradients, gradients, gradients[:0])

    def pairs(self, ratings: Ratings) -> Pairs:
        return Pairs(ratings.users, ratings.items, np.ones(len(ratings)))

    def curvature_root(self, scores: Floats) -> Any:
        from scipy import sparse

        return sparse.identity(len(scores), format="csr")


class PairwiseLogistic:
    """BPR's loss: `ℓ_h` is the mean of `−ln σ(s_h − s_j)` over the negatives j."""

    damping_unit = 0.1

    def negatives(self, ratings: Ratings, user: int) -> Ints:
        others = np.delete(np.arange(ratings.n_items), ratings.items[ratings.history(user)])
        if len(others) <= _MOST_NEGATIVES:
            return others
        random = random_stream("negatives", ratings.user_ids[user])
        return random.choice(others, _MOST_NEGATIVES, replace=False)

    def user_terms(self, values: Floats, scores: Floats, gradients: Floats) -> UserTerms:
        """The user's terms, averaged over the negatives.

        A click's curvature has a part along its gradient's difference from the mean negative's, and
        a part from the spread of the negatives. The clicks share the second part evenly, which
        leaves the curvature of their sum exact.
        """
        n = len(values)
        clicked, others = gradients[:n], gradients[n:]
        wrong = self.misranking(scores[:n], scores[n:])
        slopes, curvatures = (each / max(len(others), 1) for each in (wrong, wrong * (1 - wrong)))

        def mean_negative(weights: Floats) -> Floats:
            return weights @ others / (weights.sum(axis=1, keepdims=True) + np.finfo(float).tiny)

        centres, sizes = mean_negative(curvatures), curvatures.sum(axis=1, keepdims=True)
        spread = (others.T * curvatures.sum(axis=0)) @ others - (sizes * centres).T @ centres
        variances, axes = np.linalg.eigh(spread / max(n, 1))
        return UserTerms(
            errors=slopes.sum(axis=1),
            directions=clicked - mean_negative(slopes),
            roots=np.sqrt(sizes) * (clicked - centres),
            shared=(axes * np.sqrt(np.maximum(variances, 0))).T,
        )

    def misranking(self, of_clicks: Floats, of_negatives: Floats) -> Floats:
        """`σ(s_j − s_h)`, which is a pair's slope in the negative's score, one row a click."""
        return _sigmoid(of_negatives - of_clicks[:, None])

    def pairs(self, ratings: Ratings) -> Pairs:
        """The clicks, and then rounds of one negative for each click."""
        rounds = _NEGATIVES_A_CLICK
        users = np.tile(ratings.users, rounds + 1)
        drawn = _draw_negatives(ratings, users[len(ratings) :])
        visits = np.repeat([1.0, 1 / rounds], [len(ratings), len(drawn)])
        return Pairs(users, np.append(ratings.items, drawn).astype(users.dtype), visits)

    def curvature_root(self, scores: Floats) -> Any:
        from scipy import sparse

        rounds = _NEGATIVES_A_CLICK
        clicks = sparse.identity(len(scores) // (rounds + 1))
        leads = sparse.hstack(
            [sparse.vstack([clicks] * rounds), -sparse.identity(clicks.shape[0] * rounds)]
        )
        right = _sigmoid(leads @ scores)
        return (sparse.diags(np.sqrt(right * (1 - right) / rounds)) @ leads).tocsr()


# By the names under which a user's model declares them.
LOSSES: dict[str, Loss] = {"squared": SquaredError(), "bpr": PairwiseLogistic()}


def _sigmoid(x: Floats) -> Floats:
    return (1 + np.tanh(x / 2)) / 2


def _draw_negatives(ratings: Ratings, users: Ints) -> Ints:
    """Draw an item for each of `users`, uniformly among those that the user did not choose."""
    n_items, starts = ratings.n_items, ratings.user_starts
    ranks = random_stream("negatives").integers(np.maximum(n_items - np.diff(starts), 1)[users])
    # The negative of rank k is item k plus the number of clicks that have at most k negatives
    # before them. Offsets by user let one sorted array serve all users.
    clicks = np.sort(ratings.users.astype(np.int64) * n_items + ratings.items)
    before = clicks - (np.arange(len(clicks)) - starts[clicks // n_items])
    passed = np.searchsorted(before, users.astype(np.int64) * n_items + ranks, side="right")
    return np.minimum(ranks + passed - starts[users], n_items - 1)
