"""A two-user study small enough to score on paper."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.explain.registry import built_in_methods
from contrashift.studies.contra import side_tables
from contrashift.studies.contra.explanations import Explanations
from contrashift.studies.contra.outcomes import Outcome
from contrashift.studies.contra.removals import Removal
from contrashift.studies.contra.scoring import score_study
from contrashift.studies.contra.study import Study
from contrashift.studies.contra.tuning import Cell, best_cell, option_grid

# User a has the positions 0 to 3, and user b 4 to 7.
RATINGS = Ratings(
    np.repeat([0, 1], 4), np.tile(range(4), 2), np.ones(8), ("a", "b"), tuple("uvwxyz")
)


def outcome(removed, changed):
    scores = np.array([5.0, 4.0])
    best = np.array([5 if changed else 4])
    removal = Removal(max(removed, default=0) // 4, 0, np.array(removed, dtype=int))
    return Outcome(removal, np.array([4, 5]), scores, best, scores, np.zeros(len(removed)))


def study(counterfactuals):
    def naming(*picks):
        return Explanations(np.array([[picks], [picks]]), np.ones(2), 0.0, {})

    return Study(
        model=SimpleNamespace(ratings=RATINGS),
        users=[0, 1],
        sizes=[1, 2],
        indicator="count",
        removed_may_return=False,
        explanations={"contra": naming(0, 1), "influence": naming(1, 0)},
        subsets=[
            [outcome([0], True), outcome([0], True), outcome([1], True), outcome([2], True)],
            [outcome([4 + h], False) for h in range(4)],
        ],
        controls=[[outcome([], c) for c in (False, True, user == 0, False)] for user in (0, 1)],
        counterfactuals=[outcome(*each) for each in counterfactuals],
    )


ALL = [([0], True), ([1], False), ([0, 1], True), ([4], False), ([5], False), ([4, 5], True)]


def test_both_metrics_and_the_users_left_out():
    table = pd.DataFrame(score_study(study(ALL)).by_size()).set_index(["method", "metric", "size"])
    contra = table.sort_index().loc["contra"]
    assert contra.loc["m_contra", "value"].tolist() == [50, 37.5]
    assert contra.loc["m_contra", "users_left_out"].tolist() == [1, 1]
    assert contra.loc["m_contra", "chance"].tolist() == [25, 25]
    assert contra.loc["counterfactual", "value"].tolist() == [50, 100]


def test_a_comparison_is_the_method_minus_its_baseline():
    table = score_study(study(ALL)).comparisons().query("metric == 'm_contra'")
    assert set(zip(table.method, table.baseline, strict=True)) == {("contra", "influence")}
    assert dict(zip(table["size"], table.value, strict=True)) == {1: 25, 2: 0, "mean": 12.5}


def test_controls():
    shares = {row["control"]: row["value"] for row in side_tables.controls(study(ALL))}
    assert shares == {"nothing_removed": 0, "new_seed": 100, "placebo": 25, "own_subset": 50}


def test_a_missing_retraining_is_named():
    with pytest.raises(InputError, match="contra's explanation for user 'b'"):
        score_study(study(ALL[:-1]))


def test_tuning_takes_the_best_cell_and_gives_ties_to_the_larger_gamma():
    grids = {"model": {"gamma": [0.1, 0.5, 0.9]}, "liked": {"liked_by": ["rating"]}}
    by_gamma = {0.1: [30, np.nan], 0.5: [20, 40], 0.9: [10, 40]}
    cells = [
        Cell(options, [], np.array(by_gamma[options["gamma"]]))
        for options in option_grid(built_in_methods()["contra"], grids)
    ]
    assert best_cell(cells).options == {"gamma": 0.5, "liked_by": "rating"}
