"""Fits one user of a factor model to a history, with the items' parameters fixed."""

import numpy as np

from contrashift.arrays import Floats
from contrashift.data.ratings import Ratings
from contrashift.errors import ConvergenceError
from contrashift.models.probe import Probe

# How strongly the user is drawn to the mean user, in the loss's `damping_unit`.
DAMPING = 10.0
_MOST_STEPS, _LONGEST_STEP, _TOLERANCE = 100, 1.0, 1e-7


def fold_in(probe: Probe, history: Ratings, mean_user: Floats, mean_scores: Floats) -> Floats:
    """The `θ_u` that minimises the model's loss on a one-user `history`, by Newton's method.

    Scores are linear in `θ_u`, and are `mean_scores` at the `mean_user`'s.
    """
    loss = probe.loss()
    read = np.append(history.items, loss.negatives(history, 0))
    gradients, theta = probe.user_gradients(0, read), mean_user
    penalties, damping = len(history) * probe.user_penalties(), DAMPING * loss.damping_unit
    ridge = (penalties + damping) * np.eye(len(theta))
    for _ in range(_MOST_STEPS):
        scores = mean_scores[read] + gradients @ (theta - mean_user)
        terms = loss.user_terms(history.values, scores, gradients)
        descent = (
            terms.errors @ terms.directions - penalties * theta + damping * (mean_user - theta)
        )
        step = np.linalg.solve(terms.curvature + ridge, descent)
        if (length := np.linalg.norm(step)) < _TOLERANCE:
            return theta
        # BPR's loss is far from quadratic, so a long step may overshoot.
        theta = theta + step * min(1, _LONGEST_STEP / length)
    raise ConvergenceError("fitting a user to this history did not converge")
