import itertools

import numpy as np
import pytest

from contrashift.completion.determined import unsupported_entry
from contrashift.completion.fit import fit_tensor
from contrashift.completion.solver import solve_shifts
from contrashift.completion.tensor import Tensor, sum_shifts
from contrashift.errors import ConvergenceError, InputError
from contrashift.kernels.ranking import best_columns

CASES = [((9, 12), 1), ((5, 6, 4), 1), ((5, 6, 4), 2), *(((4, 3, 4, 3), k) for k in (1, 2, 3))]


@pytest.mark.parametrize(("shape", "k"), CASES)
@pytest.mark.parametrize("share", [0.05, 0.15, 0.3, 0.5, 0.8])
def test_values_and_determinacy_match_dense_algebra(
    random_tensor, every_cell, design, shape, k, share
):
    cells = every_cell(shape)
    asked = design(cells, shape, k)
    for seed in range(5):
        tensor = random_tensor(shape, share, seed)
        known = design(tensor.index, shape, k)
        inverse = np.linalg.pinv(known, rcond=1e-10)
        in_row_space = np.abs(asked @ inverse @ known - asked).max(axis=1) < 1e-8
        expected = np.where(in_row_space, asked @ inverse @ tensor.values, np.nan)
        np.testing.assert_allclose(fit_tensor(tensor, k=k).estimate(cells), expected, atol=1e-8)


@pytest.mark.parametrize(("shape", "k"), CASES)
def test_solver_agrees_with_the_papers_sweeps(random_tensor, shape, k):
    tensor = random_tensor(shape, 0.85, 1)
    families = tensor.subtensors(k)
    swept = sum_shifts(families, sweep_shifts(families, tensor.values), tensor.index)
    np.testing.assert_allclose(fit_tensor(tensor, k=k).estimate(tensor.index), swept, atol=1e-9)


def sweep_shifts(families, values, epsilon=1e-24):
    """The paper's Algorithm 2, with its three misprints corrected.

    It runs until `v < epsilon`, `v` restarts in each sweep, and `S` falls by `rho`. The subtensors
    of one family share no entry, so shifting them together is the same as one after another.
    """
    canonical = values.copy()
    shifts = [np.zeros(family.size) for family in families]
    counts = [np.bincount(family.numbers, minlength=family.size) for family in families]
    for _ in range(100_000):
        v = 0.0
        for family, shift, count in zip(families, shifts, counts, strict=True):
            rho = -np.bincount(family.numbers, canonical, family.size) / np.maximum(count, 1)
            canonical += rho[family.numbers]
            v += float((count * rho**2).sum())
            shift -= rho
        if v < epsilon:
            return shifts
    pytest.fail("the sweeps did not converge")


def chain(length, seed=0):
    """User u rates items u and u + 1, so the fit is exact and a far entry is an alternating sum."""
    users = np.repeat(np.arange(length), 2)
    values = np.random.default_rng(seed).integers(1, 6, 2 * length)
    return Tensor((users, users + np.tile([0, 1], length)), values, (length, length + 1))


@pytest.mark.parametrize("drifts", [False, True])
def test_a_long_thin_chain_converges(drifts):
    length = 100_000
    tensor = chain(length)
    if drifts:
        tensor = tensor.with_values(np.tile([1.0, 5.0], length))
    far = fit_tensor(tensor).predict((np.array([0]), np.array([length])))
    expected = tensor.values[0] + (tensor.values[1::2] - tensor.values[::2]).sum()
    assert far[0] == pytest.approx(expected, abs=1e-6)


def test_a_chain_that_hangs_from_a_popular_item_converges():
    links, fans = chain(2000), np.arange(2000, 2500)
    index = (np.append(links.index[0], fans), np.append(links.index[1], np.zeros(500)))
    tensor = Tensor(index, np.append(links.values, np.full(500, 3)), (2500, 2001))
    far = fit_tensor(tensor).predict((fans[:1], np.array([2000])))
    assert far[0] == pytest.approx(3 + (links.values[1::2] - links.values[::2]).sum(), abs=1e-6)


def test_a_long_chain_in_a_tensor_is_determined_up_to_its_break():
    whole = chain(1500)
    links = whole.take(np.arange(3000) != 2001)
    tensor = Tensor((*links.index, np.zeros(len(links))), links.values, (*whole.shape, 1))
    first = np.zeros(1501, int)
    determined = fit_tensor(tensor).determined((first, np.arange(1501), first))
    np.testing.assert_array_equal(determined, np.arange(1501) <= 1000)


def test_the_solver_says_when_it_has_not_converged(monkeypatch):
    monkeypatch.setattr("contrashift.completion.solver.TOLERANCE", -np.inf)
    tensor = chain(5)
    with pytest.raises(ConvergenceError, match=r"did not converge in \d+ iterations"):
        solve_shifts(tensor.subtensors(1), tensor.values)


@pytest.mark.parametrize(("unit", "origin"), [(1e-200, 0), (1e200, 0), (1, -3), (1, 1e6), (0, 2)])
def test_any_scale_works(random_tensor, every_cell, unit, origin):
    tensor, cells = random_tensor((9, 12), 0.5, 0), every_cell((9, 12))
    moved = fit_tensor(tensor.with_values(tensor.values * unit + origin)).predict(cells)
    expected = fit_tensor(tensor).predict(cells) * unit + origin
    np.testing.assert_allclose(moved, expected, rtol=0, atol=1e-8 * unit)


def test_a_shape_of_more_cells_than_64_bits_count():
    corners = np.array(list(itertools.product([0, 99_999], repeat=5)))
    tensor = Tensor(tuple(corners[1:].T), corners[1:].sum(axis=1) + 7, (100_000,) * 5)
    assert fit_tensor(tensor, k=1).predict(tuple(corners[:1].T)) == pytest.approx(7, abs=1e-5)


@pytest.mark.parametrize("row", [-1, 2])
def test_rows_outside_the_shape_never_reach_a_kernel(row):
    with pytest.raises(InputError, match="do not fit"):
        Tensor((np.array([row]), np.array([0])), np.ones(1), (2, 2))


def unsupported_by_definition(tensor):
    known = set(zip(*tensor.index, strict=True))
    return {
        cell
        for cell in set(np.ndindex(tensor.shape)) - known
        if not any(
            all(v in known for v in list(itertools.product(*zip(cell, far, strict=True)))[1:])
            for far in known
        )
    }


@pytest.mark.parametrize("shape", [(5, 6), (3, 70), (3, 4, 3), (3, 3, 2, 3)])
def test_full_support_matches_its_definition(random_tensor, shape):
    outcomes = set()
    for seed, share in enumerate(np.linspace(0.3, 0.99, 16)):
        tensor = random_tensor(shape, share, seed)
        expected, found = unsupported_by_definition(tensor), unsupported_entry(tensor)
        assert found in expected if expected else found is None
        outcomes.add(found is None)
    assert outcomes == {True, False}


def test_ranking_ignores_noise_and_skips_nan():
    scores = np.array([[1, 3, np.nan, 3 + 1e-12, 4], [np.nan, np.nan, -2, np.nan, np.nan]])
    assert best_columns(scores, 3, 1e-9).tolist() == [[4, 1, 3], [2, -1, -1]]
    assert best_columns(scores, 2, 1e-9).tolist() == [[4, 1], [2, -1]]
