from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import contrashift
from contrashift.errors import InputError
from contrashift.evaluation.design import Design, Variant
from contrashift.evaluation.judges import judge_seed
from contrashift.evaluation.steps import Steps
from contrashift.evaluation.store import Store
from contrashift.evaluation.stored_models import load_with_judge, stored_with_judge
from contrashift.explain.case import Case
from contrashift.explain.registry import default_benchmark_methods, find_method
from contrashift.models.base import Retraining
from contrashift.models.registry import probe_model, train_model
from contrashift.report.results import where

SMALL = {"users": 6, "tuning_users": 3, "subsets": 5, "sizes": [1, 2]}
SEEDS = [judge_seed(0, number) for number in range(3)]


def projected(ratings, kept, seed):
    """A model whose seed decides which directions of the ratings it keeps."""
    x = np.zeros((ratings.n_users, ratings.n_items))
    x[ratings.users[kept], ratings.items[kept]] = ratings.values[kept]
    q = np.random.default_rng(seed).normal(size=(ratings.n_items, 6))
    return SimpleNamespace(user_factors=x @ q, item_factors=q, predicts_ratings=False)


def mean_scores(ratings, user, removed=()):
    kept = ~np.isin(np.arange(len(ratings)), removed)
    fits = [projected(ratings, kept, seed) for seed in SEEDS]
    return np.mean([fit.item_factors @ fit.user_factors[user] for fit in fits], axis=0)


def in_order(ratings, user, scores):
    order = np.argsort(-scores, kind="stable")
    return order[~np.isin(order, ratings.items[ratings.history(user)])]


def judged(ratings, model=projected, methods=("random",), **keywords):
    keywords = SMALL | {"judge_seeds": 3, "threads": 1, "allow_noise": True} | keywords
    return contrashift.benchmark(ratings, model, list(methods), **keywords)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("svd", {"learning_rate": 0.03}), ("bpr", {"epochs": 3}), ("mlp-smooth", {"epochs": 1})],
)
def test_shared_retrainings_equal_separate_trainings(name, settings, planted, tmp_path):
    ratings = planted.as_clicks() if name == "bpr" else planted
    folder = tmp_path / f"{name}-seed0-judge3"
    stored_with_judge(folder, name, ratings, settings | {"seed": 0})
    design = Design("planted", ["random"], 4, 2, 2, users_per_retraining=2, judge_seeds=3)
    steps = Steps(design, Store(folder, *load_with_judge(folder, ratings)), tmp_path)
    found = {
        (o.removal.user, o.removal.number): o for u in steps.outcomes("scored", True) for o in u
    }
    if name == "svd":
        pytest.importorskip("surprise")
        settings = settings | {"engine": "surprise"}
    models = [train_model(name, ratings, settings | {"seed": seed}) for seed in SEEDS]
    block, users = design.block("scored"), design.draw_users(ratings)
    for group in design.sampler(ratings).groups(block.series, block.whole, users):
        removed = np.concatenate([each.removed for each in group])
        for each in group:
            before = np.mean([model.scores(each.user) for model in models], axis=0)
            after = np.mean(
                [m.retrain([Retraining(each.user, removed)])[0] for m in models], axis=0
            )
            outcome, best = found[each.user, each.number], in_order(ratings, each.user, after)[:10]
            assert outcome.base_items.tolist() == in_order(ratings, each.user, before)[:2].tolist()
            assert outcome.best_scores == pytest.approx(after[best], abs=1e-4)


def test_an_own_model_is_judged_by_the_mean_and_each_retraining_costs_n_fits(planted):
    calls, named = Counter(), {}

    def fit(ratings, kept, seed):
        calls[kept.tobytes(), seed] += not kept.all()
        return projected(ratings, kept, seed)

    def highest(case):
        named[case.user] = case.positions[np.argsort(-case.ratings, kind="stable")[:2]]
        return case.ratings

    result = judged(planted, fit, [highest])
    users = Design("ratings", [], **SMALL).draw_users(planted)[3:]
    changed = [
        in_order(planted, u, mean_scores(planted, u))[0]
        != in_order(planted, u, mean_scores(planted, u, named[u]))[0]
        for u in users
    ]
    assert 0 < sum(changed) < len(users)
    assert (result.tables["user_scores"]["counterfactual_2"] == 100).tolist() == changed
    by_seed = Counter(seed for _, seed in calls.elements())
    # Subsets, placebos and explanations; and for each model, one fit to see that it heeds `kept`.
    assert [by_seed[seed] for seed in SEEDS] == [9 * 5 + 6 * 10 + 6 * 2 + 1] * 3
    assert by_seed[0] == 1
    assert where(result.tables["controls"], control="nothing_removed")["value"].item() == 0
    assert where(result.tables["controls"], control="new_seed")["value"].item() > 0


def test_an_explainer_is_asked_about_the_judges_list_and_gets_nothing_else_of_it(planted):
    cases = []

    def spy(case):
        cases.append(case)
        return case.ratings

    judged(planted, methods=[spy])
    base, own_choices = projected(planted, np.ones(len(planted), bool), 0), []
    assert {case.model.settings["seed"] for case in cases}.isdisjoint(SEEDS)
    for case in cases:
        listed = in_order(planted, case.user, mean_scores(planted, case.user))
        assert [case.item, *case.rivals(5)] == listed[:6].tolist()
        assert (np.diff(case.standings[listed[:20]]) <= 0).all()
        assert not case.listed.flags.writeable
        assert not any(type(each).__module__.endswith("judges") for each in vars(case).values())
        if case.model.settings["seed"] == 0:
            assert case.scores == pytest.approx(base.item_factors @ base.user_factors[case.user])
            own_choices.append(in_order(planted, case.user, case.scores)[0] == case.item)
    assert own_choices and not all(own_choices)


@pytest.mark.parametrize("name", [n for n in default_benchmark_methods() if "lxr" not in n])
def test_a_method_that_is_given_the_models_own_list_answers_as_without_it(name, planted):
    model, method = train_model("svd", planted, {"learning_rate": 0.03}), find_method(name)
    probe = probe_model(model)
    own = in_order(planted, 3, model.scores(3))[:100]
    for keywords in ({}, {"list_length": 3}, {"removed_may_return": True}):
        plain, same, other = (
            method.rank(model, probe, 3, lists=lists, **keywords).weights
            for lists in ({}, {3: own}, {3: own[::-1]})
        )
        assert np.array_equal(plain, same)
        assert np.array_equal(plain, other) == (name in ("random", "blind", "popularity"))


def test_another_list_has_the_gaps_of_the_models_own_places(svd):
    own = in_order(svd.ratings, 3, svd.scores(3))[:4]
    case = Case(svd, probe_model(svd), 3, listed=own[[2, 0, 3, 1]], list_length=2)
    assert (case.item, case.rivals(9).tolist()) == (own[2], own[[0, 3, 1]].tolist())
    assert case.standings[case.listed].tolist() == case.scores[own].tolist()
    assert case.overtakers_needed == 2


@pytest.mark.parametrize("model", ["ease", lambda ratings, kept, _: projected(ratings, kept, 7)])
def test_a_model_without_a_seed_has_no_judge_and_no_recurs(model, planted):
    with pytest.raises(InputError, match="same scores from another seed"):
        judged(planted, model, judge_seeds=10_000)
    assert judged(planted, model, judge_seeds=0).scores["recurs"].isna().all()


def test_each_replicate_has_its_own_judge_and_stored_work_is_reused(planted, tmp_path):
    def stored():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("models/**/*.npz")}

    plain = judged(planted, "svd", judge_seeds=0, output=tmp_path)
    first, before = judged(planted, "svd", replicates=2, output=tmp_path), stored()
    again = judged(planted, "svd", replicates=2, output=tmp_path)
    assert stored() == before and again.scores["value"].equals(first.scores["value"])
    assert (
        judged(planted, "svd", judge_seeds=0, output=tmp_path)
        .tables["controls"]
        .equals(plain.tables["controls"])
    )
    pairs = [load_with_judge(folder, planted) for folder in tmp_path.glob("models/*/*judge3*")]
    assert len({m.settings["seed"] for base, judge in pairs for m in [base, *judge.members]}) == 8
    assert "judged by 3 other seeds" in str(first) and "judged" not in str(plain)
    for name, table in first.tables.items():
        assert set(table["variant"]) <= {"main-judge3"} and set(table["judge_seeds"]) <= {3}, name


@pytest.mark.parametrize("count", [-1, 1.5])
def test_a_wrong_count_is_refused(count, planted):
    with pytest.raises(InputError, match="judge_seeds must be a whole number"):
        judged(planted, judge_seeds=count)


def test_a_variants_name_holds_all_that_tells_it_apart():
    wide = Variant(list_length=10, shares_retrainings=True, judge_seeds=16)
    printed = replace(wide, removed_may_return=True, as_printed=True, list_length=1)
    for variant in (Variant(), Variant(masking_only=True), wide, printed):
        assert Variant.parse(variant.name) == variant
    assert Variant.parse("main-topical") is None
