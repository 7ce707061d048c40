from dataclasses import replace

import numpy as np
import pytest

from contrashift.errors import InputError
from contrashift.models.base import Retraining, best_items
from contrashift.models.registry import probe_model, train_model
from contrashift.models.svd import record as svd_record
from contrashift.models.svd.record import TrainingRecord
from contrashift.models.svd.replay import UserReplay


def masks(count, length):
    return np.random.default_rng(0).random((count, length)) > 0.15


@pytest.mark.parametrize("name", ["svd", "svd-biased"])
@pytest.mark.parametrize(("factors", "epochs"), [(32, 20), (5, 7), (40, 3)])
def test_redoing_every_update_ends_at_the_models_own_user(planted, name, factors, epochs):
    model = train_model(name, planted, {"factors": factors, "epochs": epochs})
    record, probe = TrainingRecord(model), probe_model(model)
    for user in (0, 1, 77, planted.n_users - 1):
        nothing = np.empty((0, len(planted.history(user))), dtype=bool)
        redone = record.replay(user).redo(nothing)[0][0] @ record.visits(user).axes
        np.testing.assert_allclose(redone, probe.user_parameters(user), atol=1e-5)


def test_keeping_everything_gives_the_models_scores_exactly(svd, planted):
    kept = np.ones((2, len(planted.history(9))), dtype=bool)
    scores = probe_model(svd).replay(9).scores(kept, np.arange(planted.n_items))
    np.testing.assert_array_equal(scores, [svd.scores(9)] * 2)


def test_a_mask_does_not_depend_on_the_others(svd, planted):
    replay, kept = probe_model(svd).replay(9), masks(70, len(planted.history(9)))
    alone = [replay.scores(mask[None], np.arange(5))[0] for mask in kept]
    np.testing.assert_allclose(replay.scores(kept, np.arange(5)), alone, atol=1e-12)


def test_the_number_of_checkpoints_changes_nothing(svd, monkeypatch):
    many = TrainingRecord(svd).visits(100).q
    monkeypatch.setattr(svd_record, "_CHECKPOINT_BYTES", 1)
    np.testing.assert_array_equal(TrainingRecord(svd).visits(100).q, many)


@pytest.mark.parametrize("name", ["svd", "svd-biased"])
def test_predicts_real_retraining_and_better_for_following_the_items(planted, name):
    model = train_model(name, planted, {"learning_rate": 0.01})
    record, real, followed, unfollowed = TrainingRecord(model), [], [], []
    for user in range(0, 150, 15):
        positions, base = planted.history(user), model.scores(user)
        kept, items = masks(4, len(positions)), best_items(base, planted.items[positions], 20)
        visits = record.visits(user)
        fixed_items = UserReplay(model, user, replace(visits, retained=0 * visits.retained))
        retrained = model.retrain([Retraining(user, positions[~mask]) for mask in kept])
        real.append(retrained[:, items] - base[items])
        followed.append(record.replay(user).scores(kept, items) - base[items])
        unfollowed.append(fixed_items.scores(kept, items) - base[items])
    error = np.linalg.norm(np.subtract(followed, real))
    assert error < 0.1 * np.linalg.norm(real)
    assert error < np.linalg.norm(np.subtract(unfollowed, real))


def test_a_model_trained_by_surprise_replays_like_the_compiled_one(planted):
    kept = masks(3, len(planted.history(4)))
    models = [train_model("svd-biased", planted, {"engine": e}) for e in ("compiled", "surprise")]
    ours, theirs = (probe_model(model).replay(4).scores(kept, np.arange(9)) for model in models)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_model_fitted_elsewhere_is_refused(svd):
    foreign = replace(svd, settings=replace(svd.settings, engine=None, seed=None))
    with pytest.raises(InputError, match="fitted elsewhere"):
        probe_model(foreign).replay(0)


@pytest.mark.parametrize("name", ["svd", "svd-biased"])
@pytest.mark.parametrize("factors", [5, 40])
def test_the_backward_pass_gives_the_slope_of_the_replay(planted, name, factors):
    """A mask scales each rating's rate, so fractions in it give central differences."""
    model = train_model(name, planted, {"factors": factors, "learning_rate": 0.02})
    replay, history = probe_model(model).replay(9), planted.items[planted.history(9)]
    items, steps = best_items(model.scores(9), history, 30), 0.05 * np.eye(len(history))
    slopes = (replay.scores(1 + steps, items) - replay.scores(1 - steps, items)) / 0.1
    falls = model.scores(9)[items] - replay.scores_without_each(items)
    np.testing.assert_allclose(falls, slopes, atol=0.005 * np.abs(slopes).max())


def test_a_removed_item_loses_the_users_imprint(svd, planted):
    real, replayed, user_alone = [], [], []
    for user in range(0, 150, 30):
        positions, record = planted.history(user), probe_model(svd).replay(user)
        items, kept = planted.items[positions], ~np.eye(len(positions), dtype=bool)[:10]
        retrained = svd.retrain([Retraining(user, positions[~mask]) for mask in kept])
        real.append(retrained[:, items].diagonal())
        replayed.append(record.scores(kept, items).diagonal())
        trained = record.redo(kept)[0]
        user_alone.append(record._moved_scores(trained[1:] - trained[0], items).diagonal())
    errors = [np.linalg.norm(np.subtract(each, real)) for each in (replayed, user_alone)]
    assert errors[0] < 0.7 * errors[1]
