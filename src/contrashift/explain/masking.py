"""Scores under a masked history.

A model with an embedding for each user does not read the history, so the user is refitted to the
ratings that a mask keeps, with all else fixed. The loss is taken as quadratic in the user's
parameters around the trained ones, and scores as linear, which is exact for SVD.
"""

from weakref import WeakKeyDictionary

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.errors import ConvergenceError
from contrashift.explain.case import Case
from contrashift.models.family import POSITIVE, values_to_try
from contrashift.models.probe import Probe

DAMPING = 10.0
# How strongly a refitted user is drawn to the mean user, who is what an empty history gives.
DAMPINGS = values_to_try([1, 10, 100], POSITIVE)

_TOLERANCE = 1e-5
_MEAN_USERS: WeakKeyDictionary[Probe, Floats] = WeakKeyDictionary()


def allows_masking(probe: Probe) -> bool:
    return not probe.lacks(["masked_scores"])


def masked_scores(case: Case, kept: Bools, items: Ints, damping: float = DAMPING) -> Floats:
    """The scores of `items`, one row for each row of `kept`, a mask over the history.

    A refitted user differs from the trained one even where a mask keeps everything.
    """
    if case.probe.offers("masked_scores"):
        return case.probe.masked_scores(case.user, kept, items)
    gradients = case.probe.user_gradients(case.user, items)
    scores = _refitted_moves(case, kept, damping) @ gradients.T
    scores += case.scores[items]
    return scores


def masked_contrast(case: Case, kept: Bools, damping: float) -> Floats:
    """The value of `Case.contrast` under each row of `kept`."""
    items, signs = case.contrast
    if case.probe.offers("masked_scores"):
        return masked_scores(case, kept, items) @ signs
    gradient = signs @ case.probe.user_gradients(case.user, items)
    return signs @ case.scores[items] + _refitted_moves(case, kept, damping) @ gradient


def masks_in_steps(order: Ints) -> Bools:
    """The eleven masks of POS@K, which hide none, a tenth, and so on up to all of a ranking.

    As in the code of LXR's authors, the first tenths are the ones that get a rating more.
    """
    steps, (tenth, rest) = np.arange(11)[:, None], divmod(len(order), 10)
    return np.argsort(order) >= steps * tenth + np.minimum(steps, rest)


def scores_under_masks(case: Case, kept: Bools) -> Floats:
    """Every item's score: a first row with nothing masked, and then a row for each mask."""
    items, everything = np.arange(len(case.scores)), np.ones_like(kept[:1])
    scores = masked_scores(case, np.vstack([everything, kept]), items)
    if not case.probe.offers("masked_scores"):
        # A refitted user moves even if nothing is masked, and that move is no effect of a mask.
        scores += case.scores - scores[0]
    return scores


def passing_counts(case: Case, kept: Bools) -> tuple[Ints, Ints]:
    """How many unrated items, and how many masked ones, are ahead of the item under each mask."""
    # Rankings that are alike give many equal masks.
    first_seen: dict[bytes, int] = {}
    firsts = [first_seen.setdefault(mask.tobytes(), row) for row, mask in enumerate(kept)]
    rows, same = np.unique(np.array(firsts, int), return_inverse=True)
    scores = scores_under_masks(case, kept[rows])[1:]
    own = scores[:, [case.item]]
    # In a list, a tie goes to the lower row.
    ahead = np.hstack([scores[:, : case.item] >= own, scores[:, case.item :] > own])
    rated = ahead[:, case.history]
    unrated = ahead.sum(axis=1, dtype=np.int32) - rated.sum(axis=1)
    return unrated[same], (rated & ~kept[rows]).sum(axis=1)[same]


def _refitted_moves(case: Case, kept: Bools, damping: float) -> Floats:
    """How far `θ_u` moves to the minimum of `Σ ℓ_h + damping ‖θ_u − mean user‖² / 2`, by mask."""
    terms, weights = case.loss_terms, kept.astype(float)
    theta, penalties = case.probe.user_parameters(case.user), case.penalties
    damping *= case.probe.loss().damping_unit
    counts = weights.sum(axis=1, keepdims=True)
    descents = weights @ terms.descents(penalties * theta) + damping * (_mean_user(case) - theta)
    # What every rating adds alike, such as a larger penalty on one parameter, is a further row.
    excess = penalties - penalties.min()
    jacobian = np.vstack([terms.roots, terms.shared, np.eye(len(theta))[excess > 0]])
    each_adds = np.append(np.ones(len(terms.shared)), excess[excess > 0])
    weights = np.hstack([weights, counts * each_adds])
    # On these axes each mask's matrix is nearly diagonal.
    axes, ridges = np.linalg.eigh(jacobian.T @ jacobian)[1], counts * penalties.min() + damping
    return _solve_each(jacobian @ axes, weights, ridges, descents @ axes) @ axes.T


def _solve_each(jacobian: Floats, weights: Floats, ridges: Floats, targets: Floats) -> Floats:
    """`(Jᵀ diag(w) J + ridge · I) x = target` for every row at once, by conjugate gradients.

    Forming a matrix for each mask would cost a further factor of the embedding's length.
    """
    diagonal = weights @ jacobian**2 + ridges
    x, residual, direction = np.zeros_like(targets), targets.copy(), targets / diagonal
    error = _dots(residual, direction)
    enough, tiny = _TOLERANCE**2 * error, np.finfo(float).tiny
    for _ in range(10 * targets.shape[1]):
        if (error <= enough).all():
            return x
        along = (direction @ jacobian.T * weights) @ jacobian + ridges * direction
        step = error / (_dots(direction, along) + tiny)
        x += step * direction
        residual -= step * along
        scaled, before = residual / diagonal, error
        error = _dots(residual, scaled)
        direction = scaled + error / (before + tiny) * direction
    raise ConvergenceError("refitting a user to a masked history did not converge: raise damping")


def _dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("mf,mf->m", a, b)[:, None]


def _mean_user(case: Case) -> Floats:
    if case.probe not in _MEAN_USERS:
        users = range(case.model.ratings.n_users)
        _MEAN_USERS[case.probe] = np.mean([case.probe.user_parameters(u) for u in users], axis=0)
    return _MEAN_USERS[case.probe]
