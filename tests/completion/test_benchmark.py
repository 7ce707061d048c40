import sys

import numpy as np
import pytest

from contrashift.benchmarks.completion import ACCURACY, benchmark_fit
from contrashift.benchmarks.completion_data import skewed_ratings
from contrashift.completion.tensor import Tensor


def test_synthetic_ratings_are_distinct_and_skewed():
    ratings = skewed_ratings(100_000)
    assert len(ratings) == 100_000
    assert Tensor.from_ratings(ratings).first_repeat() is None
    for rows in (ratings.users, ratings.items):
        assert np.bincount(rows).mean() > 1.3 * np.median(np.bincount(rows))


def test_a_missing_peer_is_reported_and_the_other_is_as_accurate(planted, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyfixest.core.demean", None)
    monkeypatch.setattr("contrashift.benchmarks.completion.peak_megabytes", lambda _: 0)
    missing, lsmr = benchmark_fit("planted", planted, 1)
    assert np.isnan(missing["ratio"]) and missing["note"].startswith("not run")
    assert max(lsmr["error"], lsmr["peer_error"]) <= ACCURACY
    assert lsmr["ratio"] == pytest.approx(lsmr["peer_seconds"] / lsmr["seconds"])
