import copy
import json
import subprocess
import sys

import pandas as pd
import pytest

from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.evaluation.replicates import replicate_values
from contrashift.evaluation.steps import Steps
from contrashift.evaluation.store import Store
from contrashift.models.registry import train_model
from contrashift.report.results import where
from contrashift.tables import read_table
from planning.config import complete_config
from planning.plan import Plan
from tests.workflow.runs import ROOT, TINY, Run

WIDE = TINY | {
    "experiments": [{"dataset": "planted", "model": "svd", "further": False}],
    "users": 6,
    "users_per_retraining": 2,
    "users_alone": 2,
}
STUDY = "studies/planted/svd-32-seed0-wide"


def planned(config):
    config = copy.deepcopy(config)
    complete_config(config)
    return Plan(config)


def test_no_two_replicates_share_a_model_or_its_folder():
    entries = [{"dataset": "planted", "model": "svd", "seed": seed} for seed in (0, 1)]
    studies = planned(TINY | {"experiments": entries, "replicates": 3}).replicates
    assert len({s.model_key for s in studies}) == len({s.settings["seed"] for s in studies}) == 6


@pytest.mark.slow
def test_a_replicate_is_added_without_redoing_any_and_equals_the_librarys(tmp_path, planted):
    target = f"results/tiny/{STUDY}/replicates.csv"
    run = Run(tmp_path / "run", WIDE, flags=("--cores=2",))
    run.finish(target)

    def is_pooling(file):
        return "replicates" in str(file.relative_to(run.results))

    def times():
        files = [*(run.results / STUDY).glob("*.*"), *run.results.glob("receipts/**/*.json")]
        return run.stored() | {f: f.stat().st_mtime_ns for f in files if not is_pooling(f)}

    before, run = times(), run.configured(replicates=2)
    run.finish(target)
    assert before.items() <= times().items()
    assert [path.parent.name for path in run.results.glob("studies/*/*/sharing.csv")] == [
        "svd-32-seed0-wide"
    ]

    tables = []
    for study in planned(run.config).replicates:
        folder = tmp_path / study.model_key
        store = Store(folder, train_model("svd", planted, study.settings))
        tables.append(Steps(study.design, store, folder / "study").run())
    ours, theirs = (
        where(each, source="explanations")[["replicate", "base_seed", "value"]]
        for each in (read_table(run.folder / target), replicate_values(tables))
    )
    pd.testing.assert_frame_equal(ours, theirs)
    assert ours.groupby("replicate")["value"].sum().nunique() == 2

    def publish():
        command = [sys.executable, ROOT / "workflow/publish.py", "--run", run.results]
        published = ["--published", tmp_path / "published"]
        return subprocess.run([*command, *published], capture_output=True, text=True)

    record = run.results / "run.json"
    written = record.read_text()
    record.write_text(json.dumps(json.loads(written) | {"results_version": {"study": 999}}))
    assert "out of date, so left out" in publish().stderr
    record.write_text(written)
    asked = run.results / "settings/replicates/planted/svd-32-seed0-wide.json"
    asked.rename(aside := tmp_path / "aside.json")
    assert "not finished" in publish().stderr
    aside.rename(asked)
    assert publish().returncode == 0
    pooled = read_table(tmp_path / "published/tables/pooled.csv.gz")
    assert set(where(pooled, metric="counterfactual")["replicates"]) == {2}


@pytest.mark.parametrize("dataset", ["lastfm-2k", "ml-100k-clicks"])
def test_completion_refuses_clicks_before_any_job(dataset):
    with pytest.raises(
        InputError, match=f"completion.datasets: completing {dataset} needs ratings"
    ):
        planned(TINY | {"completion": {"datasets": [dataset]}})


@pytest.mark.slow
def test_ml_100k_as_clicks_has_a_click_for_each_rating(real_data, tmp_path):
    run = Run(tmp_path / "run", TINY | {"data_folder": str(real_data("ml-100k").parent)})
    files = [f"results/tiny/data/{name}.npz" for name in ("ml-100k", "ml-100k-clicks")]
    run.finish(*files)
    rated, clicks = (Ratings.load(run.folder / file) for file in files)
    assert (clicks.kind, set(clicks.values)) == ("clicks", {1})
    assert (clicks.users == rated.users).all() and (clicks.items == rated.items).all()
