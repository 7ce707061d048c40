"""Each method's error on held-out ratings."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from contrashift.arrays import Bools, Floats
from contrashift.completion.comparison import Estimator, why_not
from contrashift.completion.determined import determinacy_test
from contrashift.completion.tensor import Tensor, select
from contrashift.seeds import random_stream


def training_mask(entries: int, fraction: float, seed: int, repeat: int) -> Bools:
    """Which entries to train on. Within a repeat, a larger fraction contains the smaller ones."""
    ranks = random_stream("completion split", seed, repeat).permutation(entries)
    return ranks < max(1, round(fraction * entries))


def errors_on_split(
    matrix: Tensor,
    fraction: float,
    seed: int,
    repeat: int,
    methods: Sequence[str],
    fit: Callable[[str, Tensor], Estimator],
) -> Iterator[dict[str, Any]]:
    """One row a method. All are tested on the held-out entries that SC determines."""
    in_training = training_mask(len(matrix), fraction, seed, repeat)
    train = matrix.take(in_training)
    tested = ~in_training & determinacy_test(train, train.subtensors(1))(matrix.index)
    index, truth = select(matrix.index, tested), matrix.values[tested]
    for method in methods:
        note = why_not(method, matrix)
        errors = truth[:0] if note else fit(method, train).estimate(index) - truth
        split = {"method": method, "fraction": fraction, "repeat": repeat}
        yield split | error_row(errors, in_training, tested, note)


def error_row(errors: Floats, in_training: Bools, tested: Bools, note: str) -> dict[str, Any]:
    sizes = np.abs(errors) if len(errors) else np.array([np.nan])
    return {
        "rmse": np.sqrt(np.mean(sizes**2)),
        "mae": sizes.mean(),
        "max_error": sizes.max(),
        "tested": int(tested.sum()),
        "undetermined": int((~in_training & ~tested).sum()),
        "note": note or ("" if len(errors) else "not applicable: no held-out entry is determined"),
    }
