"""An order of the updates that reuses item rows while they are in the cache, and changes no bit.

An update touches one user and one item, so any order that keeps each user's and each item's own
sequence gives the same model. Where neighbouring users list their items in a common order, as in
ML-1M or any file sorted by item, that order is cut into tiles, and the users pass over one tile
after another. Users who disagree keep Surprise's order.
"""

from typing import NamedTuple

import numpy as np

from contrashift.arrays import Ints
from contrashift.data.ratings import Ratings
from contrashift.kernels.compiled import kernel

# A tile's rows are fetched once for many users, and a user's row once a run. Both must pay.
_FEWEST_VISITS_AN_ITEM = 2
_SHORTEST_MEAN_RUN = 4
# Tiling more at once would gain nothing, and take memory.
_MOST_VISITS = 4_000_000


class Runs(NamedTuple):
    """An epoch as runs, each of consecutive ratings by one user."""

    positions: Ints  # of the ratings, in the order of their visits
    users: Ints
    starts: Ints  # of each run among the visits, and the end

    def visit_of_position(self) -> Ints:
        visits = np.empty(len(self.positions), dtype=np.int64)
        visits[self.positions] = np.arange(len(visits))
        return visits


def user_by_user(ratings: Ratings) -> Runs:
    return Runs(ratings.by_user, np.arange(ratings.n_users, dtype=np.int32), ratings.user_starts)


def tile_by_tile(ratings: Ratings, items_in_tile: int) -> Runs:
    """An epoch in tiles of so many items, wherever neighbouring users share an order of items."""
    if ratings.n_items <= items_in_tile:
        return user_by_user(ratings)
    items, user_starts = ratings.items[ratings.by_user], ratings.user_starts

    def visits_of(first: int, end: int) -> list[Ints]:
        """The order of visits for a range of users, which is halved until they share an order."""
        starts = user_starts[first : end + 1]
        count, middle = starts[-1] - starts[0], (first + end) // 2
        if first == middle or count < _FEWEST_VISITS_AN_ITEM * ratings.n_items:
            return [np.arange(starts[0], starts[-1])]
        if count <= _MOST_VISITS:
            places = _common_order(starts, items, ratings.n_items)[items[starts[0] : starts[-1]]]
            if places.min() >= 0:
                tiles = places // items_in_tile
                if count < _SHORTEST_MEAN_RUN * np.count_nonzero(np.diff(tiles)):
                    return [np.arange(starts[0], starts[-1])]
                return [starts[0] + np.argsort(tiles, kind="stable")]
        return visits_of(first, middle) + visits_of(middle, end)

    positions = ratings.by_user[np.concatenate(visits_of(0, ratings.n_users))]
    users = ratings.users[positions]
    starts = np.flatnonzero(np.diff(users, prepend=-1, append=-1))
    return Runs(positions, users[starts[:-1]], starts)


@kernel
def _common_order(starts: Ints, items: Ints, n_items: int) -> Ints:
    """Each item's place in an order that all these users follow; some are -1 if there is none.

    Kahn's topological sort: an item is placed once it is the next of everyone who rated it.
    """
    awaited, places = np.zeros(n_items, np.int64), np.full(n_items, -1, np.int64)
    for visit in range(starts[0], starts[-1]):
        awaited[items[visit]] += 1
    # Each user waits at one item, in a linked list. Those not yet started wait at `n_items`.
    users = len(starts) - 1
    next_visit, behind = starts[:-1].copy(), np.arange(users) - 1
    last_waiting, order = np.full(n_items + 1, -1, np.int64), np.empty(n_items + 1, np.int64)
    last_waiting[n_items], order[0] = users - 1, n_items
    placed = released = 0
    while released <= placed:
        user = last_waiting[order[released]]
        released += 1
        while user >= 0:
            following = behind[user]
            if next_visit[user] < starts[user + 1]:
                item = items[next_visit[user]]
                next_visit[user] += 1
                behind[user], last_waiting[item] = last_waiting[item], user
                awaited[item] -= 1
                if awaited[item] == 0:
                    places[item] = placed
                    placed += 1
                    order[placed] = item
            user = following
    return places
