"""The GPU engines run here on the CPU, their kernels under Triton's interpreter."""

import os
import subprocess
import sys

import numpy as np
import pytest

from contrashift.data.ratings import Ratings
from contrashift.kernels import cuda

# Triton reads this as it is imported, which torch may do in any test that runs before these.
os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(scope="session")
def triton():
    return pytest.importorskip("triton", reason="needs Triton, which is built for Linux alone")


@pytest.fixture
def use_card(triton, monkeypatch):
    """Puts the CPU in the place of a card of the given size."""

    def use(processors=3, memory=10**9):
        card = cuda.Card("cpu", "no GPU", processors, memory)
        monkeypatch.setattr(cuda, "card", lambda: card)

    use()
    return use


@pytest.fixture(scope="session")
def few():
    """The interpreter is slow. A user's last items are the next one's first, and one has none."""
    histories = [[0, 1, 2, 3, 4], [4, 3, 0], [], [0], [0, 5, 1, 2]]
    users = np.repeat(np.arange(5), [len(history) for history in histories])
    values = np.random.default_rng(0).integers(1, 6, len(users))
    return Ratings(users, np.concatenate(histories), values, tuple("abcde"), tuple("uvwxyz"))


@pytest.fixture
def run_with_compiler(triton, tmp_path):
    """Runs a program in which Triton really compiles, and by default would not fuse."""

    def run(program):
        changes = {"TRITON_INTERPRET": "0", "TRITON_DEFAULT_FP_FUSION": "0"}
        changes |= {"TRITON_CACHE_DIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-c", program]
        done = subprocess.run(command, env=os.environ | changes, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
