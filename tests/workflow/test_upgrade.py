"""What a release stored matches what this code asks for, and so is not retrained."""

import io
import subprocess
import tarfile
from dataclasses import replace

import pandas as pd
import pytest

from tests.workflow.conftest import write_ratings
from tests.workflow.runs import ROOT, TINY, Run

pytestmark = pytest.mark.slow

RELEASES = ("d2a4491", "8abbee1", "d2c9338")
MLP = {"factors": [8], "learning_rates": [0.01], "choose_among": {"factors": [8]}, "max_epochs": 2}
SCORES = "results/tiny/studies/own/svd-32-seed0/explanations.csv"


@pytest.fixture(scope="module", params=RELEASES)
def released(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    paths = ("src", "workflow", "profiles", "envs", "Snakefile", "config.yaml")
    archive = subprocess.run(
        ["git", "-C", ROOT, "archive", request.param, *paths], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"needs the commit {request.param} in git's history")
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


def test_models_and_shards_are_kept_and_give_the_same_scores(released, tmp_path):
    upgraded = replace(released.copied_to(tmp_path / "run"), checkout=ROOT)
    before = upgraded.stored()

    upgraded.finish("retrainings", SCORES)

    assert before.items() <= upgraded.stored().items()
    assert upgraded.shards().items() <= before.items()
    ours, theirs = (pd.read_csv(run.folder / SCORES) for run in (upgraded, released))
    # Later releases score more variants and metrics.
    is_old = ours["variant"].isin(theirs["variant"]) & ours["metric"].isin(theirs["metric"])
    ours = ours[is_old].reset_index()
    # Where all users agree, the releases gave an interval without width, which was too sure.
    is_flat, ends = theirs["ci_low"] == theirs["ci_high"], ["ci_low", "ci_high"]
    theirs.loc[is_flat, ends] = ours.loc[is_flat, ends]
    pd.testing.assert_frame_equal(ours[theirs.columns], theirs)
    assert theirs["value"].notna().all()
