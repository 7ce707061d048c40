import itertools

import numpy as np
import pytest

from contrashift.completion.tensor import Tensor


@pytest.fixture(scope="session")
def random_tensor():
    """Gives a tensor of positive values, with about this share of its entries known."""

    def make(shape, share, seed):
        random = np.random.default_rng(seed)
        known = random.random(shape) < share
        known.flat[0] = True
        cells = random.permutation(np.argwhere(known))
        return Tensor(tuple(cells.T), random.uniform(1, 5, len(cells)), shape)

    return make


@pytest.fixture(scope="session")
def every_cell():
    return lambda shape: tuple(np.indices(shape).reshape(len(shape), -1))


@pytest.fixture(scope="session")
def design():
    """Gives the dense 0/1 matrix of which entry lies in which k-dimensional subtensor."""

    def make(index, shape, k):
        blocks = []
        for axes in itertools.combinations(range(len(shape)), len(shape) - k):
            extents = [shape[axis] for axis in axes]
            columns = np.ravel_multi_index([index[axis] for axis in axes], extents)
            blocks.append(np.eye(np.prod(extents))[columns])
        return np.hstack(blocks)

    return make
