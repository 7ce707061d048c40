import os

import pandas as pd
import pytest

from contrashift.errors import InputError
from contrashift.tables import write_table
from reproduction.publishing.merge import publish, published_runs
from reproduction.publishing.settings import finished_settings
from reproduction.report.grids import mlp_grid
from reproduction.report.rebuild import rebuild
from reproduction.tables import Tables
from tests.workflow.runs import ROOT

GRID = "models/ml-100k/{}-grid/mlp_selection.csv"


@pytest.fixture
def published(tmp_path):
    return tmp_path / "published"


@pytest.fixture
def add(published, record):
    def publish_run(run, date="2026-01-01", **options):
        return publish(list(finished_settings(run)), record | {"date": date}, published, **options)

    return publish_run


def scores(folder):
    table = Tables.in_folder(folder / "tables")["explanations"]
    return table.groupby(["dataset", "model"])["value"].mean().to_dict()


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_setting_is_replaced_whole_and_others_stay(add, published, run_folder, study_tables):
    old = study_tables(score=1)
    add(run_folder("a", old | {"ceiling": old["controls"]}, study_tables(dataset="ml-1m", score=2)))
    add(run_folder("b", study_tables(score=3)), date="2026-02-02")
    assert scores(published) == {("ml-100k", "svd"): 3, ("ml-1m", "svd"): 2}
    assert not (published / "tables" / "ceiling.csv").exists()
    assert [(record["date"], settings) for record, settings in published_runs(published)] == [
        ("2026-01-01", ["ML-1M, SVD, 32 factors"]),
        ("2026-02-02", ["ML-100k, SVD, 32 factors"]),
    ]


def test_publishing_the_same_again_changes_nothing(add, published, run_folder, study_tables):
    run = run_folder("a", study_tables(), study_tables(model="mlp", score=0.123456789))
    add(run)
    before = files(published)
    assert add(run, date="2027-01-01") == [] and files(published) == before


def test_studies_stand_in_one_order_however_they_came(add, published, run_folder, study_tables):
    for model in ("svd-biased", "mlp", "svd"):
        add(run_folder(model, study_tables(model=model)))
    studies = Tables.in_folder(published / "tables").studies()
    assert [study["model"] for study in studies] == ["svd", "svd-biased", "mlp"]


def test_a_smaller_study_replaces_a_larger_only_on_request(add, run_folder, study_tables):
    add(run_folder("a", study_tables()))
    small = run_folder("b", study_tables(users=10))
    assert add(small) == []
    assert add(small, force=True) == ["ML-100k, SVD, 32 factors"]


@pytest.mark.parametrize("variant", ["as-printed", "seed-1"])
def test_another_protocol_replaces_nothing(add, run_folder, study_tables, variant, caplog):
    add(run_folder("a", study_tables(variant=variant)))
    assert add(run_folder("b", study_tables(variant=variant, score=3, stars="3"))) == []
    assert "other protocol.liked_stars" in caplog.text
    assert add(run_folder("c", study_tables(variant=variant, score=3, stars="4.0")))


def test_a_study_may_gain_methods_but_not_lose_them(add, run_folder, study_tables, caplog):
    fewer = study_tables()
    fewer["explanations"] = fewer["explanations"].query("method != 'influence'")
    assert add(run_folder("a", fewer)) and add(run_folder("b", study_tables()))
    assert add(run_folder("c", fewer)) == [] and "also scores influence" in caplog.text


def test_a_smaller_run_leaves_completion_and_the_mlps_choice(add, run_folder, study_tables):
    def run(name, rows, users):
        folder = run_folder(name, study_tables(model="mlp", users=users))
        values = pd.DataFrame({"dataset": "ml-100k", "model": "mlp", "value": range(rows)})
        write_table(values, folder / "tables/completion.csv")
        write_table(values.assign(eligible=values["value"] == 0), folder / GRID.format("mlp"))
        return folder

    add(run("a", 2, users=50))
    assert add(run("b", 1, users=10)) == []
    assert len(add(run("c", 3, users=100))) == 3


def test_an_mlp_of_another_size_is_the_same_setting(add, published, run_folder, study_tables):
    add(run_folder("a", study_tables(model="mlp", score=1)))
    add(run_folder("b", study_tables(model="mlp", factors=128, score=3)))
    assert scores(published) == {("ml-100k", "mlp"): 3}
    assert len(list((published / "runs").iterdir())) == 1


def test_each_kind_of_result_goes_to_its_own_tables(add, published, run_folder, study_tables):
    unfinished = {"tuning": study_tables(dataset="ml-1m")["controls"]}
    run = run_folder("a", study_tables(), study_tables(variant="seed-1", score=50), unfinished)
    write_table(pd.DataFrame([{"dataset": "ml-100k", "value": 1}]), run / "tables" / "shift.csv")
    assert len(add(run)) == 3
    tables = Tables.in_folder(published / "tables")
    assert scores(published) == {("ml-100k", "svd"): 20} and "tuning" not in tables.names()
    assert set(tables["sensitivity_summary"]["value"]) == {50} and len(tables["shift"]) == 1


@pytest.mark.slow
def test_rebuilding_gives_the_same_bytes(add, published, run_folder, study_tables):
    add(run_folder("a", study_tables()))
    rebuild(published)
    first = files(published)
    for path in [*published.glob("figures/*"), published / "report.html"]:
        path.unlink()
    rebuild(published)
    assert files(published) == first
    assert published / "figures" / "figure_3.pdf" in first


def test_a_variant_named_like_a_number_stays_text(add, published, run_folder, study_tables):
    assert add(run_folder("a", study_tables(variant="007"))) == ["ML-100k, variant 007"]
    assert set(Tables.in_folder(published / "tables")["sensitivity_summary"]["variant"]) == {"007"}


def test_the_published_results_stay_under_15_mb():
    assert sum(map(len, files(ROOT / "results/published").values())) < 15e6


def test_settings_of_another_version_are_marked_or_dropped_by_branch(
    published, record, run_folder, study_tables
):
    def add(run, fields, **options):
        publish(list(finished_settings(run)), record | fields, published, **options)
        return Tables.in_folder(published / "tables")["runs"]["results_version"].tolist()

    first = run_folder("a", study_tables(seed=1), study_tables(variant="base"))
    write_table(pd.DataFrame([{"dataset": "ml-100k", "value": 1}]), first / "tables" / "shift.csv")
    raised = {"results_version": {"study": 2, "completion": 1, "benchmarks": 1}}
    assert add(first, {"code": "old"}) == [1, 1, 1]
    assert add(run_folder("b", study_tables()), {"code": "new"}, drop_other_code=True) == [1] * 4
    assert add(run_folder("c", study_tables(dataset="ml-1m", score=2)), raised) == [1, 1, 1, 1, 2]
    small = run_folder("d", study_tables(users=10, score=3))
    assert add(small, raised, drop_other_code=True) == [2, 1, 2]
    assert scores(published) == {("ml-100k", "svd"): 3, ("ml-1m", "svd"): 2}
    assert not (published / "tables/sensitivity_summary.csv").exists()
    assert (published / "tables/shift.csv").exists()


@pytest.mark.parametrize(("first", "sizes"), [("as-printed", 5), ("main", 1)])
def test_tests_at_single_sizes_are_published_where_claims_need_them(
    add, published, run_folder, study_tables, stacked, first, sizes
):
    add(run_folder("a", stacked(study_tables(variant=first), study_tables(variant="main-top5"))))
    rows = Tables.in_folder(published / "tables")["comparisons"]
    assert rows.groupby("variant")["size"].nunique().to_dict() == {first: sizes, "main-top5": 1}


def test_fewer_replicates_do_not_replace_more(add, run_folder, study_tables):
    tables = study_tables()
    values = pd.concat(tables["summary"].assign(replicate=n, source="summary") for n in (1, 2))
    assert add(run_folder("a", tables | {"replicates": values}))
    assert add(run_folder("b", study_tables(score=3))) == []


def test_stale_analyses_and_an_unchecked_wide_study_are_left_out(
    add, published, run_folder, study_tables
):
    alone, wide = study_tables(), study_tables(variant="as-printed-wide")
    wide["studies"]["users_per_retraining"] = 10
    run = run_folder("a", alone | {"ceiling": alone["controls"]}, wide)
    os.utime(run / "studies/d/0/ceiling.csv", (0, 0))
    (run / "studies/d/0/explanations.npz").touch()
    assert add(run) == ["ML-100k, SVD, 32 factors"]
    assert not (published / "tables/ceiling.csv").exists()


def test_rebuilding_nothing_is_an_error(published):
    with pytest.raises(InputError, match="no published results"):
        rebuild(published)


def test_two_choices_of_one_mlp_stand_side_by_side(add, published, run_folder, study_tables):
    names = {"dataset": "ml-100k", "model": "mlp-smooth", "learning_rate": 0.01}
    grid = pd.DataFrame(names | {"factors": [32, 128], "validation_rmse": [0.92, 0.91]})
    for variant, factors in (("as-printed-wide", 32), ("as-printed", 128)):
        study = study_tables(model="mlp-smooth", variant=variant, factors=factors)
        run, sizes = run_folder(variant, study), grid["factors"]
        cells = grid.assign(eligible=sizes <= factors, chosen=sizes == factors)
        write_table(cells, run / GRID.format("mlp-smooth"))
        assert len(add(run)) == 2
    tables = Tables.in_folder(published / "tables")
    assert [study["factors"] for study in tables.studies()] == [32, 128]
    assert [row[1:3] for row in mlp_grid(tables).rows] == [
        ["1 of 2", "0.9200 (32 factors, rate 0.01)"],
        ["2 of 2", "0.9100 (128 factors, rate 0.01)"],
    ]


def test_an_emptied_table_goes_however_it_was_stored(add, published, run_folder, study_tables):
    run = run_folder("a", study_tables())
    write_table(study_tables()["controls"], published / "tables/mlp_sensitivity.csv")
    add(run)
    assert not list(published.glob("tables/mlp_sensitivity*"))
