import numpy as np
import pandas as pd
import pytest

from contrashift import read_ratings
from contrashift.completion.comparison import training_mask
from contrashift.completion.fair import REGULARISATIONS, choose_regularisation, fit_fair_svd
from contrashift.completion.fit import FAIR_SVDS
from contrashift.completion.tensor import Tensor
from contrashift.errors import InputError
from reproduction.completion.methods import Fitter


@pytest.fixture(scope="module")
def matrix(planted):
    return Tensor.from_ratings(planted)


@pytest.mark.parametrize("method", FAIR_SVDS)
def test_equals_least_squares_and_then_surprise(method, matrix, design, every_cell):
    surprise = pytest.importorskip("surprise")
    cells = every_cell((20, 30))
    used = slice(None if method == "sc-svd" else matrix.shape[0])
    known, asked = (design(index, matrix.shape, 1)[:, used] for index in (matrix.index, cells))
    shifts = np.linalg.lstsq(known, matrix.values)[0]
    rest = matrix.values - known @ shifts
    rows = pd.DataFrame({"user": matrix.index[0], "item": matrix.index[1], "r": rest / rest.std()})
    svd = surprise.SVD(8, 40, method != "sc-svd", lr_all=0.01, reg_all=0.05, random_state=3)
    svd.fit(surprise.Dataset.load_from_df(rows, surprise.Reader()).build_full_trainset())
    learnt = np.array([svd.predict(u, i, clip=False).est for u, i in zip(*cells, strict=True)])
    found = fit_fair_svd(matrix, method, 8, 3, 0.05).estimate(cells)
    np.testing.assert_allclose(found, asked @ shifts + rest.std() * learnt, atol=1e-4)


@pytest.mark.parametrize("method", FAIR_SVDS)
def test_a_shift_beyond_the_scale_moves_no_bit_of_another_user(method, matrix, every_cell):
    cells = every_cell(matrix.shape)
    shifted = matrix.with_values(matrix.values + 100 * (matrix.index[0] == 7))
    before, after = (fit_fair_svd(m, method, 8, 0).estimate(cells) for m in (matrix, shifted))
    np.testing.assert_array_equal(after[cells[0] != 7], before[cells[0] != 7])
    np.testing.assert_allclose((after - before)[cells[0] == 7], 100)


@pytest.mark.parametrize("method", FAIR_SVDS)
def test_noise_is_regularised_more_than_structure(method, random_tensor):
    noise, random = random_tensor((200, 100), 0.5, 0), np.random.default_rng(0)
    low_rank = random.normal(size=(200, 2)) @ random.normal(size=(2, 100))
    structure = noise.with_values(low_rank[noise.index])
    assert choose_regularisation(structure, method, 8, 0) == REGULARISATIONS[0]
    assert choose_regularisation(noise, method, 8, 0) >= 0.14


@pytest.mark.parametrize("method", FAIR_SVDS)
def test_the_studys_factors_are_the_fit(method, matrix):
    methods = Fitter(8, 8, 0)
    held = methods.with_fixed_hyperparameters(method, matrix)(matrix)
    expected = methods.fit(method, matrix).estimate(matrix.index)
    np.testing.assert_allclose(held.estimate(matrix.index), expected)


def test_only_sc_svd_needs_ratings_to_connect_a_user_with_an_item():
    apart = Tensor((np.array([0, 1]), np.array([0, 1])), np.array([4.0, 2.0]), (2, 3))
    asked = np.array([0, 0]), np.array([1, 2])
    found = [fit_fair_svd(apart, method, 8, 0).estimate(asked) for method in FAIR_SVDS]
    np.testing.assert_array_equal(found, [[np.nan, np.nan], [4, np.nan]])


def test_a_stray_value_does_not_make_training_diverge(matrix):
    stray = matrix.with_values(np.where(np.arange(len(matrix)) == 5, 1e9, matrix.values))
    assert np.isfinite(fit_fair_svd(stray, "centred-svd", 8, 0).estimate(matrix.index)).all()


def test_a_tensor_is_refused(random_tensor):
    with pytest.raises(InputError, match="completes a matrix, not 3 axes"):
        fit_fair_svd(random_tensor((3, 3, 3), 0.5, 0), "sc-svd", 8, 0)


def test_both_beat_sc_on_movielens(real_data):
    whole = Tensor.from_ratings(read_ratings(real_data("ml-100k") / "u.data"))
    mask = training_mask(len(whole), 0.8, 0, 0)
    train, test = whole.take(mask), whole.take(~mask)
    fits = (Fitter(32, 50, 0).fit(method, train) for method in ("sc", *FAIR_SVDS))
    sc, *fair = (np.nanmean((fit.estimate(test.index) - test.values) ** 2) ** 0.5 for fit in fits)
    assert max(fair) < sc - 0.015
