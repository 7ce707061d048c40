import subprocess
import sys

import pandas as pd
import pytest

import contrashift
from contrashift.errors import InputError
from contrashift.report.results import where
from contrashift.tables import read_table
from planning.resources import Estimates
from tests.workflow.runs import ROOT, TINY, Run
from tests.workflow.test_replicates import planned

PLAIN = {"dataset": "planted", "model": "svd", "further": False}
JUDGED = PLAIN | {"judge_seeds": 3}


def test_the_estimates_count_every_model_of_the_judge():
    plan = planned(TINY | {"experiments": [PLAIN, JUDGED]})
    jobs = [
        {
            "dataset": "planted",
            "study": study.key,
            "series": "subsets",
            "shard": "users0-1_numbers0-3",
        }
        for study in plan.experiments
    ]
    for rule, times in {"retrain": 3, "retrain_explained": 3, "check": 3, "train": 4}.items():
        plain, judged = map(getattr(Estimates(plan), rule), jobs)
        assert judged.models == times * plain.models
        assert judged.seconds > 2 * plain.seconds


def test_the_sensitivity_study_keeps_the_papers_judge():
    plan = planned(TINY | {"judge_seeds": 3})
    assert plan.experiments[0].key == "svd-32-seed0-judge3"
    assert {study.design.judge_seeds for study in plan.variants} == {0}
    with pytest.raises(InputError, match="judge_seeds: only an experiment"):
        planned(TINY | {"sensitivity": {"variants": [{"name": "mine", "judge_seeds": 3}]}})


@pytest.mark.slow
def test_a_judged_study_equals_the_librarys_and_is_published_beside_the_other(tmp_path, planted):
    config = TINY | {"protocol": {"placebos": 1}, "subsets": 8, "methods": ["margin", "random"]}
    config |= {"experiments": [PLAIN, JUDGED | {"further": True, "replicates": 2}]}
    run = Run(tmp_path / "run", config)
    run.finish()
    sizes = {key: config[key] for key in ("users", "tuning_users", "subsets", "sizes", "methods")}
    library = contrashift.benchmark(
        planted, **sizes, name="planted", judge_seeds=3, learning_rate=0.03, threads=1
    )
    for name in ("explanations", "transfer", "datamodel"):
        ours = where(read_table(run.results / f"tables/{name}.csv"), variant="main-judge3")
        theirs = library.tables[name]["value"]
        pd.testing.assert_series_equal(ours["value"], theirs, check_index=False, check_dtype=False)
    assert "judged by 3 other seeds" in (run.results / "report.html").read_text("utf-8")

    command = [sys.executable, ROOT / "workflow/publish.py", "--run", run.results]
    subprocess.run([*command, "--published", tmp_path / "published"], check=True)
    assert read_table(tmp_path / "published/tables/runs.csv")["setting"].tolist() == [
        "Planted (synthetic), SVD, 32 factors",
        "Planted (synthetic), SVD, 32 factors, judged by 3 other seeds",
    ]
