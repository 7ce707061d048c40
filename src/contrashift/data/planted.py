"""Synthetic star ratings with planted tastes, for runs and tests that need no download."""

import numpy as np

from contrashift.data.ratings import Ratings, number_by_appearance
from contrashift.seeds import random_stream

_TASTES = 4


def planted_ratings(users: int = 150, items: int = 120, seed: int = 0) -> Ratings:
    """Biases plus a low-rank taste plus noise, rounded to 1 to 5; popular items are rated more."""
    random = random_stream("planted", seed)
    popularity = 1 / (np.arange(items) + 10)
    counts = np.minimum(random.integers(20, 50, users), items // 2)
    user = np.repeat(np.arange(users), counts)
    item = np.concatenate(
        [random.choice(items, n, replace=False, p=popularity / popularity.sum()) for n in counts]
    )
    p, q = random.normal(0, 0.65, (users, _TASTES)), random.normal(0, 0.65, (items, _TASTES))
    bias = random.normal(0, 0.3, users)[user] + random.normal(0, 0.4, items)[item]
    value = 3.5 + bias + (p[user] * q[item]).sum(axis=1) + random.normal(0, 0.3, len(user))
    shuffled = random.permutation(len(user))
    user_rows, user_ids = number_by_appearance(user[shuffled] + 1)
    item_rows, item_ids = number_by_appearance(item[shuffled] + 1)
    stars = np.clip(np.rint(value[shuffled]), 1, 5)
    titles = tuple(f"Planted film {item_id}" for item_id in item_ids)
    return Ratings(user_rows, item_rows, stars, user_ids, item_ids, titles)
