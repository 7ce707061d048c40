"""Influence functions (Koh and Liang): the estimated fall of a score when a rating is removed.

Removing rating h moves the parameters by about `H⁻¹ ∇ℓ_h`, so the score falls by
`−∇s(u, i) · H⁻¹ ∇ℓ_h`. H is the Gauss-Newton matrix, since the Hessian can be indefinite.
"""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol, runtime_checkable

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.explain.case import Case, Ranking
from contrashift.explain.method import Method, summed_weights
from contrashift.models.family import POSITIVE, values_to_try
from contrashift.models.probe import Curvature

_TOLERANCE = 1e-3
_MOST_STEPS = 1000

Scope = Literal["all", "user"]


@runtime_checkable
class SolvingCurvature(Protocol):
    """A `Curvature` with a solver of its own, which serves many users at once."""

    def solved_slopes(
        self,
        users: Sequence[int],
        contrasts: Sequence[tuple[Ints, Floats]],
        tolerance: float,
        most_steps: int,
    ) -> list[tuple[Floats, bool]]:
        """For each user, `loss_slopes` of `H⁻¹ ∇ Σ sign · s(user, item)`, and if it converged.

        A contrast is the items and their signs.
        """


@runtime_checkable
class EarlyStoppingCurvature(Protocol):
    """A `Curvature` on which one user's slopes settle long before the residual is small."""

    def stopping_rule(self, user: int) -> Callable[[Floats], bool]:
        """A function that is given the solution after each step, and says whether it will do."""


class _GoodEnough(Exception):
    """Carries a solution out of SciPy's solver, which has no other way to stop early."""


def influence(case: Case, scope: Scope = "all", damping: float = 10.0) -> Ranking:
    return influences([case], scope, damping)[0]


def influences(cases: Sequence[Case], scope: Scope = "all", damping: float = 10.0) -> list[Ranking]:
    """Rank by influence. `scope` is the parameters that may move: all, or the user's own."""
    if scope == "user":
        return [
            Ranking.by_weight(case, falls_through_user(case, _user_gradient(case), damping))
            for case in cases
        ]
    curvature = cases[0].probe.curvature(damping * cases[0].probe.loss().damping_unit)
    if isinstance(curvature, SolvingCurvature):
        users, contrasts = [case.user for case in cases], [case.contrast for case in cases]
        solved = curvature.solved_slopes(users, contrasts, _TOLERANCE, _MOST_STEPS)
    else:
        solved = [slopes_by_products(curvature, case) for case in cases]
    return [
        Ranking.by_weight(case, -slopes, solver_converged=float(converged))
        for case, (slopes, converged) in zip(cases, solved, strict=True)
    ]


def _user_gradient(case: Case) -> Floats:
    items, signs = case.contrast
    return signs @ case.probe.user_gradients(case.user, items)


def slopes_by_products(curvature: Curvature, case: Case) -> tuple[Floats, bool]:
    """What a `SolvingCurvature` gives, for one user and from any `Curvature`."""
    items, signs = case.contrast
    gradient = signs @ np.array([curvature.score_gradient(case.user, item) for item in items])
    rule = None
    if isinstance(curvature, EarlyStoppingCurvature):
        rule = curvature.stopping_rule(case.user)
    solution, converged = solve(curvature, gradient, rule)
    return curvature.loss_slopes(case.user, solution), converged


def falls_through_user(case: Case, gradient: Floats, damping: float) -> Floats:
    """Each rating's influence on a quantity with this gradient in the user's own parameters.

    Several gradients as columns give a column each.
    """
    terms, penalty = case.loss_terms, case.probe.user_penalties()
    ridge = penalty * len(case.history) + damping * case.probe.loss().damping_unit
    solution = np.linalg.solve(terms.curvature + ridge * np.eye(len(gradient)), gradient)
    penalty_slope = penalty * case.probe.user_parameters(case.user) @ solution
    return (terms.errors * (terms.directions @ solution).T).T - penalty_slope


def solve(
    curvature: Curvature, gradient: Floats, will_do: Callable[[Floats], bool] | None = None
) -> tuple[Floats, bool]:
    """`H⁻¹ gradient` by preconditioned conjugate gradients, and whether they converged."""
    from scipy.sparse.linalg import LinearOperator, cg  # slow to import, and often not needed

    def after_step(solution: Floats) -> None:
        if will_do and will_do(solution):
            raise _GoodEnough(solution)

    shape = (len(gradient), len(gradient))
    try:
        solution, unfinished = cg(
            LinearOperator(shape, curvature.product, dtype=float),
            gradient,
            M=LinearOperator(shape, curvature.precondition, dtype=float),
            rtol=_TOLERANCE,
            maxiter=_MOST_STEPS,
            callback=after_step,
        )
    except _GoodEnough as stop:
        return stop.args[0], True
    return solution, not unfinished


METHOD = Method(
    "influence",
    influences,
    label="Influence",
    origin="baseline",
    colour="#0072B2",
    marker="D",
    grid={
        "scope": values_to_try(["all", "user"], {"enum": ["all", "user"]}),
        # Added to the diagonal of the summed loss's Gauss-Newton matrix.
        "damping": values_to_try([0.1, 1, 10, 100], POSITIVE),
    },
    needs=["user_gradients", "loss", "curvature"],
    predict=summed_weights(influences),
    explains_score=True,
)
