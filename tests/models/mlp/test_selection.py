import numpy as np
import pytest

from contrashift.data.ratings import Ratings, number_by_appearance
from contrashift.errors import ConvergenceError
from contrashift.models.mlp import FAMILY, MlpSettings, SmoothSettings
from contrashift.models.registry import train_model
from reproduction.selection import mlp as selection
from reproduction.selection.mlp import Curve, best_curve, validate, validation_curve


def test_a_curve_stops_once_patience_runs_out(planted):
    curve = validation_curve(planted, MlpSettings(12, epochs=60, batch_size=128), 0.1, patience=3)
    assert len(curve.rmse) == curve.best_epochs + 3 < 60
    assert curve.best_rmse < 0.95 * planted.values.std()


def test_each_number_of_epochs_of_the_smooth_recipe_is_a_training_of_its_own(planted, tmp_path):
    options = FAMILY.defaults | {"batch_size": 128, "max_epochs": 10, "patience": 10}
    validate("mlp-smooth", planted, options, 12, 0.01).save(tmp_path / "curve.json")
    curve = Curve.load(tmp_path / "curve.json")
    assert curve.epochs == [4, 6, 8, 10]
    held_out = selection._held_out(len(planted), 0.1, 0)
    model = train_model("mlp-smooth", planted.select(~held_out), curve.chosen_settings())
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
    assert Curve(MlpSettings(epochs=60), rmse).best_rmse == 0.92


@pytest.mark.parametrize(("count", "epochs"), [(10**5, 12), (10**6, 6), (10**7, 4)])
def test_many_ratings_get_fewer_smooth_epochs_unless_they_are_given(count, epochs):
    assert SmoothSettings.completed({}, count).epochs == epochs
    assert SmoothSettings.completed({"epochs": 20}, count).epochs == 20
    assert MlpSettings.completed({}, count).epochs == 6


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
    curve = validation_curve(noise, MlpSettings(12, epochs=30, batch_size=128), 0.2, patience=30)
    assert curve.best_rmse > 0.95 * values.std()
    assert curve.rmse[-1] > 1.05 * values.std()


def test_a_cell_that_diverges_is_never_chosen(planted):
    wild = validation_curve(planted, MlpSettings(12, learning_rate=1e30), 0.1, patience=3)
    tame = Curve(MlpSettings(), [1.5])
    assert best_curve([wild, tame]) is tame
    with pytest.raises(ConvergenceError, match="every cell"):
        best_curve([wild])


def test_ml_100k_reaches_a_validation_rmse_near_093(real_data):
    users, items, values, _ = np.loadtxt(real_data("ml-100k") / "u.data", dtype=int).T
    (users, user_ids), (items, item_ids) = map(number_by_appearance, (users, items))
    ratings = Ratings(users, items, values, user_ids, item_ids)
    assert 0.9 < validation_curve(ratings, MlpSettings(epochs=20), 0.1, 3).best_rmse < 0.94
