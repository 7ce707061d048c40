import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import contrashift
from contrashift.errors import InputError
from contrashift.explain.registry import built_in_methods
from contrashift.models.base import Retraining
from contrashift.models.registry import (
    family_of,
    load_model,
    nudge_grid,
    own_model_settings,
    predicts_ratings,
    probe_model,
    save_model,
    train_model,
)

BY_FACTORS = {"similarity", "contra"}
BY_LOSS = {"influence", "fia", "accent", "margin", "lime", "shap", "lxr"}

MEANS = """
import numpy as np
from types import SimpleNamespace

def fit(ratings, kept, seed):
    ratings.values[:] -= 3
    sums = np.bincount(ratings.items[kept], ratings.values[kept], ratings.n_items)
    return SimpleNamespace(scores=lambda user: sums + user + 1000 * seed)
"""


@pytest.fixture(scope="module")
def clicks(planted):
    return replace(planted, values=np.ones(len(planted)), kind="clicks")


@pytest.fixture
def means(tmp_path):
    (tmp_path / "means.py").write_text(MEANS)
    return tmp_path / "means.py"


@pytest.mark.parametrize("threads", [1, 2])
def test_retraining_gives_the_function_the_mask_and_the_seed(planted, means, threads):
    model = train_model(f"{means}:fit", planted, {"seed": 1})
    removed = planted.history(3)[:4]
    rows = model.retrain(
        [Retraining(3, removed, sharing=[5]), Retraining(3, removed[:0], 2)], threads
    )
    without = model.scores(3)
    without[planted.items[removed]] -= planted.values[removed] - 3
    assert model.name == "means"
    assert rows.tolist() == [
        each.tolist() for each in (without, without + 2, model.scores(3) + 1000)
    ]


def test_an_edit_changes_the_settings_and_a_touch_does_not(means):
    before = own_model_settings(f"{means}:fit")
    os.utime(means, (0, 0))
    assert own_model_settings(f"{means}:fit") == before
    means.write_text("raise SystemExit('planning must not run this')")
    assert own_model_settings(f"{means}:fit") != before
    assert family_of("any", before).name == "own"


def test_a_stored_model_is_fitted_again_unless_its_file_was_edited(planted, means, tmp_path):
    model = train_model("mine", planted, own_model_settings(f"{means}:fit"))
    save_model(model, tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz", planted)
    assert (loaded.name, loaded.fingerprint) == ("mine", model.fingerprint)
    assert loaded.scores(7).tolist() == model.scores(7).tolist()
    means.write_text(MEANS.replace("-= 3", "-= 2"))
    with pytest.raises(InputError, match="was edited after this model was trained"):
        load_model(tmp_path / "model.npz", planted).scores(7)


def _returning(scores):
    def fit(ratings, kept, seed):
        return SimpleNamespace(scores=lambda user: scores(ratings, kept))

    return fit


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (_returning(lambda r, kept: np.random.default_rng().random(r.n_items)), "does not repeat"),
        (_returning(lambda r, kept: np.ones(r.n_items)), "for which `kept` is true"),
        (_returning(lambda r, kept: np.ones(7)), r"must have the shape \(120,\), not \(7,\)"),
        (_returning(lambda r, kept: np.full(r.n_items, np.nan)), "NaN or infinity"),
        (_returning(lambda r, kept: "high"), "must be numbers"),
        (lambda ratings, kept, seed: None, r"with a method scores\(user\)"),
        (lambda r, kept, seed: (np.ones((7, 2)), np.ones((120, 2))), r"user_factors .* \(150, 2\)"),
        ("gone.py:fit", "does not exist: gone.py"),
        ("mine.py", "as in mine.py:function"),
    ],
)
def test_a_faulty_model_is_told_what_is_wrong(planted, fit, message):
    with pytest.raises(InputError, match=message):
        train_model(fit, planted, {})


def explaining(model):
    """The methods that say they can explain it, after a check that they can."""
    probe, able = probe_model(model), set()
    for method in built_in_methods().values():
        if not method.why_not(model, probe):
            grid = nudge_grid(model) if "nudge" in method.needs else {}
            options = {name: option.default[0] for name, option in grid.items()}
            assert np.ptp(method.rank(model, probe, 3, **options).weights) > 0
            able.add(method.name)
    return able & (BY_FACTORS | BY_LOSS | {"replay", "tracin"})


@pytest.mark.parametrize(
    ("example", "library", "methods"),
    [
        ("svdpp.py:fit", "surprise", {"similarity"}),
        ("neighbours.py:ItemNeighbours", "numpy", {"lime", "shap", "margin", "lxr", "accent"}),
        pytest.param("gmf.py:fit", "torch", BY_FACTORS | BY_LOSS, marks=pytest.mark.slow),
    ],
)
def test_the_documented_models_learn_and_get_the_methods_that_they_can(
    planted, examples, example, library, methods
):
    pytest.importorskip(library)
    model = train_model(f"{examples}/{example}", planted, {})
    scores = np.array([model.scores(user) for user in range(planted.n_users)])
    assert (
        np.std(scores[planted.users, planted.items] - planted.values) < 0.9 * planted.values.std()
    )
    assert explaining(model) == methods


@pytest.mark.parametrize(
    ("example", "library", "methods"),
    [("als.py:fit", "implicit", BY_FACTORS), ("lightgcn.py:fit", "torch", BY_FACTORS | BY_LOSS)],
)
def test_the_documented_models_of_clicks_learn_and_barely_heed_a_placebo(
    clicks, examples, example, library, methods
):
    pytest.importorskip(library)
    model = train_model(f"{examples}/{example}", clicks, {})
    scores = np.array([model.scores(user) for user in range(clicks.n_users)])
    assert scores[clicks.users, clicks.items].mean() > scores.mean() + scores.std() / 2
    assert explaining(model) == methods
    own, other = model.retrain([Retraining(3, clicks.history(user)[:3]) for user in (3, 4)])
    assert np.std(other - scores[3]) < np.std(own - scores[3]) / 3


def twin_of(model, returning):
    p, q = model.parameters["p"].astype(float), model.parameters["q"].astype(float)
    return train_model(lambda ratings, kept, seed: returning(p * kept.mean(), q), model.ratings, {})


@pytest.mark.parametrize("name", ["contra", "similarity", "margin", "shap"])
def test_arrays_of_factors_are_explained_as_our_own_svd_is(planted, name):
    ours = train_model("svd", planted, {"learning_rate": 0.03, "regularisation": 0})
    found, expected = (
        built_in_methods()[name].rank(model, probe_model(model), 3).weights
        for model in (twin_of(ours, lambda p, q: (p, q)), ours)
    )
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_scores_may_add_biases_to_the_factors_and_nothing_else(clicks):
    def scoring(change):
        def returning(p, q):
            return SimpleNamespace(
                user_factors=p, item_factors=q, scores=lambda user: change(q @ p[user], user)
            )

        return twin_of(train_model("bpr", clicks, {}), returning)

    biased = scoring(lambda dots, user: dots + user + np.arange(len(dots)) / 50)
    scores = biased.scores(3)
    item = scores.argmax()
    (nudged,) = probe_model(biased).nudge(np.array([3]), np.array([item]), gamma=0.9, target=1)
    assert biased.scores(3, nudged)[item] == pytest.approx(scores.mean())
    squashed = scoring(lambda dots, user: np.tanh(dots))
    reason = built_in_methods()["contra"].why_not(squashed, probe_model(squashed))
    assert "not its factors' dot products" in reason


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"loss": "hinge"}, "must be one of squared, bpr, not 'hinge'"),
        ({"loss": "squared"}, "also learns from the items not chosen"),
        ({"loss": "bpr", "penalty": -1}, "must be a number of at least 0"),
        ({"masked_scores": lambda user, kept, items: [1.0]}, "masked_scores .* the shape"),
    ],
)
def test_a_faulty_declaration_is_found_before_any_method_runs(clicks, attributes, message):
    def returning(p, q):
        return SimpleNamespace(user_factors=p, item_factors=q, **attributes)

    model = twin_of(train_model("bpr", clicks, {}), returning)
    with pytest.raises(InputError, match=message):
        built_in_methods()["lime"].why_not(model, probe_model(model))


@pytest.mark.parametrize("unit", [0.25, 20])
def test_fit_gets_the_ratings_as_they_are(planted, means, tmp_path, unit):
    ratings = replace(planted, values=(planted.values - 1) * unit, declared_scale=(0, 100))
    save_model(train_model(f"{means}:fit", ratings, {}), tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz", ratings)
    np.testing.assert_allclose(model.scores(0), np.bincount(ratings.items, ratings.values - 3))
    assert model.ratings.scale == (0, 100)


def test_a_model_that_declares_bprs_loss_predicts_no_ratings(planted):
    svd = train_model("svd", planted, {})
    for loss, expected in (("squared", True), ("bpr", False)):
        model = twin_of(
            svd, lambda p, q, loss=loss: SimpleNamespace(user_factors=p, item_factors=q, loss=loss)
        )
        assert predicts_ratings(model) is expected


def test_factors_of_another_shape_beside_scores_only_cost_their_methods(clicks):
    def returning(p, q):
        return SimpleNamespace(user_factors=p.T, item_factors=q.T, scores=lambda user: q @ p[user])

    model = twin_of(train_model("bpr", clicks, {}), returning)
    assert explaining(model) == set()
    for name in BY_FACTORS:
        reason = built_in_methods()[name].why_not(model, probe_model(model))
        assert "must have the shape (120, any), not (32, 120)" in reason


@pytest.mark.slow
def test_a_library_that_fit_itself_imports_runs_on_one_thread_too():
    pytest.importorskip("torch")
    if os.cpu_count() < 2:
        pytest.skip("needs two cores")
    program = """
from contrashift.data.planted import planted_ratings
from contrashift.models.registry import train_model

def fit(ratings, kept, seed):
    import torch

    return torch.full((150, 1), torch.get_num_threads()), torch.full((120, 1), kept.mean())

print(train_model(fit, planted_ratings(), {}).scores(0)[0])
"""
    environment = os.environ | {"OMP_NUM_THREADS": "2", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "1.0\n", done.stderr


def test_a_benchmark_tunes_contra_on_the_grid_that_suits_arrays(clicks, examples):
    pytest.importorskip("implicit")
    small = {"users": 4, "tuning_users": 2, "subsets": 4, "sizes": [1], "threads": 1}
    result = contrashift.benchmark(clicks, f"{examples}/als.py:fit", ["contra", "fia"], **small)
    tuning = result.tables["tuning"]
    assert "gamma" in tuning and "steps" not in tuning
    assert "fia needs a declared loss" in result.tables["skipped"]["reason"].item()


def test_evaluate_compares_the_lists_of_own_models(planted, tmp_path):
    source = (
        "import numpy as np, types\n"
        "def fit(ratings, kept, seed):\n"
        "    likes = np.bincount(ratings.items, kept & (ratings.values >= 4), ratings.n_items)\n"
        "    return types.SimpleNamespace(scores=lambda user: likes)\n"
    )
    (tmp_path / "likes.py").write_text(source)
    exec(source, defined := {})
    methods = [f"{tmp_path}/likes.py:fit", defined["fit"]]
    table = contrashift.evaluate(planted, lists=True, methods=methods, repeats=2, epochs=3)
    assert table["method"].tolist() == ["popularity", methods[0], "fit"]
    # This model is popularity over again.
    assert table["ndcg"].nunique() == 1 and table["ndcg"][0] > 0
    with pytest.raises(InputError, match="compare lists with --lists"):
        contrashift.evaluate(planted, methods=methods)
