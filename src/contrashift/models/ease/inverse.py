"""`P = (XᵀX + λI)⁻¹`, which is all that EASE learns. X has a row for each user.

With fewer users than items, P is never formed: `λP = I − XᵀKX`, where `K = (XXᵀ + λI)⁻¹`.
"""

import threading
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from contrashift.arrays import Floats, Ints
from contrashift.errors import ConvergenceError
from contrashift.models.ease import kernels

_FEW_COLUMNS = 8
# Where P is not formed, the rows that were asked for are kept, up to this many entries (270 MB).
_ENTRIES_KEPT = 2**25
# If not all fit, working out more rows than this costs more than explaining without them.
_MOST_ROWS = 100


class Inverse(Protocol):
    diagonal: Floats

    def times(self, items: Ints, weights: Floats) -> Floats:
        """`weights @ P[items]`."""

    def times_user(self, user: int, items: Ints, weights: Floats) -> Floats:
        """`times`, given that these are the user's row of X."""

    def block(self, rows: Ints, columns: Ints) -> Floats:
        """`P[rows][:, columns]`."""


class ByItems:
    def __init__(self, matrix: Floats) -> None:
        self._matrix, self.diagonal = matrix, matrix.diagonal().copy()

    def times(self, items: Ints, weights: Floats) -> Floats:
        return kernels.sum_of_rows(self._matrix, items.astype(np.int64), weights)

    def times_user(self, user: int, items: Ints, weights: Floats) -> Floats:
        return self.times(items, weights)

    def block(self, rows: Ints, columns: Ints) -> Floats:
        return self._matrix[np.ix_(rows, columns)]

    def rows(self, items: Ints) -> tuple[Floats, Ints] | None:
        """A table that holds the items' rows of P, and where; None if they take too much room."""
        return self._matrix, items


class ByUsers:
    def __init__(self, matrix: Floats, diagonal: Floats, x: csr_array, penalty: float) -> None:
        self._matrix, self.diagonal, self._penalty = matrix, diagonal, penalty
        self._x, self._rows = x, _lines(x)
        self._latest: tuple[Ints, Floats] = np.empty(0, int), np.empty((len(matrix), 0))
        self._table, self._slots = np.empty((0, 0)), np.full(len(diagonal), -1)
        self._filled, self._filling = 0, threading.Lock()

    def times(self, items: Ints, weights: Floats) -> Floats:
        items = items.astype(np.int64)
        overlaps = kernels.sum_of_lines(self._columns, items, weights, len(self._matrix))
        users = np.flatnonzero(overlaps)
        product = -self._mixed(kernels.sum_of_rows(self._matrix, users, overlaps[users]))
        product[items] += weights
        return product / self._penalty

    def times_user(self, user: int, items: Ints, weights: Floats) -> Floats:
        """The user's row of `XP`, which equals `KX`."""
        return self._mixed(self._matrix[user])

    def block(self, rows: Ints, columns: Ints) -> Floats:
        # The rows cost most, and P is symmetric.
        are_all = len(rows) == len(self.diagonal)
        if len(columns) < len(rows) and (are_all or len(columns) < _FEW_COLUMNS):
            return self.block(columns, rows).T
        # A search asks for one history's rows again and again.
        latest, k_x = self._latest
        if not np.array_equal(latest, rows):
            k_x = np.ascontiguousarray((self._transposed[rows] @ self._matrix).T)
            self._latest = rows.copy(), k_x
        return ((rows[:, None] == columns) - (self._transposed[columns] @ k_x).T) / self._penalty

    def rows(self, items: Ints) -> tuple[Floats, Ints] | None:
        """As in `ByItems`. A full table is replaced, since another thread may be reading it."""
        size = len(self.diagonal)
        room = min(size, _ENTRIES_KEPT // size)
        if room < size and len(items) > min(room, _MOST_ROWS):
            return None
        with self._filling:
            missing = items[self._slots[items] < 0]
            if self._filled + len(missing) > len(self._table):
                self._table, self._filled, missing = np.empty((room, size)), 0, items
                self._slots[:] = -1
            for item in missing.tolist():
                self._table[self._filled] = self.times(np.array([item]), np.ones(1))
                self._slots[item], self._filled = self._filled, self._filled + 1
            return self._table, self._slots[items]

    def _mixed(self, weights: Floats) -> Floats:
        """`weights @ X`."""
        users = np.arange(len(weights))
        return kernels.sum_of_lines(self._rows, users, weights, len(self.diagonal))

    @cached_property
    def _transposed(self) -> csr_array:
        return self._x.T.tocsr()

    @cached_property
    def _columns(self) -> kernels.Sparse:
        return _lines(self._transposed)


class Updated:
    """P once a row is added to X (`sign` 1) or taken out (−1), by Sherman and Morrison."""

    def __init__(self, inverse: Inverse, items: Ints, row: Floats, sign: int) -> None:
        self._inverse, self._xp = inverse, inverse.times(items, row)
        self._scaled = self._xp / (sign + (self._xp[items] * row).sum())
        self.diagonal = inverse.diagonal - self._xp * self._scaled

    def times(self, items: Ints, weights: Floats) -> Floats:
        return (
            self._inverse.times(items, weights) - (self._xp[items] * weights).sum() * self._scaled
        )

    def times_user(self, user: int, items: Ints, weights: Floats) -> Floats:
        return self.times(items, weights)

    def block(self, rows: Ints, columns: Ints) -> Floats:
        return self._inverse.block(rows, columns) - np.outer(self._xp[rows], self._scaled[columns])


def fit(x: csr_array, penalty: float) -> dict[str, np.ndarray]:
    """The parameters: P, or with fewer users than items, K and the diagonal of P."""
    # Each conversion leaves the lines in order.
    transposed = x.T.tocsr()
    rows, columns = _lines(transposed.T.tocsr()), _lines(transposed)
    if x.shape[0] >= x.shape[1]:
        return {"item_inverse": _inverted(kernels.lower_gram(rows, columns), penalty)}
    k = _inverted(kernels.lower_gram(columns, rows), penalty)
    return {"user_inverse": k, "diagonal": (1 - kernels.quadratic_forms(k, columns)) / penalty}


def rounded(scores: Floats) -> Floats:
    """Scores rounded to a multiple of `GRAIN`, so that items with the same raters tie exactly."""
    # Adding 0 turns −0 into 0.
    return np.rint(scores * (1 / kernels.GRAIN)) * kernels.GRAIN + 0.0


def _inverted(gram: Floats, penalty: float) -> Floats:
    """`(gram + penalty · I)⁻¹`, in place. Cholesky's method takes a third of the usual work."""
    gram.flat[:: len(gram) + 1] += penalty
    # With more threads LAPACK rounds differently, and the same ratings would give another model.
    with threadpool_limits(1, "blas"):
        factor, failed = lapack.dpotrf(gram.T, overwrite_a=True, clean=False)
        if failed:
            raise ConvergenceError(f"EASE cannot be fitted with the penalty {penalty:g}: raise it")
        inverse = lapack.dpotri(factor, overwrite_c=True)[0].T
    kernels.mirror_lower(inverse)
    return inverse


def _lines(matrix: csr_array) -> kernels.Sparse:
    """A sparse matrix's arrays, in the types that the kernels are compiled for."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data
