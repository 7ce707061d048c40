"""The workflow computes the first published replicate of SVD on ML-100k again."""

import pandas as pd
import pytest
import yaml

from contrashift.tables import read_table
from tests.workflow.runs import ROOT, Run

STUDY = "studies/ml-100k/svd-32-seed0-wide"
OF_STUDY = "dataset == 'ml-100k' and model == 'svd' and factors == 32 and seed == 0"
# The columns that tell a table's rows apart. The published rows are the first replicate's.
KEYS = {
    "explanations": ["method", "metric", "size"],
    "summary": ["method", "metric"],
    "comebacks": ["method"],
    "masking": ["method", "metric"],
    "controls": ["control"],
}


@pytest.fixture(scope="module")
def computed(real_data, tmp_path_factory):
    preset = yaml.safe_load((ROOT / "workflow/presets/reduced.yaml").read_text("utf-8"))
    config = preset | {"data_folder": str(real_data("ml-100k").parent)}
    run = Run(tmp_path_factory.mktemp("first") / "run", config, flags=("--cores=2",))
    run.finish(f"results/{config['name']}/{STUDY}/summary.csv")
    return run.results / STUDY


@pytest.mark.parametrize("name", KEYS)
def test_every_value_and_interval_is_the_published_one(computed, name):
    published = read_table(ROOT / f"results/published/tables/{name}.csv").query(OF_STUDY)
    published = published[published["variant"].isin(["main-wide", "as-printed-wide"])]
    found, expected = (
        table.set_index(["variant", *KEYS[name]])[["value", "ci_low", "ci_high"]].sort_index()
        for table in (read_table(computed / f"{name}.csv"), published)
    )
    if name == "masking":
        # The published POS@K and NEG@K average ten steps, and today's eleven.
        found, expected = (each.drop(["pos", "neg"], level="metric") for each in (found, expected))
    assert expected["value"].nunique() > 2
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-3)
