"""A direct solver for data that form a long chain, on which iterating is very slow."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from contrashift.arrays import Floats
from contrashift.completion.tensor import Numbering

# The factor holds this many numbers a subtensor at most.
_WIDEST = 64
# The normal equations are singular. This makes them definite, and the steps undo its bias.
_RIDGE = 1e-14
_STEPS = 8


def improve_on_band(families: Sequence[Numbering], values: Floats, shifts: Floats) -> Floats:
    """Improve all families' shifts, given as one vector, if the system forms a narrow band."""
    if max(np.bincount(family.numbers).max() for family in families) > 2 * _WIDEST:
        return shifts
    design = _design(families)
    order = reverse_cuthill_mckee((design.T @ design).tocsr(), symmetric_mode=True)
    design = design[:, order]
    if (factor := _band_factor((design.T @ design).tocoo())) is None:
        return shifts
    ordered = shifts[order]
    for _ in range(_STEPS):
        ordered += cho_solve_banded((factor, True), design.T @ (values - design @ ordered))
    return ordered[np.argsort(order)]


def _design(families: Sequence[Numbering]) -> csr_array:
    """The design matrix: one row an entry, with a 1 for each subtensor that holds it."""
    offsets = np.cumsum([0, *(family.size for family in families)])
    columns = (np.column_stack([family.numbers for family in families]) + offsets[:-1]).ravel()
    starts = np.arange(0, len(columns) + 1, len(families))
    return csr_array((np.ones(len(columns)), columns, starts), (len(starts) - 1, offsets[-1]))


def _band_factor(normal: coo_array) -> Floats | None:
    depths = normal.row - normal.col
    if depths.max() >= _WIDEST:
        return None
    band, lower = np.zeros((depths.max() + 1, normal.shape[0])), depths >= 0
    band[depths[lower], normal.col[lower]] = normal.data[lower]
    band[0] = np.maximum(band[0], 1) * (1 + _RIDGE)
    try:
        return cholesky_banded(band, lower=True, overwrite_ab=True)
    except LinAlgError:
        return None
