"""Speeds up `Lister` on an SVD, and leaves its lists the same to the last bit.

A matrix product in single precision finds the few items that are worth scoring exactly.
"""

import heapq

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.kernels.compiled import kernel
from contrashift.models.base import Model

# This many scores for each user of a batch stay in the cache.
_GROUPS, _USERS_AT_ONCE = 2048, 128
# Each entry of a list takes a copy of two embeddings.
_ENTRIES_AT_ONCE = 20_000


class Screen:
    """Neighbouring items form a group, whose best score rules most groups out."""

    def __init__(self, model: Model) -> None:
        right = np.c_[model.parameters["q"], model.parameters["b_i"]].astype(np.float32)
        self._model, self._longest = model, float(np.linalg.norm(right, axis=1).max())
        size = -(-len(right) // _GROUPS)
        padding = np.zeros((-len(right) % size, right.shape[1]), np.float32)
        padding[:, -1] = np.finfo(np.float32).min
        groups = np.vstack([right, padding]).reshape(-1, size, right.shape[1])
        self._groups = groups.transpose(0, 2, 1).copy()
        # A tile holds one item of each group.
        self._tiles = groups.transpose(1, 2, 0).copy()

    def fill(self, items: Ints, scores: Floats, users: Ints, starts: Ints, seen: Ints) -> None:
        """Write each user's list into their row. `starts` and `seen` are those of `Candidates`."""
        step = max(1, min(_USERS_AT_ONCE, _ENTRIES_AT_ONCE // items.shape[1]))
        for rows in (slice(first, first + step) for first in range(0, len(users), step)):
            self._fill(items[rows], scores[rows], users[rows], starts, seen)

    def _fill(self, items: Ints, scores: Floats, users: Ints, starts: Ints, seen: Ints) -> None:
        n_items, top = self._model.ratings.n_items, items.shape[1]
        left = np.c_[self._model.parameters["p"][users], np.ones(len(users))].astype(np.float32)
        best = left @ self._tiles[0]
        for tile in self._tiles[1:]:
            np.maximum(best, left @ tile, out=best)
        # Each of two scores can be off by half of this.
        margins = 2 * np.linalg.norm(left.astype(float), axis=1) * self._longest
        margins *= np.finfo(np.float32).eps * (left.shape[1] + 2)
        found, counts = _shortlist(
            users, left, best, margins, self._groups, starts, seen, n_items, top
        )
        rows = np.repeat(np.arange(len(users)), counts)
        exact = self._exact(users[rows], found)
        places = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
        order = np.lexsort((-exact, rows))[places < top]
        cells = rows[order], places[places < top]
        items[cells], scores[cells] = found[order], exact[order]

    def _exact(self, users: Ints, items: Ints) -> Floats:
        p, q, b_u, b_i, mean = (self._model.parameters[k] for k in ("p", "q", "b_u", "b_i", "mean"))
        dots = np.einsum("if,if->i", q[items].astype(float), p[users].astype(float))
        return dots + b_i[items] + (float(mean) + b_u[users].astype(float))


@kernel
def _shortlist(
    users: Ints,
    left: Floats,
    best: Floats,
    margins: Floats,
    groups: Floats,
    starts: Ints,
    seen: Ints,
    n_items: int,
    top: int,
) -> tuple[Ints, Ints]:
    """Each user's unrated items within their margin of the `top`, in order, and how many."""
    n_groups, factors, size = groups.shape
    found, counts = [0][:0], np.zeros(len(users), np.int64)
    is_rated, scores = np.zeros(n_items, np.bool_), np.empty(size, np.float32)
    for n, user in enumerate(users):
        rated = seen[starts[user] : starts[user + 1]]
        is_rated[rated] = True
        # A heap of the best scores so far, whose lowest sets the bar.
        leaders, bar, near = [-np.inf] * top, -np.inf, [(0, 0.0)][:0]
        for group in range(n_groups):
            if best[n, group] < bar:
                continue
            scores[:] = 0
            for f in range(factors):
                for k in range(size):
                    scores[k] += left[n, f] * groups[group, f, k]
            for item in range(group * size, min((group + 1) * size, n_items)):
                score = np.float64(scores[item - group * size])
                if score >= bar and not is_rated[item]:
                    near.append((item, score))
                    heapq.heappushpop(leaders, score)
                    bar = leaders[0] - margins[n]
        is_rated[rated] = False
        for item, screened in near:
            if screened >= bar:
                found.append(item)
                counts[n] += 1
    return np.array(found), counts
