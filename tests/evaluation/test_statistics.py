import numpy as np
import pytest
from scipy import stats

from contrashift.evaluation.statistics import (
    UNBOUNDED,
    bootstrap_mean,
    bounds_of,
    holm,
    paired_p_value,
    pooled_share,
    t_interval,
)


def test_interval_agrees_with_scipy_and_leaves_nan_out():
    values = np.random.default_rng(0).exponential(size=80)
    ours = bootstrap_mean(np.append(values, np.nan))
    theirs = stats.bootstrap((values,), np.mean, method="percentile", rng=1).confidence_interval
    assert list(ours.values()) == pytest.approx([values.mean(), *theirs], abs=0.015)


def test_one_user_gives_a_value_and_no_interval():
    np.testing.assert_equal(list(bootstrap_mean(np.array([3.0])).values()), [3, np.nan, np.nan])


@pytest.mark.parametrize(("hits", "users"), [(5, 5), (0, 100)])
def test_users_who_all_agree_give_the_exact_binomial_interval(hits, users):
    expected = 100 * np.array(stats.binomtest(hits, users).proportion_ci())
    parts = np.full(users, hits // users)
    for found in (bootstrap_mean(100.0 * parts), pooled_share(3 * parts, np.full(users, 3))):
        assert [found["ci_low"], found["ci_high"]] == pytest.approx(expected)


def test_equal_values_give_no_interval_without_bounds_and_no_width_only_if_exact():
    assert np.isnan(bootstrap_mean(np.ones(9), UNBOUNDED)["ci_low"])
    assert list(bootstrap_mean(np.zeros(9), (0, 0)).values()) == [0, 0, 0]
    assert np.isnan(t_interval(np.array([30, 30.000001]), (0, 100))["ci_low"])


@pytest.mark.parametrize(
    ("kind", "values", "ends"),
    [
        (["counterfactual"], [30, 70], [0, 100]),
        (["counterfactual", 5, True], [30, 70], [-100, 100]),
        (["m_contra_literal", 5], [8, 12], [0, 20]),
        (["rank_correlation"], [0.3, 0.7], [-1, 1]),
        (["ndcg"], [0.3, 0.7], [0, 1]),
        # Student's t for one degree of freedom is 12.706.
        (["rmse"], [1, 3], [0, 14.706]),
        (["rmse", None, True], [1, 3], [-10.706, 14.706]),
    ],
)
def test_a_t_interval_ends_at_its_metrics_bounds(kind, values, ends):
    found = t_interval(np.array(values, float), bounds_of(*kind))
    assert [found["ci_low"], found["ci_high"]] == pytest.approx(ends, abs=1e-3)


def test_p_value_agrees_with_the_exact_test():
    differences = np.random.default_rng(2).normal(0.6, 1, 12)
    exact = stats.permutation_test((differences,), np.mean, permutation_type="samples").pvalue
    assert paired_p_value(differences) == pytest.approx(exact, abs=0.01)
    assert paired_p_value(np.zeros(9)) == 1


def test_holm_worked_out_on_paper():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
