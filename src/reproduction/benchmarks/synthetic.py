"""Synthetic ratings, for sizes and shapes that the real data sets lack."""

import numpy as np
from numpy.random import Generator

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.seeds import random_stream

_SHORTEST_HISTORY = 20
_OTHER_USERS, _OTHERS_HISTORY = 1000, 100


def skewed_ratings(size: int) -> Ratings:
    """Ratings with MovieLens's skew, sorted by user. At 10 million they have ML-10M's shape."""
    random = random_stream("skewed ratings", size)
    n_users, n_items = round(69_878 * size / 1e7), round(10_677 * (size / 1e7) ** 0.46)
    # Log-normal tails, cut where a user would rate, or a film be rated by, nearly all there are.
    activity = np.minimum(random.lognormal(np.log(49), 1.36, n_users), n_items / 3)
    popularity = np.minimum(random.lognormal(0, 2, n_items), 300).astype(np.float32)
    extra = random.multinomial(size - _SHORTEST_HISTORY * n_users, activity / activity.sum())
    lengths = np.minimum(_SHORTEST_HISTORY + extra, n_items)
    users = np.repeat(np.arange(n_users), lengths)
    items = np.concatenate([_history(length, popularity, random) for length in lengths])
    return _with_stars(users, items, n_users, n_items, random)


def many_short_histories(size: int) -> Ratings:
    """Ratings like a shop's, unsorted. 10 million are by a million users, of 200,000 items."""
    random = random_stream("short histories", size)
    n_users, n_items, drawn = size // 10, size // 50, size * 5 // 4
    activity, popularity = random.lognormal(0, 1, n_users), 1 / (np.arange(n_items) + 10)
    users, items = (
        np.append(
            np.arange(len(each)), random.choice(len(each), drawn - len(each), p=each / each.sum())
        )
        for each in (activity, popularity)
    )
    # The first pairs hold every user and item, so they are the last to be dropped.
    firsts = np.sort(np.unique(users * n_items + items, return_index=True)[1])
    kept = random.permutation(firsts[:size])
    users, items = users[kept], items[kept]
    return _with_stars(users, items, n_users, n_items, random)


def one_long_history(length: int) -> np.ndarray:
    """Rows of user, item and rating. User 0 rated `length` items, which is four fifths of all."""
    stream, items = np.random.default_rng(0), length * 5 // 4
    others = [stream.choice(items, _OTHERS_HISTORY, replace=False) for _ in range(_OTHER_USERS)]
    users = np.repeat(np.arange(_OTHER_USERS + 1), [length, *map(len, others)])
    rated = np.concatenate([np.arange(length), *others])
    return np.column_stack([users, rated, stream.integers(1, 6, len(users))])


def _with_stars(users: Ints, items: Ints, n_users: int, n_items: int, random: Generator) -> Ratings:
    bias = random.normal(0, 0.4, n_users)[users] + random.normal(0, 0.5, n_items)[items]
    stars = np.clip(np.rint(random.normal(3.5 + bias, 0.9)), 1, 5)
    user_ids, item_ids = (tuple(map(str, range(count))) for count in (n_users, n_items))
    return Ratings(users, items, stars, user_ids, item_ids)


def _history(length: int, popularity: Floats, random: Generator) -> Ints:
    """A weighted draw without replacement: the first items to arrive, each at its own rate."""
    arrivals = random.standard_exponential(len(popularity), np.float32) / popularity
    return np.argpartition(arrivals, length - 1)[:length].astype(np.int32)
