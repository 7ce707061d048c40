import numpy as np
import pytest
from scipy import stats

from contrashift.evaluation.statistics import bootstrap_mean, holm, paired_p_value


def test_interval_agrees_with_scipy_and_leaves_nan_out():
    values = np.random.default_rng(0).exponential(size=80)
    ours = bootstrap_mean(np.append(values, np.nan))
    theirs = stats.bootstrap((values,), np.mean, method="percentile", rng=1).confidence_interval
    assert list(ours.values()) == pytest.approx([values.mean(), *theirs], abs=0.015)


def test_one_user_gives_a_value_and_no_interval():
    np.testing.assert_equal(list(bootstrap_mean(np.array([3.0])).values()), [3, np.nan, np.nan])


def test_p_value_agrees_with_the_exact_test():
    differences = np.random.default_rng(2).normal(0.6, 1, 12)
    exact = stats.permutation_test((differences,), np.mean, permutation_type="samples").pvalue
    assert paired_p_value(differences) == pytest.approx(exact, abs=0.01)
    assert paired_p_value(np.zeros(9)) == 1


def test_holm_worked_out_on_paper():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
