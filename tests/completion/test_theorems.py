import numpy as np
import pytest

from contrashift.completion.fit import fit_tensor
from contrashift.completion.tensor import Tensor
from reproduction.completion.methods import Fitter
from reproduction.completion.theorems import Checks, check_theorems, plant_consensus
from reproduction.completion.three_way import AXES, planted_tensor

SHAPES = [(9, 12), (5, 6, 4), (4, 3, 4, 3)]
CASES = [(shape, k) for shape in SHAPES for k in range(1, len(shape))]
METHODS = Fitter(svd_factors=8, puresvd_rank=8, seed=0)


@pytest.fixture
def checks(random_tensor):
    def make(method, shape, k, seed):
        def fit(tensor, start):
            return fit_tensor(tensor, method, k, seed=start)

        share = 0.4 if k == len(shape) - 1 else 0.85
        return Checks(random_tensor(shape, share, seed), fit, k, seed, samples=2000)

    return make


def largest(violations):
    assert np.isfinite(violations).any()
    return np.nanmax(violations)


@pytest.mark.parametrize(("shape", "k"), CASES)
@pytest.mark.parametrize("seed", range(4))
def test_uniqueness_and_each_methods_own_consistency(checks, shape, k, seed):
    sc, uc = checks("sc", shape, k, seed), checks("uc", shape, k, seed)
    for each in (sc, uc):
        assert largest(each.unique_canonical_form()) < 1e-8
        assert largest(each.unique_completion()) < 1e-8
    assert largest(sc.shift_consistency()) < 1e-8 < 1e-3 < largest(uc.shift_consistency())
    assert largest(uc.scale_consistency()) < 1e-8 < 1e-3 < largest(sc.scale_consistency())


@pytest.mark.parametrize(("shape", "k"), CASES)
def test_another_start_really_ends_at_other_shifts(random_tensor, shape, k):
    first, second = (fit_tensor(random_tensor(shape, 0.9, 0), k=k, seed=seed) for seed in (0, 1))
    assert np.abs(first.shifts[0] - second.shifts[0]).max() > 1e-2


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(4))
def test_consensus_ordering_is_strict_on_every_axis_and_sc_is_fair(checks, shape, seed):
    sc, uc = (checks(method, shape, len(shape) - 1, seed) for method in ("sc", "uc"))
    for axis in range(len(shape)):
        assert largest(sc.consensus_ordering(axis)) < -1e-4
        assert largest(uc.consensus_ordering(axis)) < -1e-4
    assert largest(sc.fairness()) < 1e-8 < 1e-3 < largest(uc.fairness())


@pytest.mark.parametrize("axis", range(3))
def test_planted_sets_meet_definition_3_4(random_tensor, axis):
    planted, sets = plant_consensus(
        random_tensor((5, 6, 4), 0.4, 0), axis, np.random.default_rng(0)
    )
    dense = np.full(planted.shape, np.nan)
    dense[planted.index] = planted.values
    for rows in sets:
        slices = np.moveaxis(dense, axis, 0)[rows].reshape(len(rows), -1)
        known = ~np.isnan(slices)
        assert known.any() and (known == known[0]).all()
        assert (np.diff(slices[:, known[0]], axis=0) > 0).all()


@pytest.mark.parametrize("order", [2, 3])
def test_the_table_holds_what_is_claimed_and_every_check_can_fail(planted, order):
    tensor = Tensor.from_ratings(planted) if order == 2 else planted_tensor()
    table = check_theorems(tensor, AXES[:order], METHODS)
    assert set(table.loc[table["claimed"], "verdict"]) == {"holds"}
    assert set(table.loc[table["verdict"] == "violated", "check"]) == set(table["check"])
    assert f"Corollary 4.0.{order - 1}" in set(table["theorem"])


def test_uc_is_not_applicable_to_ratings_with_a_zero(planted):
    matrix = Tensor.from_ratings(planted)
    table = check_theorems(matrix.with_values(matrix.values - 1), AXES[:2], METHODS)
    uc, sc = table[table["method"] == "uc"], table[(table["method"] == "sc") & table["claimed"]]
    assert set(uc["verdict"]) == {"not applicable"}
    assert uc["note"].str.contains("positive ratings").all()
    assert set(sc["verdict"]) == {"holds"}
