"""LIME and SHAP, which fit a linear surrogate to the scores under masked histories."""

from math import comb

import numpy as np

from contrashift.arrays import Bools, Floats
from contrashift.explain.case import Case, Ranking
from contrashift.explain.masking import DAMPING, DAMPINGS, masked_contrast
from contrashift.explain.method import Method, one_by_one, summed_weights
from contrashift.models.family import POSITIVE, values_to_try

_LIME_MASKS = 1024
_LIME_RIDGE = 1.0
# With two more for each rating, the default of the authors' package.
_SHAP_MASKS = 2048
# So small that it only decides what the masks leave undetermined.
_SHAP_RIDGE = 1e-8
# In all of one user's masks together.
_MOST_ENTRIES = 2**24


def lime(case: Case, width: float = 0.25, damping: float = DAMPING) -> Ranking:
    """LIME (Ribeiro, Singh and Guestrin, 2016): a linear model of the score near the history.

    As with a text's words, a mask drops a uniform number of ratings, and is weighted by how near it
    is to the whole history.
    """
    n, random = len(case.history), case.random_stream("lime")
    sizes = np.append(n, random.integers(n, size=_mask_count(case, _LIME_MASKS) - 1))
    kept = _masks_of_sizes(sizes, n, random)
    scores = masked_contrast(case, kept, damping)
    cosine_distances = 1 - np.sqrt(sizes / n)
    nearness = np.exp(-((cosine_distances / width) ** 2) / 2)
    # Centring leaves the intercept unpenalised.
    shares, roots = nearness / nearness.sum(), np.sqrt(nearness)
    design, targets = roots[:, None] * (kept - shares @ kept), roots * (scores - shares @ scores)
    return Ranking.by_weight(case, _ridge(design, targets, _LIME_RIDGE))


def shap(case: Case, damping: float = DAMPING) -> Ranking:
    """KernelSHAP (Lundberg and Lee, 2017): each rating's Shapley value for the score.

    The values sum to the score under the whole history, less the score under none of it.
    """
    n = len(case.history)
    kept, weights = _coalitions(case)
    ends = np.array([[False], [True]]).repeat(n, axis=1)
    scores = masked_contrast(case, np.vstack([ends, kept]), damping)
    total, shares = scores[1] - scores[0], kept.mean(axis=1)
    # Each value is an equal share of the total plus a deviation, and the deviations sum to 0.
    roots = np.sqrt(weights)
    design = roots[:, None] * (kept - shares[:, None])
    deviations = _ridge(design, roots * (scores[2:] - scores[0] - total * shares), _SHAP_RIDGE)
    return Ranking.by_weight(case, total / n + deviations - deviations.mean())


def _coalitions(case: Case) -> tuple[Bools, Floats]:
    """The masks and their weights: all if they are few, else draws from the Shapley kernel."""
    n, count = len(case.history), _mask_count(case, _SHAP_MASKS)
    sizes = np.arange(1, n)
    of_size = 1 / (sizes * (n - sizes))
    if 2**n <= count:
        kept = (np.arange(1, 2**n - 1)[:, None] >> np.arange(n) & 1).astype(bool)
        return kept, (of_size / [comb(n, size) for size in sizes])[kept.sum(axis=1) - 1]
    random = case.random_stream("shap")
    drawn = random.choice(sizes, count // 2, p=of_size / of_size.sum())
    kept = _masks_of_sizes(drawn, n, random)
    return np.vstack([kept, ~kept]), np.ones(count)


def _mask_count(case: Case, least: int) -> int:
    """How many masks to draw: `least` plus two a rating, as memory allows. It is even."""
    n = len(case.history)
    return 2 * (min(least + 2 * n, _MOST_ENTRIES // n) // 2)


def _masks_of_sizes(sizes: np.ndarray, n: int, random: np.random.Generator) -> Bools:
    """One mask for each size, which keeps that many of the n ratings, drawn uniformly."""
    return random.permuted(np.arange(n) < sizes[:, None], axis=1)


def _ridge(design: Floats, targets: Floats, penalty: float) -> Floats:
    """The w that minimises `‖design · w − targets‖² + penalty ‖w‖²`."""
    rows, columns = design.shape
    if rows < columns:
        return design.T @ np.linalg.solve(design @ design.T + penalty * np.eye(rows), targets)
    return np.linalg.solve(design.T @ design + penalty * np.eye(columns), design.T @ targets)


METHODS = (
    Method(
        "lime",
        one_by_one(lime),
        label="LIME",
        origin="published",
        colour="#117733",
        marker="h",
        grid={"width": values_to_try([0.1, 0.25], POSITIVE), "damping": DAMPINGS},
        needs=["masked_scores"],
        predict=summed_weights(one_by_one(lime)),
        explains_score=True,
    ),
    Method(
        "shap",
        one_by_one(shap),
        label="SHAP",
        origin="published",
        colour="#8C510A",
        marker="*",
        grid={"damping": DAMPINGS},
        needs=["masked_scores"],
        predict=summed_weights(one_by_one(shap)),
        explains_score=True,
    ),
)
