"""What a release stored is adopted by this code, and not retrained."""

import io
import subprocess
import tarfile
from dataclasses import replace

import pandas as pd
import pytest

from tests.workflow.conftest import write_ratings
from tests.workflow.runs import ROOT, TINY, Run

RELEASE = "d2a4491"
COSTLY = {"preprocess", "validate", "choose", "train", "sample", "retrain"}
MLP = {"factors": [8], "learning_rates": [0.01], "choose_among": {"factors": [8]}, "max_epochs": 2}
SCORES = "results/tiny/studies/own/svd-32-seed0/explanations.csv"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    paths = ("src", "workflow", "profiles", "envs", "Snakefile", "config.yaml")
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE, *paths], capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the commit {RELEASE} in git's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / "checkout")
    run = Run(folder / "run", TINY, folder / "checkout").configured(
        datasets={"own": {"ratings": "ratings.csv"}},
        experiments=[{"dataset": "own", "model": "svd"}, {"dataset": "planted", "model": "mlp"}],
        mlp=MLP,
    )
    write_ratings(run.folder / "ratings.csv", users=100)
    run.finish("retrainings", SCORES)
    return run


@pytest.fixture
def upgraded(released, tmp_path):
    return replace(released.copied_to(tmp_path / "run"), checkout=ROOT)


def test_models_and_shards_are_kept_and_give_the_same_scores(released, upgraded):
    before = upgraded.shards()
    assert not COSTLY & set(upgraded.would_run())

    upgraded.finish(SCORES)

    assert upgraded.shards() == before
    ours, theirs = (pd.read_csv(run.folder / SCORES) for run in (upgraded, released))
    pd.testing.assert_frame_equal(ours[ours["variant"] == "main"], theirs)


def test_what_is_adopted_still_follows_its_settings(upgraded):
    changed = upgraded.configured(svd={"learning_rate": 0.02}, mlp=MLP | {"patience": 1})
    redone = changed.would_run("retrainings")
    assert (redone["train"], redone["validate"], redone["retrain"]) == (
        2,
        1,
        len(upgraded.shards()),
    )


def test_what_is_adopted_still_follows_its_code(upgraded, checkout):
    run = replace(upgraded, checkout=checkout)
    assert run.would_run("retrainings") == {}
    with (checkout / "src/contrashift/models/svd/kernel.py").open("a") as file:
        file.write("EDITED = True\n")
    assert run.would_run("retrainings")["train"] == 1
