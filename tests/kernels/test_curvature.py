"""SVD's solver has other kernels for a lone user than for a batch, and they must agree."""

import numba
import numpy as np
import pytest

from contrashift.data.planted import planted_ratings
from contrashift.kernels.simd import four_columns, store
from contrashift.models.svd.curvature import SchurSolver


def test_four_columns_are_those_that_numpy_picks():
    @numba.njit
    def picked(table, rows, out):
        for k, column in enumerate(four_columns(table, table.shape[1], rows, 2, 8)):
            store(out, 8 * k, column)

    table = np.arange(70, dtype=np.float32).reshape(10, 7)
    rows, out = np.array([9, 0, 3, 3, 7, 1, 8, 2], np.int32), np.zeros((4, 8), np.float32)
    picked(table, rows, out)
    np.testing.assert_array_equal(out, table[rows, 2:6].T)


@pytest.mark.parametrize("width", [1, 3, 7, 8, 21, 32, 33, 87])
def test_a_lone_user_gets_the_bits_of_a_batch_and_the_values_of_a_dense_solve(width):
    ratings = planted_ratings(10, 12)
    n_users, n_rows = ratings.n_users, ratings.n_users + ratings.n_items
    stream = np.random.default_rng(width)
    partners = stream.normal(0, 0.3, (n_rows, width)).astype(np.float32)
    ridges = stream.uniform(1, 2, n_rows)

    def gradient(user, item):
        rows = np.zeros((n_rows, width))
        rows[user], rows[n_users + item] = partners[n_users + item], partners[user]
        return rows.ravel()

    jacobian = np.array(list(map(gradient, ratings.users, ratings.items)))
    matrix = jacobian.T @ jacobian + np.diag(np.repeat(ridges, width))
    solver, users = SchurSolver(ratings, partners, ridges), range(6)
    contrasts = [(np.array([user + 1]), np.ones(1)) for user in users]
    for user, in_batch in enumerate(solver.solve(users, contrasts, 1e-6, 200)):
        (alone,) = solver.solve([user], [contrasts[user]], 1e-6, 200)
        np.testing.assert_equal(alone, in_batch)
        exact = np.linalg.solve(matrix, gradient(user, user + 1)).reshape(n_rows, width)
        np.testing.assert_allclose(alone[0], exact[user], atol=1e-5)
        np.testing.assert_allclose(alone[1], exact[n_users:], atol=1e-5)
