from itertools import combinations

import numpy as np
import pytest

from contrashift.evaluation.design import Variant
from contrashift.evaluation.metrics import Trials, chance, m_contra, two_by_two
from contrashift.evaluation.outcomes import Outcome
from contrashift.evaluation.removals import Removal

# Five ratings. The subsets {0,1}, {1,2} and {3,4} changed the recommendation; {0,2} did not.
TRIALS = Trials(
    removed=np.array([[1, 1, 0, 0, 0], [0, 1, 1, 0, 0], [0, 0, 0, 1, 1], [1, 0, 1, 0, 0]], bool),
    changed=np.array([True, True, True, False]),
)


@pytest.mark.parametrize(
    ("explanation", "count", "literal"),
    [
        ([1], 2 / 3, 2 / 3),
        ([0, 1], (2 + 1 + 0) / 2 / 3, (1 + 1 + 0) / 2 / 3),
        ([0, 1, 4], (2 + 1 + 1) / 3 / 3, 1 / 3),
    ],
)
def test_m_contra_worked_out_on_paper(explanation, count, literal):
    assert m_contra(TRIALS, np.array(explanation)) == pytest.approx(count)
    assert m_contra(TRIALS, np.array(explanation), "literal") == pytest.approx(literal)


def test_m_contra_is_undefined_when_nothing_changed():
    assert np.isnan(m_contra(Trials(TRIALS.removed, np.zeros(4, bool)), np.array([0])))


@pytest.mark.parametrize("indicator", ["count", "literal"])
@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_chance_is_the_mean_over_every_explanation(indicator, size):
    every = np.array(list(combinations(range(5), size)))
    assert chance(TRIALS, size, indicator) == pytest.approx(m_contra(TRIALS, every, indicator))


def test_two_by_two_worked_out_on_paper():
    assert two_by_two(TRIALS, np.array([0])).tolist() == [1, 1, 2, 0]


@pytest.mark.parametrize(
    ("best", "removed_score", "barred", "allowed"),
    [
        (7, 4.0, False, False),
        (7, 4.9, False, True),
        (7, np.nan, False, False),
        (8, 1.0, True, True),
    ],
)
def test_a_removed_item_counts_only_where_it_may_return(best, removed_score, barred, allowed):
    outcome = Outcome(
        Removal(0, 0, np.array([3])),
        base_items=np.array([7, 8]),
        base_scores=np.array([4.5, 4.4]),
        best_items=np.array([best]),
        best_scores=np.array([4.5]),
        removed_scores=np.array([removed_score]),
    )
    assert (outcome.changed(), outcome.changed(Variant(removed_may_return=True))) == (
        barred,
        allowed,
    )
