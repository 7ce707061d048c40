"""Fast influence analysis (Cheng et al., 2019): influence through `p_u` and `q_i` alone.

Its Hessian is the mean over the ratings that involve u or i. None involves both, since i is
unrated, so the user's own ratings reach the score through `p_u` only. What is left of `q_i` is
that its ratings count in that mean, and so scale the damping.
"""

import functools

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.explain.case import Case, Ranking
from contrashift.explain.method import Method, one_by_one, summed_weights
from contrashift.models.family import POSITIVE, values_to_try

DAMPING = 0.01
# Added to the diagonal of the mean loss's Gauss-Newton matrix.
DAMPINGS = values_to_try([0.001, 0.01, 0.03, 0.1, 1], POSITIVE)


def fia(case: Case, damping: float = DAMPING) -> Ranking:
    items, signs = case.contrast
    return Ranking.by_weight(case, score_falls(case, items, damping) @ signs)


def score_falls(case: Case, items: Ints, damping: float) -> Floats:
    """The estimated fall of each item's score, one row for each rating removed."""
    (terms, gradients), n = case.terms_and_gradients(items), len(case.history)
    involved = n + _raters(case.model.ratings)[items]
    damping *= case.probe.loss().damping_unit
    theta, penalties = case.probe.user_parameters(case.user), case.penalties
    # Each item has a damping of its own, and one eigenbasis serves them all.
    curvatures, axes = np.linalg.eigh(terms.curvature + n * np.diag(penalties))
    solutions = axes @ (gradients @ axes / (curvatures + damping * involved[:, None])).T
    return terms.descents(penalties * theta) @ solutions


@functools.lru_cache(maxsize=1)
def _raters(ratings: Ratings) -> Ints:
    return np.bincount(ratings.items, minlength=ratings.n_items)


METHOD = Method(
    "fia",
    one_by_one(fia),
    label="FIA",
    origin="published",
    colour="#332288",
    marker="<",
    grid={"damping": DAMPINGS},
    needs=["user_gradients", "loss"],
    predict=summed_weights(one_by_one(fia)),
    explains_score=True,
)
