"""Canonical shifting by conjugate gradients.

Equation 6 says that the shifts are the least-squares additive fit. The largest family's shifts
follow from the others in closed form, so only those others are iterated on (a Schur complement).
An iteration is one pass over the known entries, like one of the paper's sweeps.
"""

from collections.abc import Sequence

import numpy as np

from contrashift.arrays import Floats
from contrashift.completion.kernels import centre_groups, count_numbers, group_entries
from contrashift.completion.tensor import Numbering
from contrashift.errors import ConvergenceError

# No subtensor's mean may exceed this share of half the values' range.
TOLERANCE = 1e-12
# On a long chain the shifts grow far beyond the values, and so does their rounding.
_ROUNDING = 16 * np.finfo(np.float64).eps
# MovieLens takes about ten iterations. Data that take this many may be long and thin.
_PATIENCE = 500
_ZEROS = np.empty(0)


def solve_shifts(
    families: Sequence[Numbering], values: Floats, *, seed: int | None = None
) -> list[Floats]:
    """The shifts `S_k`, one array a family. A `seed` starts at random and finds another `S_k`."""
    low, high = values.min(), values.max()
    centre, radius = low / 2 + high / 2, (high / 2 - low / 2) or 1.0
    lead = int(np.argmax([family.size for family in families]))
    ordered = [families[lead], *families[:lead], *families[lead + 1 :]]
    system = _System(ordered[0], ordered[1:], values)
    system.values -= centre
    system.values /= radius
    size = len(system.counts)
    start = np.zeros(size) if seed is None else np.random.default_rng(seed).normal(size=size)
    try:
        solved = _refine(system, start, _PATIENCE)
    except ConvergenceError:
        # Imported here because most fits never need SciPy.
        from contrashift.completion.band import improve_on_band

        reached = np.concatenate([system.means, start])
        improved = improve_on_band(ordered, (values - centre) / radius, reached)
        # Exact arithmetic would need at most `size` iterations.
        solved = _refine(system, improved[len(system.means) :], 1000 + 50 * size)
    shifts = np.split(solved * radius, system.offsets[1:-1])
    shifts.insert(lead, system.means * radius + centre)
    return shifts


class _System:
    """The entries sorted by the leading family, with the other families' shifts as one vector."""

    def __init__(self, lead: Numbering, others: Sequence[Numbering], values: Floats) -> None:
        sizes = count_numbers(lead.numbers, lead.size)
        self._starts = np.concatenate([[0], np.cumsum(sizes)])
        self._scratch = np.empty(sizes.max())
        self.offsets = np.cumsum([0, *(family.size for family in others)])
        self._columns = np.empty((len(others), len(lead.numbers)), np.uint32)
        self.values = np.empty_like(values)
        for column, family, offset in zip(self._columns, others, self.offsets, strict=False):
            group_entries(lead.numbers, self._starts, family.numbers, values, column, self.values)
            column += int(offset)
        counts = np.concatenate([count_numbers(family.numbers, family.size) for family in others])
        self.counts = np.maximum(counts, 1).astype(np.float64)
        self.means = np.empty(lead.size)

    def sums(self, values: Floats, shifts: Floats) -> Floats:
        """The left side of equation 6. The leading family's shifts are left in `means`."""
        return centre_groups(self._starts, self._columns, values, shifts, self.means, self._scratch)


def _refine(system: _System, shifts: Floats, limit: int) -> Floats:
    """Improve `shifts` in place until equation 6, worked out afresh from the entries, holds."""
    iterations = 0
    while True:
        sums = system.sums(system.values, shifts)
        worst = np.abs(sums / system.counts).max()
        if worst <= TOLERANCE + _ROUNDING * np.abs(shifts).max():
            return shifts
        if iterations >= limit or not np.isfinite(worst):
            raise ConvergenceError(
                f"canonical shifting did not converge in {iterations} iterations: a subtensor's "
                f"mean is still {worst / 2:.1e} of the values' range"
            )
        iterations += _descend(system, sums, shifts, limit - iterations)


def _descend(system: _System, sums: Floats, shifts: Floats, limit: int) -> int:
    """Improve `shifts` in place by Jacobi-preconditioned conjugate gradients; count the steps."""
    direction = sums / system.counts
    energy = _dot(sums, direction)
    for iteration in range(1, limit + 1):
        change = system.sums(_ZEROS, direction)
        curvature = -_dot(direction, change)
        if not curvature > 0:
            return iteration
        shifts += energy / curvature * direction
        sums += energy / curvature * change
        means = sums / system.counts
        if np.abs(means).max() <= TOLERANCE / 2:
            return iteration
        previous, energy = energy, _dot(sums, means)
        direction = means + energy / previous * direction
    return limit


def _dot(a: Floats, b: Floats) -> float:
    # Not `a @ b`, for which BLAS would wake a thread on each core.
    return float(np.einsum("i,i", a, b))
