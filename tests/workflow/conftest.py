import fcntl
import os
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from contrashift.data.planted import planted_ratings
from tests.workflow.runs import ROOT, TINY, Run


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """One undisturbed run, on a file of ratings too large for Snakemake's default checksums."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    run = Run(shared / "my runs", TINY).configured(
        datasets={"own": {"ratings": "my ratings.csv"}},
        experiments=[{"dataset": "own", "model": "svd"}],
    )
    # Of parallel test processes, the first makes it.
    with (shared / "finished.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (run.results / "run.json").exists():
            write_ratings(run.folder / "my ratings.csv")
            run.finish("record")
    return run


def write_ratings(path, users=2200):
    data = planted_ratings(users=users, items=300)
    table = pd.DataFrame({"user": data.users, "item": data.items, "rating": data.values})
    path.parent.mkdir(exist_ok=True)
    table.to_csv(path, index=False)


@pytest.fixture
def run(finished, tmp_path):
    """A copy of the finished run, to change."""
    return finished.copied_to(tmp_path / "my runs")


@pytest.fixture
def checkout(tmp_path):
    """A fresh checkout to edit."""
    folder = tmp_path / "another checkout"
    for name in ("src", "workflow", "profiles", "envs"):
        shutil.copytree(ROOT / name, folder / name, copy_function=shutil.copy)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture
def checked_out(run, checkout):
    return replace(run, checkout=checkout)
