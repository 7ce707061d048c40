"""Which entries the known ones determine, and the paper's stronger condition of full support.

An entry is determined if every solution `S_k` agrees on it. A tensor has full support
(definition 3.3) if each unknown entry is the one missing vertex of a hypercube of known ones.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.completion.kernels import label_components, pass_bits
from contrashift.completion.solver import solve_shifts
from contrashift.completion.tensor import Index, Numbering, Tensor, sum_shifts
from contrashift.seeds import random_stream

# One probe misses a free entry about once in a million, so all three practically never do.
_PROBES = 3
_AGREEMENT = 1e-6
Entry = tuple[int, ...]
# For each axis: the known rows on it, by the rows on all other axes.
_Fibres = list[dict[Entry, set[int]]]

_WORD = 64


def determinacy_test(tensor: Tensor, families: Sequence[Numbering]) -> Callable[[Index], Bools]:
    """A function that says which of some entries are determined."""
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


def unsupported_entry(tensor: Tensor) -> Entry | None:
    """An unknown entry that breaks full support, or None if there is none."""
    return _search_matrix(tensor) if tensor.order == 2 else _search_tensor(tensor)


def _search_matrix(matrix: Tensor) -> Entry | None:
    """A user and an item that no path of three ratings joins. It tests 64 items at a time."""
    (users, items), (n_users, n_items) = matrix.index, matrix.shape
    for first in range(0, n_items, _WORD):
        width = min(_WORD, n_items - first)
        bits = np.zeros(n_items, np.uint64)
        bits[first : first + width] = np.uint64(1) << np.arange(width, dtype=np.uint64)
        raters = pass_bits(bits, items, users, n_users)
        reached = pass_bits(pass_bits(raters, users, items, n_items), items, users, n_users)
        missed = reached ^ np.uint64(2**width - 1)
        if missed.any():
            user = int(missed.argmax())
            return user, first + int(missed[user]).bit_length() - 1
    return None


def _search_tensor(tensor: Tensor) -> Entry | None:
    known = set(zip(*(rows.tolist() for rows in tensor.index), strict=True))
    fibres: _Fibres = [defaultdict(set) for _ in tensor.shape]
    for entry, axis in itertools.product(known, range(tensor.order)):
        fibres[axis][entry[:axis] + entry[axis + 1 :]].add(entry[axis])
    entries = itertools.product(*map(range, tensor.shape))
    return next((c for c in entries if c not in known and not _extends([c], 0, fibres)), None)


def _extends(face: list[Entry], axis: int, fibres: _Fibres) -> bool:
    """Whether `face` doubles along each remaining axis with known entries alone."""
    if axis == len(fibres):
        return True
    rows = set.intersection(*(fibres[axis].get(c[:axis] + c[axis + 1 :], set()) for c in face))
    return any(
        _extends(face + [(*c[:axis], row, *c[axis + 1 :]) for c in face], axis + 1, fibres)
        for row in rows
    )
