"""The store reuses what matches, computes the rest, and never hands out anything else."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from contrashift import formats
from contrashift.errors import InputError
from contrashift.evaluation import store as store_module
from contrashift.evaluation.design import Design
from contrashift.evaluation.outcomes import retrain
from contrashift.evaluation.removals import Sampler
from contrashift.evaluation.steps import Steps
from contrashift.evaluation.store import Store
from contrashift.evaluation.stored_models import MODEL_FILE, stored_model
from contrashift.models.registry import families, train_model
from contrashift.storage import Format

SETTINGS = {"learning_rate": 0.03, "epochs": 5}
ALONE = Design("planted", ["random"], users=4, tuning_users=2, subsets=3, sizes=[1], placebos=1)
SHARED = replace(ALONE, users=7, users_per_retraining=3)


@pytest.fixture(scope="module")
def model(planted):
    return train_model("svd", planted, SETTINGS)


@pytest.fixture
def computed(monkeypatch):
    """Every group that a store has retrained."""
    groups = []

    def counting(model, asked, threads):
        groups.extend(asked)
        return retrain(model, asked, threads)

    monkeypatch.setattr(store_module, "retrain", counting)
    return groups


@pytest.fixture
def new_version(monkeypatch):
    return lambda: monkeypatch.setitem(families(), "svd", replace(families()["svd"], version=99))


def scored(folder, model, design, compute=True, **options):
    steps = Steps(design, Store(folder, model, **options), folder / "study")
    outcomes = steps.outcomes("scored", compute)
    return {
        (o.removal.user, n): o.best_scores.tolist() for own in outcomes for n, o in enumerate(own)
    }


def fresh(model, design):
    """The same, with no store."""
    block, users = design.block("scored"), design.draw_users(model.ratings)
    sampler = Sampler(model.ratings, design.dataset, design.removed_fraction, design.fresh_seeds)
    outcomes = retrain(model, sampler.groups(block.series, block.whole, users))
    return {(o.removal.user, o.removal.number): o.best_scores.tolist() for o in outcomes}


@pytest.mark.parametrize("design", [ALONE, SHARED], ids=["alone", "shared"])
@pytest.mark.parametrize(
    "change",
    [{"removed_fraction": 0.3}, {"min_ratings": 35}, {"dataset": "other"}, {"fresh_seeds": True}],
    ids=lambda change: next(iter(change)),
)
def test_other_removals_are_refused_or_computed(model, tmp_path, design, change):
    before, changed = scored(tmp_path, model, design), replace(design, **change)
    with pytest.raises(InputError, match="retrainings are missing"):
        scored(tmp_path, model, changed, compute=False)
    assert scored(tmp_path, model, changed) == fresh(model, changed) != before
    assert scored(tmp_path, model, design) == before


@pytest.mark.parametrize(("design", "added"), [(ALONE, 4), (SHARED, 3)], ids=["alone", "shared"])
@pytest.mark.parametrize("save_every", [None, 1e-9, 1e9])
def test_only_what_is_added_is_computed(model, tmp_path, computed, design, added, save_every):
    scored(tmp_path, model, design, save_every=save_every)
    computed.clear()
    larger = replace(design, subsets=4)
    assert scored(tmp_path, model, larger, save_every=save_every) == fresh(model, larger)
    assert scored(tmp_path, model, larger) == fresh(model, larger)
    assert len(computed) == added


def test_a_shard_of_another_model_among_the_rest_is_computed_again(model, tmp_path, computed):
    other = train_model("svd", model.ratings, SETTINGS | {"learning_rate": 0.02})
    for name, each in (("ours", model), ("theirs", other)):
        scored(tmp_path / name, each, ALONE, save_every=1e-9)
    shard = "outcomes/subsets/users3-3_numbers1-1.npz"
    shutil.copy(tmp_path / "theirs" / shard, tmp_path / "ours" / shard)
    computed.clear()

    with pytest.raises(InputError, match="1 retrainings are missing"):
        scored(tmp_path / "ours", model, ALONE, compute=False)
    assert scored(tmp_path / "ours", model, ALONE) == fresh(model, ALONE)
    assert len(computed) == 1


def test_a_shard_under_the_wrong_name_or_cut_short_is_not_used(model, tmp_path, caplog):
    scored(tmp_path, model, ALONE, save_every=1e-9)
    first, second, third, *_ = sorted(tmp_path.glob("outcomes/subsets/*.npz"))
    shutil.copy(first, second)
    shutil.copy(first, first.with_name("a copy.npz"))
    third.write_bytes(third.read_bytes()[:900])
    assert scored(tmp_path, model, ALONE) == fresh(model, ALONE)
    assert f"{third.name} is damaged" in caplog.text


def test_a_later_releases_shard_is_left_alone(model, tmp_path):
    scored(tmp_path, model, ALONE)
    (path,) = tmp_path.glob("outcomes/subsets/*.npz")
    Format("outcomes", formats.OUTCOMES.version + 1).save(path, *formats.OUTCOMES.load(path))
    with pytest.raises(InputError, match=r"upgrade contrashift$"):
        scored(tmp_path, model, ALONE)


def test_a_new_version_of_the_family_reuses_nothing(planted, tmp_path, computed, new_version):
    scored(tmp_path, stored_model(tmp_path, "svd", planted, SETTINGS), ALONE)
    new_version()
    scored(tmp_path, stored_model(tmp_path, "svd", planted, SETTINGS), ALONE)
    assert len(computed) == 2 * 12
    assert formats.MODEL.load(tmp_path / MODEL_FILE)[0]["version"] == 99


def test_a_model_is_kept_only_for_its_own_data_and_settings(planted, tmp_path):
    def from_another_cpu():
        stored_model(tmp_path, "svd", planted, SETTINGS)
        header, arrays = formats.MODEL.load(tmp_path / MODEL_FILE)
        formats.MODEL.save(tmp_path / MODEL_FILE, header, arrays | {"q": arrays["q"] * 1.000001})

    reversed_ = replace(planted, values=planted.values[::-1])
    for ratings, settings, is_kept in (
        (planted, SETTINGS | {"factors": 32}, True),
        (planted, {"learning_rate": 0.03}, False),
        (reversed_, SETTINGS, False),
    ):
        from_another_cpu()
        found, trained = (
            f("svd", ratings, settings)
            for f in (lambda *a: stored_model(tmp_path, *a), train_model)
        )
        assert (found.fingerprint != trained.fingerprint) == is_kept


def test_a_machine_that_rounds_differently_is_refused_before_any_retraining(
    model, tmp_path, computed
):
    elsewhere = replace(
        model, parameters=model.parameters | {"q": model.parameters["q"] * 1.000001}
    )
    with pytest.raises(InputError, match="rounds differently"):
        scored(tmp_path, elsewhere, ALONE)
    assert not computed


@pytest.mark.parametrize("design", [ALONE, SHARED], ids=["alone", "shared"])
def test_an_added_method_costs_only_its_own_retrainings(model, tmp_path, computed, design):
    Steps(design, Store(tmp_path, model), tmp_path / "study").run()
    computed.clear()
    more = replace(design, methods=["random", "similarity"])
    Steps(more, Store(tmp_path, model), tmp_path / "study").run()
    assert 0 < len(computed) <= len(design.block("scored").whole.indices)


def test_options_and_explanations_made_for_other_settings_are_not_scored(model, run_study):
    done = run_study(model, ALONE).steps
    other = Steps(replace(ALONE, liked_stars=3), done.store, done.folder)
    for step in (other.explain, other.score):
        with pytest.raises(InputError, match="was made for another model, other settings"):
            step()


def test_options_and_explanations_of_older_definitions_are_not_scored(
    model, run_study, monkeypatch
):
    with monkeypatch.context() as older:
        older.setattr("contrashift.evaluation.steps._DEFINITIONS", 1)
        done = run_study(model, ALONE).steps
    today = Steps(ALONE, done.store, done.folder)
    for step in (today.explain, today.score):
        with pytest.raises(InputError, match="or other code"):
            step()
    assert today.outcomes("scored", compute=False)


OWN = """
import numpy as np

def fit(ratings, kept, seed):
    counts = np.bincount(ratings.items[kept], minlength=ratings.n_items)
    return np.ones((ratings.n_users, 1)), counts[:, None] * 1.0
"""


@pytest.mark.parametrize("is_own", [True, False])
def test_only_an_own_model_s_retrainings_depend_on_the_times(is_own, planted, tmp_path, computed):
    (tmp_path / "mine.py").write_text(OWN)
    name, settings = (f"{tmp_path}/mine.py:fit", {}) if is_own else ("svd", SETTINGS)
    retrained = []
    for times in (None, np.arange(len(planted)), np.arange(len(planted)), -np.arange(len(planted))):
        computed.clear()
        scored(tmp_path, train_model(name, replace(planted, times=times), settings), ALONE)
        retrained.append(bool(computed))
    assert retrained == [True, is_own, False, is_own]


def test_retrainings_from_before_there_were_times_are_reused(planted, tmp_path):
    (tmp_path / "mine.py").write_text(OWN)
    timed = replace(planted, times=np.arange(len(planted)))
    old, new = (train_model(f"{tmp_path}/mine.py:fit", each, {}) for each in (planted, timed))
    store = Store(tmp_path, old)
    store.source = {key: store.source[key] for key in ("model", "version", "imports")}
    Steps(ALONE, store, tmp_path / "study").outcomes("scored", True)
    assert scored(tmp_path, new, ALONE, compute=False) == fresh(new, ALONE)
