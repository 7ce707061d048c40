"""The paper's own Canonical Shifting Algorithm, which the fast solver is tested against."""

from collections.abc import Sequence

import numpy as np

from contrashift.arrays import Floats
from contrashift.completion.tensor import Numbering
from contrashift.errors import ConvergenceError


def sweep_shifts(
    families: Sequence[Numbering], values: Floats, epsilon: float = 1e-24, sweeps: int = 100_000
) -> list[Floats]:
    """Algorithm 2, with its three misprints corrected.

    It runs until `v < epsilon`, `v` restarts in each sweep, and `S` falls by `rho`. The subtensors
    of one family share no entry, so shifting them together is the same as one after another.
    """
    canonical = values.copy()
    shifts: list[Floats] = [np.zeros(family.size) for family in families]
    counts = [np.bincount(family.numbers, minlength=family.size) for family in families]
    for _ in range(sweeps):
        v = 0.0
        for family, shift, count in zip(families, shifts, counts, strict=True):
            rho = -np.bincount(family.numbers, canonical, family.size) / np.maximum(count, 1)
            canonical += rho[family.numbers]
            v += float((count * rho**2).sum())
            shift -= rho
        if v < epsilon:
            return shifts
    raise ConvergenceError(f"canonical shifting did not converge in {sweeps} sweeps")
