"""An own model that uses BLAS, trained on one kind of CPU and opened on another."""

import os
import subprocess
import sys

import pytest
from threadpoolctl import threadpool_info

from tests.workflow.runs import ROOT

MODEL = """
import numpy as np

def fit(ratings, kept, seed):
    x = np.zeros((ratings.n_users, ratings.n_items))
    x[ratings.users[kept], ratings.items[kept]] = np.sqrt(ratings.values[kept])
    return x, x.T @ x
"""
JOB = """
from pathlib import Path
from contrashift.data.planted import planted_ratings
from contrashift.models.registry import load_model, save_model, train_model

if not (path := Path("model.npz")).exists():
    save_model(train_model("mine.py:fit", planted_ratings(), {}), path)
load_model(path, planted_ratings()).scores(0)
"""


@pytest.mark.slow
def test_the_error_names_the_cause_and_its_remedy_works(tmp_path):
    if not {each.get("architecture") for each in threadpool_info()} & {
        "Haswell",
        "Zen",
        "SkylakeX",
    }:
        pytest.skip("needs OpenBLAS on a CPU with AVX2")
    (tmp_path / "mine.py").write_text(MODEL)

    def job(**kernels):
        env = os.environ | {"PYTHONPATH": str(ROOT / "src"), **kernels}
        command = [sys.executable, "-c", JOB]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    # These kernels stand in for an older node.
    assert job(OPENBLAS_CORETYPE="Sandybridge").returncode == 0
    refusal = job().stderr
    assert "does not repeat itself" in refusal and "OPENBLAS_CORETYPE" in refusal
    assert job(OPENBLAS_CORETYPE="Sandybridge").returncode == 0
