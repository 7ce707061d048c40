"""Simple explainers to compare the others with: random, blind, item similarity and Jaccard."""

import functools
from typing import Any, Literal

import numpy as np

from contrashift.arrays import Floats
from contrashift.data.ratings import Ratings
from contrashift.explain.case import Case, Ranking
from contrashift.explain.method import Method, one_by_one
from contrashift.models.family import values_to_try

_AUDIENCES = ["all", "liked"]


def random_order(case: Case, draw: int = 0) -> Ranking:
    """Rank the history in a seeded, uniformly random order."""
    stream = case.random_stream("random explanation", draw)
    return Ranking.by_weight(case, stream.random(len(case.history)))


def blind(case: Case) -> Ranking:
    """Rank by the user's own scores, whatever is recommended.

    This is a control: a method that does no better has shown nothing about the recommendation.
    Without biases, and with "liked" by score, it is Contra+ at γ = 0 and ε = 0.
    """
    return Ranking.by_weight(case, case.scores[case.history])


def similarity(case: Case, measure: Literal["dot", "cosine"] = "dot") -> Ranking:
    """Rank by how similar each item's embedding is to the recommendation's.

    With the dot product this is Contra+ at γ = 1, as the paper's appendix remarks.
    """
    items, signs = case.contrast
    q_h = case.probe.embeddings_of(case.history)

    def likeness(q_i: Floats) -> Floats:
        norms = np.linalg.norm(q_h, axis=1) * np.linalg.norm(q_i) if measure == "cosine" else 1
        return q_h @ q_i / np.where(norms, norms, 1)

    return Ranking.by_weight(case, signs @ [*map(likeness, case.probe.embeddings_of(items))])


def jaccard(case: Case, audience: Literal["all", "liked"] = "all", shrinkage: float = 0) -> Ranking:
    """Rank by how far each item's audience overlaps with the recommendation's.

    The `audience` is all who rated an item, or those who liked it. `shrinkage` is added to the
    union, so that an overlap of few users counts for less.
    """
    ratings, (items, signs) = case.model.ratings, case.contrast
    everyone = audience == "all" or ratings.kind == "clicks"
    users = _audiences(ratings, -np.inf if everyone else ratings.from_stars(case.liked_stars))
    both, sizes = (users[case.history] @ users[items].T).toarray(), np.diff(users.indptr)
    either = sizes[case.history, None] + sizes[items] - both
    return Ranking.by_weight(case, both / np.maximum(either + shrinkage, 1) @ signs)


@functools.lru_cache(maxsize=1)
def _audiences(ratings: Ratings, least: float) -> Any:
    """A sparse matrix of items by users, with a 1 for each rating of at least `least`."""
    from scipy import sparse

    kept = ratings.values >= least
    places = ratings.items[kept], ratings.users[kept]
    return sparse.csr_matrix((np.ones(kept.sum()), places), (ratings.n_items, ratings.n_users))


METHODS = (
    Method(
        "random",
        one_by_one(random_order),
        "Random",
        "baseline",
        "#999999",
        "X",
        is_random=True,
        least_access="data only",
    ),
    Method("blind", one_by_one(blind), "Blind (control)", "control", "#666666", "P"),
    Method(
        "similarity",
        one_by_one(similarity),
        label="Item similarity",
        origin="baseline",
        colour="#56B4E9",
        marker="^",
        grid={"measure": values_to_try(["dot", "cosine"], {"enum": ["dot", "cosine"]})},
        needs=["item_embeddings"],
        liked_first=True,
        explains_score=True,
    ),
    Method(
        "jaccard",
        one_by_one(jaccard),
        label="Jaccard",
        origin="published",
        colour="#44AA99",
        marker="H",
        grid={
            "audience": values_to_try(_AUDIENCES, {"enum": _AUDIENCES}),
            "shrinkage": values_to_try([0, 10, 100], {"type": "number", "minimum": 0}),
        },
        explains_score=True,
        least_access="data only",
    ),
)
