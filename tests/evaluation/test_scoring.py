"""A two-user study small enough to score on paper."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from contrashift.data.ratings import Ratings
from contrashift.evaluation import scoring, side_tables
from contrashift.evaluation.counterfactuals import Counterfactuals
from contrashift.evaluation.design import Design
from contrashift.evaluation.explanations import Explanations
from contrashift.evaluation.outcomes import Outcome
from contrashift.evaluation.removals import Removal
from contrashift.evaluation.scoring import Scores
from contrashift.evaluation.study import Study
from contrashift.evaluation.tuning import Tried, best_of, option_grid
from contrashift.explain.registry import find_method
from contrashift.models.registry import probe_model, train_model

# User a has the positions 0 to 3, and user b 4 to 7. Both rated the items u to x.
VALUES = np.array([5, 1, 4, 4, 4, 2, 3, 3])
RATINGS = Ratings(np.repeat([0, 1], 4), np.tile(range(4), 2), VALUES, ("a", "b"), tuple("uvwxyz"))


def outcome(removed, changed, comes_back=False):
    """The recommendation was y. Of the removed items, the last may outscore all."""
    scores, removed_scores = np.array([5.0, 4.0]), np.zeros(len(removed))
    removed_scores[-1:] = 9 * comes_back
    removal = Removal(max(removed, default=0) // 4, 0, np.array(removed, dtype=int))
    return Outcome(
        removal, np.array([4, 5]), scores, np.array([5 if changed else 4]), scores, removed_scores
    )


ALL = [([0], True), ([1], False), ([0, 1], True), ([4], False), ([5], False), ([4, 5], True)]
PICKS = {"contra": (0, 1), "influence": (1, 0)}


def study(counterfactuals=ALL, variant="main", picks=PICKS, liked_stars=4):
    design = Design("d", list(picks), sizes=[1, 2], liked_stars=liked_stars)
    explained = {
        method: Explanations(np.array([[own], [own]]), np.ones(2), 0.0, {"note": own[0] / 4})
        for method, own in picks.items()
    }
    subsets = [
        [outcome([0], True), outcome([0], True, True), outcome([1], True), outcome([2], True)],
        [outcome([4 + h], False, h == 3) for h in range(4)],
    ]
    model, users = SimpleNamespace(ratings=RATINGS), [0, 1]
    retrained = [[outcome(*each)] for each in counterfactuals]
    matched = Counterfactuals(model, design, users).match(explained, retrained)
    return Study(model, model, design, design.variants[variant], users, explained, subsets, matched)


def test_both_metrics_and_the_users_left_out():
    table = pd.DataFrame(Scores(study()).by_size()).set_index(["method", "metric", "size"])
    contra = table.sort_index().loc["contra"]
    assert contra.loc["m_contra", "value"].tolist() == [50, 37.5]
    assert contra.loc["m_contra", "users_left_out"].tolist() == [1, 1]
    assert contra.loc["m_contra", "chance"].tolist() == [25, 25]
    assert contra.loc["counterfactual", "value"].tolist() == [50, 100]


def test_as_printed_a_removed_item_that_comes_back_is_a_change():
    printed = study(variant="as-printed")
    assert [trials.changed.sum() for trials in printed.trials] == [4, 1]
    of_subsets, *of_methods = side_tables.comebacks(printed)
    assert (of_subsets["value"], of_subsets["changes"]) == (40, 5)
    assert [row["value"] for row in of_methods] == [0, 0]
    assert list(side_tables.comebacks(study())) == []


def test_a_comparison_is_the_method_minus_its_baseline():
    table = Scores(study()).comparisons().query("metric == 'm_contra'")
    assert set(zip(table.method, table.baseline, strict=True)) == {("contra", "influence")}
    assert dict(zip(table["size"], table.value, strict=True)) == {1: 25, 2: 0, "mean": 12.5}


def test_holm_groups_a_methods_comparisons_on_one_metric(monkeypatch):
    """With equal p-values, each is multiplied by the size of its group."""
    monkeypatch.setattr(scoring, "paired_p_value", lambda _: 0.01)
    picks = dict.fromkeys(
        ("contra", "contra-rating", "random", "influence", "blind", "margin"), (0, 1)
    )
    table = Scores(study(picks=picks)).comparisons()
    kinds = [table.method, table.baseline == "blind", table["size"] == "mean"]
    sizes = (100 * table.p_adjusted).round().groupby(kinds).unique().map(list)
    # Two sizes, and two of the paper's baselines; margin meets both rankings and influence.
    assert sizes["contra"].tolist() == sizes["contra-rating"].tolist() == [[4], [2], [2], [1]]
    assert sizes["margin"].tolist() == [[6], [3], [2], [1]]


def test_controls():
    controls = [[outcome([], c) for c in (False, True, user == 0, False)] for user in (0, 1)]
    shares = {row["control"]: row["value"] for row in side_tables.controls(study(), controls)}
    assert shares == {"nothing_removed": 0, "new_seed": 100, "placebo": 25, "own_subset": 50}


def test_figure_1s_counts():
    rows = {(r.pop("method"), r.pop("size")): r for r in side_tables.contingency(study())}
    cells = ("removed_changed", "removed_unchanged", "kept_changed", "kept_unchanged")
    counts = {key: [row[cell] for cell in cells] for key, row in rows.items()}
    assert counts["contra", 1] == [2, 1, 2, 3]
    assert counts["influence", 1] == [1, 1, 3, 3]
    assert counts["contra", 2] == counts["influence", 2] == [3, 2, 1, 2]


def test_diagnostics():
    found = side_tables.diagnostics(study(liked_stars=4.5))
    rows = {(r["method"], r["note"]): r["value"] for r in found}
    assert rows == {
        ("contra", "first_pick_not_liked"): 0.5,
        ("contra", "note"): 0,
        ("influence", "first_pick_not_liked"): 1,
        ("influence", "note"): 0.25,
    }


@pytest.mark.parametrize(("variant", "of_b"), [("main", (False, "y")), ("as-printed", (True, "v"))])
def test_examples_follow_the_variant(variant, of_b):
    found = study([*ALL[:-1], ([4, 5], False, True)], variant)
    table = pd.DataFrame(side_tables.examples(found)).query("method == 'influence'")
    rows = table.sort_values(["user", "rank"])[["user", "title", "liked", "changed", "replacement"]]
    assert rows.to_records(index=False).tolist() == [
        ("a", "v", False, True, "z"),
        ("a", "u", True, True, "z"),
        ("b", "v", False, *of_b),
        ("b", "u", True, *of_b),
    ]
    assert set(table["recommendation"]) == {"y"}


def test_tuning_takes_the_best_cell_and_gives_ties_to_the_larger_gamma():
    axes = {"gamma": [0.1, 0.5, 0.9], "liked_by": ["rating"]}
    by_gamma = {0.1: [30, np.nan], 0.5: [20, 40], 0.9: [10, 40]}
    grid = option_grid(find_method("contra"), axes)
    cells = [Tried(options, np.array(by_gamma[options["gamma"]])) for options in grid]
    assert best_of(cells).options == {"gamma": 0.5, "liked_by": "rating"}


def test_blind_is_contra_without_the_recommendation(planted):
    model = train_model("svd", planted, {"learning_rate": 0.03})
    probe, unmoved = probe_model(model), {"gamma": 0, "target": 4, "liked_by": "score"}
    for user in range(5):
        blind = find_method("blind").rank(model, probe, user).order
        assert (
            blind.tolist()
            == find_method("contra").rank(model, probe, user, **unmoved).order.tolist()
        )
        assert (np.diff(model.scores(user)[planted.items[planted.history(user)]][blind]) <= 0).all()
