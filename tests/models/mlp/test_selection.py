import os

import numpy as np
import pytest

from contrashift import formats
from contrashift.data.ratings import Ratings, number_by_appearance
from contrashift.errors import ConvergenceError, InputError
from contrashift.models.mlp import FAMILY, selection
from contrashift.models.mlp.selection import Curve, best_curve, validate, validation_curve
from contrashift.models.mlp.settings import Settings, SmoothSettings
from contrashift.models.registry import train_model
from contrashift.tables import read_table
from planning import mlp as planning
from scripts import mlp_benchmark, mlp_choose, mlp_selection_table


def test_a_curve_stops_once_patience_runs_out(planted):
    curve = validation_curve(planted, Settings(12, epochs=60, batch_size=128), 0.1, patience=3)
    assert len(curve.rmse) == curve.best_epochs + 3 < 60
    assert curve.best_rmse < 0.95 * planted.values.std()


def test_each_number_of_epochs_of_the_smooth_recipe_is_a_training_of_its_own(planted, tmp_path):
    options = FAMILY.defaults | {"batch_size": 128, "max_epochs": 10, "patience": 10}
    validate("mlp-smooth", planted, options, 12, 0.01).save(tmp_path / "curve.json")
    curve = Curve.load(tmp_path / "curve.json")
    assert curve.epochs == [4, 6, 8, 10]
    held_out = selection._held_out(len(planted), 0.1, 0)
    model = train_model("mlp-smooth", selection._part(planted, ~held_out), curve.chosen_settings())
    scores = np.array([model.scores(user) for user in range(planted.n_users)])
    errors = (scores[planted.users, planted.items] - planted.values)[held_out]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(curve.best_rmse, abs=1e-6)


def test_the_smooth_search_stops_once_patience_runs_out(planted):
    curve = validation_curve(planted, SmoothSettings(12, epochs=60, batch_size=128), 0.1, 5)
    assert curve.epochs[-2] < curve.best_epochs + 5 <= curve.row()["epochs_tried"] < 60


def test_a_longer_smooth_training_must_gain_enough_to_be_chosen():
    rmse = [0.95, 0.921, 0.92, 0.93]
    row = Curve(SmoothSettings(epochs=60), rmse).row()
    assert (row["epochs"], row["validation_rmse"], row["epochs_tried"]) == (6, 0.921, 12)
    assert Curve(Settings(epochs=60), rmse).best_rmse == 0.92


@pytest.mark.parametrize(("count", "epochs"), [(10**5, 12), (10**6, 6), (10**7, 4)])
def test_many_ratings_get_fewer_smooth_epochs_unless_they_are_given(count, epochs):
    assert SmoothSettings.completed({}, count).epochs == epochs
    assert SmoothSettings.completed({"epochs": 20}, count).epochs == 20
    assert Settings.completed({}, count).epochs == 6


def test_a_curve_of_the_release_opens(tmp_path):
    (tmp_path / "curve.json").write_text(
        '{"format": "validation curve", "format_version": 1, "rmse": [1.0, 0.9, 0.95], "settings":'
        '{"factors": 32, "seed": 0, "learning_rate": 0.01, "epochs": 60, "batch_size": 1024,'
        '"device": "cpu"}}'
    )
    curve = Curve.load(tmp_path / "curve.json")
    assert (curve.settings.model, curve.best_epochs, curve.row()["epochs_tried"]) == ("mlp", 2, 3)


def test_validation_ratings_are_not_trained_on(planted):
    """Noise can be learnt by heart, but not predicted."""
    values = np.random.default_rng(0).integers(1, 6, len(planted))
    noise = Ratings(planted.users, planted.items, values, planted.user_ids, planted.item_ids)
    curve = validation_curve(noise, Settings(12, epochs=30, batch_size=128), 0.2, patience=30)
    assert curve.best_rmse > 0.95 * values.std()
    assert curve.rmse[-1] > 1.05 * values.std()


def test_a_cell_that_diverges_is_never_chosen(planted):
    wild = validation_curve(planted, Settings(12, learning_rate=1e30), 0.1, patience=3)
    tame = Curve(Settings(), [1.5])
    assert best_curve([wild, tame]) is tame
    with pytest.raises(ConvergenceError, match="every cell"):
        best_curve([wild])


def test_choice_and_table_agree_on_the_best_eligible_cell(planted, tmp_path):
    grid = {4: [1.0, 0.95], 8: [1.0, 0.9, 0.93], 16: [0.8]}
    paths = [tmp_path / f"{factors}_0.01.json" for factors in grid]
    for path, (factors, rmse) in zip(paths, grid.items(), strict=True):
        Curve(Settings(factors, seed=5, epochs=60), rmse).save(path)
    mlp_choose.main(paths[:2], "cpu", tmp_path / "choice.json")
    mlp_selection_table.main(paths, ["planted"], ["4_0.01", "8_0.01"], tmp_path / "table.csv")
    settings = formats.CHOICE.load_json(tmp_path / "choice.json")["settings"]
    table = read_table(tmp_path / "table.csv")
    assert (settings["factors"], settings["epochs"]) == (8, 2)
    assert train_model("mlp", planted, settings | {"seed": 1}).settings == settings | {"seed": 1}
    assert table[["eligible", "chosen"]].sum(axis=1).tolist() == [1, 2, 0]
    assert table["validation_rmse"].tolist() == [0.95, 0.9, 0.8]


def test_ml_100k_reaches_a_validation_rmse_near_093(real_data):
    users, items, values, _ = np.loadtxt(real_data("ml-100k") / "u.data", dtype=int).T
    (users, user_ids), (items, item_ids) = map(number_by_appearance, (users, items))
    ratings = Ratings(users, items, values, user_ids, item_ids)
    assert 0.9 < validation_curve(ratings, Settings(epochs=20), 0.1, 3).best_rmse < 0.94


def test_only_cells_of_the_grid_can_be_eligible():
    grid = {"factors": [32, 64], "learning_rates": [0.01, 0.00001]}
    config = {"mlp": grid | {"choose_among": {"factors": [64], "learning_rates": []}}}
    assert planning.eligible_cells(config) == ["64_0.01", "64_1e-05"]
    config["mlp"]["choose_among"]["factors"] = [48]
    with pytest.raises(InputError, match="48 is not in"):
        planning.eligible_cells(config)


@pytest.mark.parametrize(
    ("gpu", "cuda", "visible", "expected"),
    [
        (True, "'12.8'", "0", "cuda"),
        (True, "None", "0", "cpu"),
        (True, "'12.8'", "", "cpu"),
        (False, "'12.8'", "0", "cpu"),
    ],
)
def test_auto_is_settled_where_the_run_starts(tmp_path, monkeypatch, gpu, cuda, visible, expected):
    (tmp_path / "version.py").write_text(f"debug = False\ncuda: Optional[str] = {cuda}\n")
    spec = type("Spec", (), {"origin": str(tmp_path / "__init__.py")})
    monkeypatch.setattr(planning, "find_spec", lambda _: spec)
    monkeypatch.setattr(planning, "_DEVICE_FILES", tmp_path)
    monkeypatch.setattr(os, "environ", {"CUDA_VISIBLE_DEVICES": visible})
    (tmp_path / ("nvidia0" if gpu else "null")).touch()
    assert planning.resolve_device({"device": "auto"}) == expected
    monkeypatch.setattr(planning, "_gpu_is_visible", lambda: expected == "cpu")
    monkeypatch.setattr(planning, "_torch_has_cuda", lambda: expected == "cpu")
    assert planning.resolve_device({"device": "auto"}) == expected
    assert planning.resolve_device({"device": "cuda"}) == "cuda"


def test_the_benchmark_writes_its_ratio(planted, tmp_path):
    planted.save(tmp_path / "planted.npz")
    mlp_benchmark.main([tmp_path / "planted.npz"], [8], 1, 256, tmp_path / "mlp.csv")
    (row,) = read_table(tmp_path / "mlp.csv").to_dict("records")
    assert list(row) == ["task", "dataset", "setting", "peer", "seconds", "peer_seconds", "ratio"]
    assert row["ratio"] == pytest.approx(row["peer_seconds"] / row["seconds"])
