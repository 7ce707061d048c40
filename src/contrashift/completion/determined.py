"""Which entries the known ones determine: those on which every solution `S_k` agrees."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.completion.kernels import label_components
from contrashift.completion.solver import solve_shifts
from contrashift.completion.tensor import Index, Numbering, Tensor, sum_shifts
from contrashift.seeds import random_stream

# One probe misses a free entry about once in a million, so all three practically never do.
_PROBES = 3
_AGREEMENT = 1e-6


def determinacy_test(tensor: Tensor, families: Sequence[Numbering]) -> Callable[[Index], Bools]:
    if tensor.order == 2:
        return partial(_connected, *components(tensor))
    freedoms = [_random_freedom(tensor, families, probe) for probe in range(_PROBES)]
    return partial(_unmoved, families, freedoms)


def components(matrix: Tensor) -> tuple[Ints, Ints]:
    """Labels of the users and of the items. An entry is determined when its two labels match."""
    labels = label_components(*matrix.index, *matrix.shape)
    return labels[: matrix.shape[0]], labels[matrix.shape[0] :]


def _connected(user_labels: Ints, item_labels: Ints, index: Index) -> Bools:
    return user_labels[index[0]] == item_labels[index[1]]


def _random_freedom(tensor: Tensor, families: Sequence[Numbering], probe: int) -> list[Floats]:
    """A random `T_k` of equation 7: random shifts, less the fit of the entries that they imply."""
    random = random_stream("determined", probe)
    drawn = [random.normal(size=family.size) for family in families]
    fitted = solve_shifts(families, sum_shifts(families, drawn, tensor.index))
    return [z - fit for z, fit in zip(drawn, fitted, strict=True)]


def _unmoved(families: Sequence[Numbering], freedoms: list[list[Floats]], index: Index) -> Bools:
    moves = [np.abs(sum_shifts(families, freedom, index)) for freedom in freedoms]
    return np.max(moves, axis=0) < _AGREEMENT
