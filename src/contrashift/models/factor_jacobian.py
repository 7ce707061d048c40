"""The gradients of the scores `⟨p_u, q_i⟩` in all factors: the users' first, then the items'."""

from functools import partial

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.kernels.compiled import kernel
from contrashift.models.base import Model


class FactorJacobian:
    def __init__(self, model: Model, p: Floats, q: Floats, users: Ints, items: Ints) -> None:
        # User by user, so that each user's rows are fetched from memory once.
        self._order = np.argsort(users, kind="stable")
        users, items = (rows[self._order].astype(np.int32) for rows in (users, items))
        self._p, self._q = (np.ascontiguousarray(table, np.float32) for table in (p, q))
        self._pairs = (users, items, self._order)
        self.scores: Floats = np.empty(len(users))
        distinct, starts = np.unique(users, return_index=True)
        for user, run in zip(distinct, np.split(np.arange(len(users)), starts[1:]), strict=True):
            self.scores[self._order[run]] = model.scores(int(user))[items[run]]

    def times(self, vector: Floats) -> Floats:
        return _times(self._p, self._q, *self._tables(vector.astype(np.float32)), *self._pairs)

    def transposed_times(self, weights: Floats) -> Floats:
        vector = np.zeros(self._p.size + self._q.size, np.float32)
        _add_transposed(self._p, self._q, *self._tables(vector), *self._pairs, weights)
        return vector.astype(float)

    def _tables(self, vector: Floats) -> list[Floats]:
        return np.split(vector.reshape(-1, self._p.shape[1]), [len(self._p)])


# The compiler vectorises a sum only if it may reorder it.
@partial(kernel, fastmath={"reassoc", "contract"})
def _times(
    p: Floats, q: Floats, dp: Floats, dq: Floats, users: Ints, items: Ints, order: Ints
) -> Floats:
    products = np.empty(len(users))
    for k in range(len(users)):
        u, i, total = np.uint32(users[k]), np.uint32(items[k]), np.float32(0)
        for f in range(p.shape[1]):
            total += dp[u, f] * q[i, f] + p[u, f] * dq[i, f]
        products[order[k]] = total
    return products


@kernel
def _add_transposed(
    p: Floats,
    q: Floats,
    dp: Floats,
    dq: Floats,
    users: Ints,
    items: Ints,
    order: Ints,
    weights: Floats,
) -> None:
    for k in range(len(users)):
        u, i, weight = np.uint32(users[k]), np.uint32(items[k]), np.float32(weights[order[k]])
        for f in range(p.shape[1]):
            dp[u, f] += weight * q[i, f]
        for f in range(p.shape[1]):
            dq[i, f] += weight * p[u, f]
