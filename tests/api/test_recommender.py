from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import contrashift
from contrashift import InputError, formats
from contrashift.api.explanation import Explanation, Reason, Recommendation
from contrashift.explain.registry import built_in_methods


def assert_best_by(svd, frame, user, recommendation):
    unrated = set(frame["item"]) - set(frame["item"][frame["user"] == user])
    score, item = max((svd.predict(user, item, clip=False).est, item) for item in unrated)
    assert (recommendation.item, recommendation.score) == (
        str(item),
        pytest.approx(score, abs=1e-4),
    )


def test_the_recommendation_and_its_verification_are_surprise_s(frame, recommender, fit_surprise):
    base, outcomes = fit_surprise(frame, biased=False), set()
    for user, method in [(1, "random"), (2, "random"), (3, "random"), (4, None), (5, None)]:
        found = recommender.explain(user, method=method, size=1 if method else 8, verify=True)
        assert_best_by(base, frame, user, found.recommendation)
        without = [(user, int(reason.item)) for reason in found.reasons]
        assert_best_by(
            fit_surprise(frame, without, biased=False), frame, user, found.verified.recommendation
        )
        assert found.verified.changed == (
            found.verified.recommendation.item != found.recommendation.item
        )
        outcomes.add(found.verified.changed)
    assert outcomes == {True, False}


def test_the_smallest_explanation_changes_surprise_s_recommendation(
    frame, recommender, fit_surprise
):
    found = recommender.smallest_explanation(4)
    retrained = fit_surprise(frame, [(4, int(r.item)) for r in found.reasons], biased=False)
    assert_best_by(retrained, frame, 4, found.verified.recommendation)
    assert found.verified.recommendation.item != found.recommendation.item


def test_no_smallest_explanation_where_no_other_item_is_left():
    recommender = contrashift.train(pd.DataFrame([("a", "x", 5), ("b", "y", 3)]), "svd")
    found = recommender.smallest_explanation("a")
    assert (found.reasons, found.verified) == ((), None)
    assert str(found).endswith("No removal of ratings was found that changes this.")


@pytest.mark.parametrize("name", built_in_methods())
def test_a_fitted_surprise_model_is_explained_as_it_is(name, frame, fit_surprise):
    svd = fit_surprise(frame, n_epochs=7)
    recommender = contrashift.from_surprise(svd, titles={i: f"Film {i}" for i in frame["item"]})
    if {"replay", "traced_gains"} & set(built_in_methods()[name].needs):
        with pytest.raises(InputError, match="needs a record of the training"):
            recommender.explain(1, method=name)
        return
    found = recommender.explain(1, method=name)
    assert_best_by(svd, frame, 1, found.recommendation)
    rated = frame[frame["user"] == 1].set_index("item")["rating"]
    assert [(r.title, r.rating) for r in found.reasons] == [
        (f"Film {r.item}", rated[int(r.item)]) for r in found.reasons[:3]
    ]


def test_a_fitted_model_keeps_its_scale_and_cannot_be_verified(frame, fit_surprise):
    wide = frame.assign(rating=frame["rating"] * 4)
    svd = fit_surprise(wide, lr_all=0.001)
    recommender = contrashift.from_surprise(svd)
    assert recommender.explain(1).method == "margin"
    assert_best_by(svd, wide, 1, recommender.explain(1).recommendation)
    with pytest.raises(InputError, match="verifying needs"):
        recommender.explain(1, verify=True)


def test_a_user_is_found_by_text_or_number_and_never_made_up(recommender):
    assert (
        recommender.explain("42") == recommender.explain(np.int64(42)) == recommender.explain(42.0)
    )
    with pytest.raises(InputError, match="unknown user '042'"):
        recommender.explain("042")


def test_percentages_give_the_same_explanation_on_their_own_scale(frame, recommender):
    stars = recommender.explain(1)
    scaled = frame.assign(rating=(frame["rating"] - 1) * 25)
    percent = contrashift.train(scaled, factors=8, seed=3).explain(1)
    assert percent.recommendation.score == pytest.approx((stars.recommendation.score - 1) * 25)
    assert percent.reasons == tuple(replace(r, rating=(r.rating - 1) * 25) for r in stars.reasons)


@pytest.mark.parametrize(("low", "high"), [(0.5, 5), (0, 10), (-10, 10), (0, 1), (1, 1)])
@pytest.mark.parametrize("model", ["svd", "svd-biased"])
def test_other_scales_train(model, low, high, frame):
    scaled = frame.assign(rating=low + (frame["rating"] - 1) * (high - low) / 4)
    found = contrashift.train(scaled, model, clicks=False, unrated="NA").explain(1, verify=True)
    assert low - 1 < found.recommendation.score < high + (high - low) / 2 + 1
    assert np.isfinite([reason.weight for reason in found.reasons]).all()


@pytest.mark.parametrize("name", built_in_methods())
def test_short_histories_and_nothing_left(name, caplog):
    if name == "lxr":
        pytest.importorskip("torch")
    rows = [("full", "x", 5), ("full", "y", 3), ("full", "z", 1), ("one", "x", 1)]
    recommender = contrashift.train(pd.DataFrame(rows), "svd")
    found = recommender.explain("one", method=name, verify=True)
    assert [(reason.item, reason.opinion) for reason in found.reasons] in ([], [("x", "disliked")])
    assert all(reason.weight > 0 for reason in found.reasons)
    assert "fewer than 3 ratings" in caplog.text
    with pytest.raises(InputError, match="nothing is left to recommend"):
        recommender.explain("full", method=name)


def test_a_function_is_a_method(frame, recommender):
    found = recommender.explain(1, method=lambda case: -case.ratings, size=2)
    assert [r.rating for r in found.reasons] == sorted(frame["rating"][frame["user"] == 1])[:2]


def test_a_saved_model_explains_alike(frame, recommender, tmp_path):
    recommender.save(tmp_path / "model.npz")
    assert contrashift.Recommender.load(tmp_path / "model.npz", frame).explain(
        1
    ) == recommender.explain(1)
    with pytest.raises(InputError, match="other ratings"):
        contrashift.Recommender.load(tmp_path / "model.npz", frame[1:])


def test_a_saved_model_is_verified_only_where_it_retrains_alike(frame, recommender, tmp_path):
    path = tmp_path / "model.npz"
    recommender.save(path)
    load = contrashift.Recommender.load
    assert load(path, frame).explain(1, verify=True) == recommender.explain(1, verify=True)
    header, parameters = formats.MODEL.load(path)
    formats.MODEL.save(path, header, parameters | {"q": parameters["q"] * 1.01})
    with pytest.raises(InputError, match="cannot be verified here"):
        load(path, frame).explain(1, method="margin", verify=True)


@pytest.mark.parametrize("model", ["svd", "mlp"])
def test_an_own_explainer_cannot_alter_the_embeddings(frame, model):
    def normalising(case):
        case.probe.item_embeddings()[:] /= 2

    with pytest.raises(ValueError, match="read-only"):
        contrashift.train(frame, model, factors=16).explain(1, method=normalising)


def test_wording():
    reasons = (
        Reason("1", "Heat", 1, 0.5, "disliked"),
        Reason("007", None, 4.5, 0.25, "liked"),
        Reason("3", "Up\x1b[2J", 3, 0.125, "lukewarm"),
    )
    explanation = Explanation("u", "margin", Recommendation("9", "Alien", 4.321), reasons[:2])
    assert str(explanation).splitlines() == [
        'Because you liked item 007 and disliked "Heat", we recommend "Alien" (score 4.32).',
        "",
        "  item  rating  weight  title",
        "  1          1     0.5  Heat",
        "  007      4.5    0.25",
    ]
    longer = str(replace(explanation, reasons=reasons))
    assert r'were lukewarm about "Up\x1b[2J"' in longer
    assert "\x1b" not in longer


def test_every_public_name_is_there_and_no_other():
    assert [getattr(contrashift, name).__name__ for name in contrashift.__all__] == dir(contrashift)
    with pytest.raises(AttributeError):
        contrashift.train_model  # noqa: B018
