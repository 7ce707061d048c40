"""EASE's inner loops. Unlike BLAS, they round alike however many threads there are.

A sparse matrix is given as SciPy stores it: `starts`, `indices` and `values`, line after line.
"""

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.kernels.compiled import kernel

Sparse = tuple[Ints, Ints, Floats]

_TILE = 64
# Scores are rounded to a multiple of this, so that items with the same raters tie exactly.
GRAIN = 2.0**-40


@kernel
def lower_gram(rows: Sparse, columns: Sparse) -> Floats:
    """The lower triangle of `AᵀA`, from A by rows, each in order, and by columns."""
    (starts, indices, values), (column_starts, column_indices, column_values) = rows, columns
    size = len(column_starts) - 1
    gram = np.zeros((size, size))
    for column in range(size):
        sums = gram[column]
        for entry in range(column_starts[column], column_starts[column + 1]):
            row, value = column_indices[entry], column_values[entry]
            others, other_values = indices[starts[row] : starts[row + 1]], values[starts[row] :]
            for n in range(len(others)):
                if others[n] > column:
                    break
                sums[np.uint32(others[n])] += value * other_values[n]
    return gram


@kernel
def mirror_lower(matrix: Floats) -> None:
    """Copy the lower triangle onto the upper, in tiles that fit the cache."""
    size = len(matrix)
    for top in range(0, size, _TILE):
        for left in range(top, size, _TILE):
            for row in range(top, min(top + _TILE, size)):
                for column in range(max(left, row + 1), min(left + _TILE, size)):
                    matrix[row, column] = matrix[column, row]


@kernel
def sum_of_rows(matrix: Floats, rows: Ints, weights: Floats) -> Floats:
    """`weights @ matrix[rows]`, without a copy of the rows."""
    total = np.zeros(matrix.shape[1])
    # Four rows at a time keep more reads from memory under way.
    grouped = len(rows) - len(rows) % 4
    for n in range(0, grouped, 4):
        a, b, c, d = matrix[rows[n]], matrix[rows[n + 1]], matrix[rows[n + 2]], matrix[rows[n + 3]]
        w_a, w_b, w_c, w_d = weights[n], weights[n + 1], weights[n + 2], weights[n + 3]
        for column in range(len(total)):
            total[column] += w_a * a[column] + w_b * b[column] + w_c * c[column] + w_d * d[column]
    for n in range(grouped, len(rows)):
        row, weight = matrix[rows[n]], weights[n]
        for column in range(len(total)):
            total[column] += weight * row[column]
    return total


@kernel
def sum_of_lines(matrix: Sparse, lines: Ints, weights: Floats, size: int) -> Floats:
    """`sum_of_rows` for a sparse matrix, whose lines have the length `size`."""
    starts, indices, values = matrix
    total = np.zeros(size)
    for n in range(len(lines)):
        weight = weights[n]
        # An unsigned index spares numba's check for a negative one.
        for entry in range(np.uint64(starts[lines[n]]), np.uint64(starts[lines[n] + 1])):
            total[np.uint32(indices[entry])] += weight * values[entry]
    return total


@kernel
def quadratic_forms(matrix: Floats, vectors: Sparse) -> Floats:
    """`vᵀ matrix v` for each line v of `vectors`. The matrix is symmetric."""
    starts, indices, values = vectors
    forms = np.zeros(len(starts) - 1)
    for line in range(len(forms)):
        for first in range(starts[line], starts[line + 1]):
            row, below = matrix[indices[first]], 0.0
            for second in range(starts[line], first):
                below += row[np.uint32(indices[second])] * values[second]
            forms[line] += values[first] * (2 * below + values[first] * row[indices[first]])
    return forms


@kernel
def scores_with_row(history: Ints, row: Floats, v: Floats, diagonal: Floats) -> Floats:
    """The formula of `user.py`, rounded. `row` is x′ over the history, and `diagonal` is P₀'s."""
    c = 0.0
    for n in range(len(history)):
        c += v[history[n]] * row[n]
    scores = v / (v * v - (1 + c) * diagonal)
    for n in range(len(history)):
        scores[history[n]] += row[n]
    return np.rint(scores * (1 / GRAIN)) * GRAIN + 0.0


@kernel
def scores_without_each(
    history: Ints, x: Floats, v: Floats, ones: Floats, diagonal: Floats, items: Ints, block: Floats
) -> Floats:
    """That formula without x′_j, unrounded, by item and by the one rating that is removed.

    `v` is `x P₀`, `ones` the sum of the history's rows of P₀, and `block` is `P₀[items, history]`.
    """
    v_here, ones_here, shifts = v[history], ones[history], (x - 1) / max(len(x) - 1, 1)
    # x′ is x + shift, less `lost` in one place, so each product has three parts.
    lost, scores = x + shifts, np.empty(block.shape)
    c = (x * v_here).sum() + shifts * (2 * v_here.sum() + shifts * ones_here.sum())
    c += lost * (lost * diagonal[history] - 2 * (v_here + shifts * ones_here))
    for n, j in enumerate(items):
        for h in range(len(x)):
            v_j = v[j] + shifts[h] * ones[j] - lost[h] * block[n, h]
            scores[n, h] = v_j / (v_j * v_j - (1 + c[h]) * diagonal[j])
    return scores
