from dataclasses import replace

import numpy as np

from contrashift.data.ratings import Ratings

PLAIN = Ratings([0, 1, 0], [0, 1, 2], [1, 1, 1], ("kim", "ann"), tuple("abcd"), kind="clicks")
FULL = replace(PLAIN, times=np.array([30, np.nan, 10]), non_clicks=np.array([[1, 3], [0, 1]]))


def test_times_and_seen_items_survive_saving(tmp_path):
    FULL.save(tmp_path / "ratings")
    loaded = Ratings.load(tmp_path / "ratings")
    np.testing.assert_array_equal(loaded.times, [30, np.nan, 10])
    assert [loaded.seen_items(user).tolist() for user in (0, 1)] == [[0, 2, 1], [1, 3]]


def test_times_and_seen_items_leave_stored_models_valid():
    assert FULL.fingerprint == PLAIN.fingerprint


def test_a_selection_keeps_each_rating_s_time():
    part = FULL.select(np.array([2, 0]))
    assert (part.items.tolist(), part.times.tolist(), part.n_users) == ([2, 0], [10, 30], 2)
