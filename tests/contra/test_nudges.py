import numpy as np

from contrashift.evaluation.tuning import Tried
from contrashift.explain.case import Ranking
from reproduction.contra.nudges import describe_steps


def cell(scores, fell):
    rankings = [Ranking(np.arange(1), np.ones(1), {"fell_under_liked": each}) for each in fell]
    return Tried({}, np.array(scores, dtype=float), rankings)


def test_differences_are_paired_and_steps_count_only_once_the_score_fell():
    cells = {
        (100, 0.0001): cell([10, 10, 10, np.nan], [0, 0, 0, 0]),
        (100, 0.0005): cell([10, 20, 60, np.nan], [1, 1, 0, 1]),
        (500, 0.0001): cell([20, 20, 20, np.nan], [1, 0, 0, 0]),
        (500, 0.0005): cell([12, 26, 10, np.nan], [1, 1, 1, 1]),
    }
    rows = {
        (row["steps"], row["eta"], row["metric"]): row
        for row in describe_steps(cells, {(500, 0.0001), (500, 0.0005)})
    }
    found = {key: (row["value"], row["users"]) for key, row in rows.items()}
    assert found[100, 0.0005, "m_contra"] == (30, 3)
    assert found[100, 0.0005, "score_under_liked"] == (75, 4)
    assert found[100, 0.0005, "minus_most_steps"] == (-4, 2)
    assert found[100, 0.0001, "minus_most_steps"][1] == 0
    assert found[500, 0.0005, "minus_smallest_eta"] == (-4, 3)
    assert {key[0] for key, row in rows.items() if row["in_paper_grid"]} == {500}
