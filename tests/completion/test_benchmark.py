import subprocess
import sys

import numpy as np
import pytest

from contrashift.completion.tensor import Tensor
from reproduction.benchmarks.completion import ACCURACY, benchmark_fit
from reproduction.benchmarks.synthetic import skewed_ratings


def test_synthetic_ratings_are_distinct_and_skewed():
    ratings = skewed_ratings(100_000)
    assert len(ratings) == 100_000
    assert Tensor.from_ratings(ratings).first_repeat() is None
    for rows in (ratings.users, ratings.items):
        assert np.bincount(rows).mean() > 1.3 * np.median(np.bincount(rows))


def test_a_missing_peer_is_reported_and_the_other_is_as_accurate(planted, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyfixest.core.demean", None)
    monkeypatch.setattr("reproduction.benchmarks.completion.peak_megabytes", lambda _: 0)
    missing, lsmr = benchmark_fit("planted", planted, 1)
    assert np.isnan(missing["ratio"]) and missing["note"].startswith("not run")
    assert max(lsmr["error"], lsmr["peer_error"]) <= ACCURACY
    assert lsmr["ratio"] == pytest.approx(lsmr["peer_seconds"] / lsmr["seconds"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports the peak")
@pytest.mark.slow
def test_peak_memory_leaves_out_what_the_calling_script_holds(tmp_path):
    (script := tmp_path / "caller.py").write_text(
        "from reproduction.benchmarks.completion import peak_megabytes, skewed_ratings\n"
        "held = b'x' * 600_000_000\n"
        "if __name__ == '__main__':\n"
        "    print(peak_megabytes(skewed_ratings(100_000)))\n"
    )
    assert 50 < float(subprocess.check_output([sys.executable, script])) < 600
