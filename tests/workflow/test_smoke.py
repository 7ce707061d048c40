"""The whole graph, as a reviewer runs it."""

import copy
import shutil

import numpy as np
import pytest
import yaml

from contrashift import formats
from contrashift.evaluation.steps import Steps
from contrashift.evaluation.store import Store
from contrashift.models.registry import train_model
from contrashift.report.page import controls_grid
from contrashift.tables import read_table
from planning.config import complete_config
from planning.studies import plan_studies
from reproduction.contra.sharing import check_sharing
from reproduction.report import grids
from reproduction.tables import Tables
from tests.workflow.runs import ROOT, TINY, Run, assert_same_tables

pytestmark = pytest.mark.slow

SMOKE = yaml.safe_load((ROOT / "workflow/presets/smoke.yaml").read_text())
METHODS = yaml.safe_load((ROOT / "config.yaml").read_text())["methods"]
COLUMNS = {
    "explanations": "dataset model factors method size metric value ci_low ci_high users subsets",
    "completion": "dataset method fraction metric value ci_low ci_high",
    "shift": "dataset method top_n users_changed",
    "protocol": "dataset model factors seed variant key choice",
    "claims": "paper claim verdict evidence",
}


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("smoke") / "run", SMOKE, flags=("--cores=2",))
    run.log.write_text(run.finish())
    return run


def table(run, name):
    return read_table(run.results / "tables" / f"{name}.csv")


@pytest.mark.parametrize("name", COLUMNS)
def test_the_public_tables_have_their_columns(smoke, name):
    assert set(COLUMNS[name].split()) <= set(table(smoke, name).columns)
    assert len(table(smoke, name))


def test_every_method_is_scored_on_every_model(smoke):
    rows = table(smoke, "explanations").query("metric in ['m_contra', 'counterfactual']")
    assert set(rows.model) == {"svd", "svd-biased", "mlp", "mlp-smooth"}
    assert set(rows.variant) == {"main", "as-printed", "main-wide", "as-printed-wide"}
    assert not rows.duplicated(["model", "variant", "method", "size", "metric"]).any()
    assert set(rows.method) == set(METHODS)
    assert len(rows) == 4 * 2 * len(METHODS) * 4 * 2
    assert rows.value.between(0, 100).all()


def test_nothing_removed_changes_nothing_and_a_new_seed_does(smoke):
    controls = table(smoke, "controls").set_index("control").value
    assert (controls["nothing_removed"] == 0).all()
    assert controls["new_seed"].mean() > 0


def test_each_figure_is_a_png_and_a_pdf_and_the_run_ends_in_a_report(smoke):
    pngs = list(smoke.results.glob("figures/*.png"))
    assert len(pngs) > 5
    assert all(png.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for png in pngs)
    assert "data:image/png" in (smoke.results / "report.html").read_text()


@pytest.mark.parametrize(
    "make",
    ["controls", "timings", "mlp", "smallest", "errors", "lists", "tensors", "sharing", "headline"],
)
def test_the_pages_tables_find_a_value_for_every_column(smoke, make):
    results = Tables.in_folder(smoke.results / "tables")
    if make == "headline":
        made = list(grids.headline_grids(results, results.studies()))
    elif make == "controls":
        made = [controls_grid(results)]
    elif make == "timings":
        made = [grids.timings_grid(results, results.studies())]
    else:
        made = [getattr(grids, f"{make}_grid")(results)]
    assert made
    for grid in made:
        columns = dict(zip(grid.columns, zip(*grid.rows, strict=True), strict=True))
        assert [name for name, cells in columns.items() if set(cells) == {"–"}] == []


def test_the_run_ends_with_its_answer_and_the_reports_path(smoke):
    said = smoke.log.read_text()
    assert "Contra+ ran on synthetic data, so its numbers and verdicts mean nothing." in said
    assert "nothing to compare.\nThe report: results/smoke/report.html" in said


def test_the_run_prints_its_progress_and_little_else(smoke):
    lines = smoke.log.read_text().splitlines()
    assert len(lines) < 50
    assert sum("steps done after" in line for line in lines) >= 10


def test_a_second_run_does_nothing_but_print_the_answer_again(smoke):
    assert smoke.would_run() == {}
    said = smoke.finish()
    assert "Nothing to be done" in said and (smoke.results / "verdicts.txt").read_text() in said


def test_explaining_needs_nothing_of_the_scored_users_retrainings(smoke, tmp_path):
    run = smoke.copied_to(tmp_path / "blind")
    study = run.results / "studies/planted/svd-32-seed0"
    _, expected = formats.EXPLANATIONS.load(study / "explanations.npz")
    shutil.rmtree(study)
    for shard in run.results.glob("models/*/*/*/*/users*.npz"):
        if not shard.name.startswith("users0-"):
            shard.unlink()
    tuning_shards = run.shards()
    run.finish((study / "explanations.npz").relative_to(run.folder))
    assert run.shards() == tuning_shards
    _, found = formats.EXPLANATIONS.load(study / "explanations.npz")
    for name in (name for name in expected if name.endswith(".picks")):
        np.testing.assert_array_equal(found[name], expected[name])


def test_shard_size_cores_and_engine_change_no_table(tmp_path):
    whole = Run(tmp_path / "whole", TINY)
    cut = Run(tmp_path / "cut", TINY | {"shard_size": TINY["subsets"]}, flags=("--cores=2",))
    surprise = Run(tmp_path / "surprise", TINY | {"svd": TINY["svd"] | {"engine": "surprise"}})
    scores = "results/tiny/studies/planted/svd-32-seed0/explanations.csv"
    for run in (whole, cut, surprise):
        run.finish(scores)
    assert len(cut.shards()) > len(whole.shards())
    assert_same_tables(cut, whole, "studies/*/*/*.csv")
    assert_same_tables(surprise, whole, "studies/*/*/*.csv")


def test_a_wide_study_is_the_same_for_every_shard_size_and_in_the_library(tmp_path, planted):
    wide = TINY | {"users": 5, "users_per_retraining": 2, "users_alone": 3, "subsets": 2}
    whole, cut = Run(tmp_path / "whole", wide), Run(tmp_path / "cut", wide | {"shard_size": 3})
    folder = "studies/planted/svd-32-seed0-wide"
    for run in (whole, cut):
        run.finish(*(f"results/tiny/{folder}/{name}.csv" for name in ("explanations", "sharing")))
    assert len(cut.shards()) > len(whole.shards())
    assert_same_tables(cut, whole, f"{folder}/*.csv")
    config = copy.deepcopy(wide)
    complete_config(config)
    (study,), _ = plan_studies(config)
    store = Store(tmp_path / "library", train_model("svd", planted, study.settings))
    steps = Steps(study.design, store, tmp_path / "library/study")
    tables = steps.run() | check_sharing(steps)
    for name in ("explanations", "controls", "sharing"):
        stored = read_table(whole.results / folder / f"{name}.csv")
        np.testing.assert_allclose(stored["value"], tables[name]["value"], atol=1e-5)


def test_a_wrong_key_stops_the_run_before_any_job(tmp_path):
    run = Run(tmp_path / "run", TINY | {"subset": 3})
    done = run.attempt()
    assert done.returncode != 0
    assert done.stdout.splitlines()[-1].startswith("config error: unknown key 'subset'")
    assert not run.results.exists()
