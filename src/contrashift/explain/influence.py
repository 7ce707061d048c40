"""Influence functions (Koh and Liang): the estimated fall of a score when a rating is removed.

Removing rating h moves the parameters by about `H⁻¹ ∇ℓ_h`, so the score falls by
`−∇s(u, i) · H⁻¹ ∇ℓ_h`. H is the Gauss-Newton matrix, since the Hessian can be indefinite.
"""

from typing import Literal

import numpy as np

from contrashift.arrays import Floats
from contrashift.explain.case import Case, Ranking
from contrashift.explain.method import Method, one_by_one, summed_weights
from contrashift.models.family import POSITIVE, values_to_try
from contrashift.models.probe import Curvature

_TOLERANCE = 1e-3
_MOST_STEPS = 50


def influence(case: Case, scope: Literal["all", "user"] = "all", damping: float = 10.0) -> Ranking:
    """`scope` is the parameters that may move: all of them, or the user's own."""
    if scope == "user":
        gradient = case.probe.user_gradients(case.user, np.array([case.item]))[0]
        return Ranking.by_weight(case, falls_through_user(case, gradient, damping))
    curvature = case.probe.curvature(damping)
    solution, converged = solve(curvature, curvature.score_gradient(case.user, case.item))
    falls = -curvature.loss_slopes(case.user, solution)
    return Ranking.by_weight(case, falls, solver_converged=float(converged))


def falls_through_user(case: Case, gradient: Floats, damping: float) -> Floats:
    """Each rating's influence on a quantity with this gradient in the user's own parameters."""
    probe = case.probe
    jacobian = probe.user_gradients(case.user, case.history)
    ridge = probe.penalty() * len(case.history) + damping
    solution = np.linalg.solve(jacobian.T @ jacobian + ridge * np.eye(len(gradient)), gradient)
    errors = case.ratings - case.scores[case.history]
    penalty_slope = probe.penalty() * probe.user_parameters(case.user) @ solution
    return errors * (jacobian @ solution) - penalty_slope


def solve(curvature: Curvature, gradient: Floats) -> tuple[Floats, bool]:
    """`H⁻¹ gradient` by preconditioned conjugate gradients, and whether it met the tolerance."""
    from scipy.sparse.linalg import LinearOperator, cg  # slow to import, and often not needed

    shape = (len(gradient), len(gradient))
    solution, unfinished = cg(
        LinearOperator(shape, curvature.product, dtype=float),
        gradient,
        M=LinearOperator(shape, curvature.precondition, dtype=float),
        rtol=_TOLERANCE,
        maxiter=_MOST_STEPS,
    )
    return solution, not unfinished


METHOD = Method(
    "influence",
    one_by_one(influence),
    label="Influence",
    origin="baseline",
    colour="#0072B2",
    marker="D",
    grid={
        "scope": values_to_try(["all", "user"], {"enum": ["all", "user"]}),
        # Added to the diagonal of the summed loss's Gauss-Newton matrix.
        "damping": values_to_try([0.1, 1, 10, 100], POSITIVE),
    },
    needs=["user_gradients", "curvature"],
    predict=summed_weights(one_by_one(influence)),
)
