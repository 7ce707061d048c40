"""Full support (definition 3.3): each unknown entry is the one missing vertex of a hypercube."""

import itertools
from collections import defaultdict

import numpy as np

from contrashift.completion.kernels import pass_bits
from contrashift.completion.tensor import Tensor

Cell = tuple[int, ...]
# For each axis: the known rows on it, by the rows on all other axes.
_Fibres = list[dict[Cell, set[int]]]

_WORD = 64


def unsupported_entry(tensor: Tensor) -> Cell | None:
    """An unknown entry without such a hypercube, or None if the tensor is fully supported."""
    return _search_matrix(tensor) if tensor.order == 2 else _search_tensor(tensor)


def _search_matrix(matrix: Tensor) -> Cell | None:
    """A user must be within three ratings of each item. One bit an item follows 64 at a time."""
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


def _search_tensor(tensor: Tensor) -> Cell | None:
    known = set(zip(*(rows.tolist() for rows in tensor.index), strict=True))
    fibres: _Fibres = [defaultdict(set) for _ in tensor.shape]
    for cell, axis in itertools.product(known, range(tensor.order)):
        fibres[axis][cell[:axis] + cell[axis + 1 :]].add(cell[axis])
    cells = itertools.product(*map(range, tensor.shape))
    return next((c for c in cells if c not in known and not _extends([c], 0, fibres)), None)


def _extends(face: list[Cell], axis: int, fibres: _Fibres) -> bool:
    """Whether `face` doubles along each remaining axis with known entries alone."""
    if axis == len(fibres):
        return True
    rows = set.intersection(*(fibres[axis].get(c[:axis] + c[axis + 1 :], set()) for c in face))
    return any(
        _extends(face + [(*c[:axis], row, *c[axis + 1 :]) for c in face], axis + 1, fibres)
        for row in rows
    )
