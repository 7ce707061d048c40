"""Figures 1 to 6: error on held-out ratings against the training fraction."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Bools, Floats
from contrashift.completion.determined import determinacy_test
from contrashift.completion.tensor import Tensor, select
from contrashift.evaluation.completion.methods import Methods, why_not
from contrashift.seeds import random_stream

PREDICTORS = ("sc", "uc", "svd", "svd-biased", "baseline", "sc-svd", "centred-svd")


def training_mask(entries: int, fraction: float, seed: int, repeat: int) -> Bools:
    """Within a repeat a larger fraction contains the smaller ones, so fractions are paired too."""
    ranks = random_stream("completion split", seed, repeat).permutation(entries)
    return ranks < max(1, round(fraction * entries))


def split_errors(matrix: Tensor, fraction: float, repeats: int, methods: Methods) -> pd.DataFrame:
    """One row a repeat and method."""
    splits = (errors_on_split(matrix, fraction, repeat, methods) for repeat in range(repeats))
    return pd.DataFrame([row for rows in splits for row in rows])


def errors_on_split(
    matrix: Tensor,
    fraction: float,
    repeat: int,
    methods: Methods,
    names: Sequence[str] = PREDICTORS,
) -> Iterator[dict[str, Any]]:
    """One row a method. All are tested on the held-out entries that SC determines."""
    in_training = training_mask(len(matrix), fraction, methods.seed, repeat)
    train = matrix.take(in_training)
    tested = ~in_training & determinacy_test(train, train.subtensors(1))(matrix.index)
    index, truth = select(matrix.index, tested), matrix.values[tested]
    for method in names:
        note = why_not(method, matrix)
        errors = truth[:0] if note else methods.fit(method, train).estimate(index) - truth
        split = {"method": method, "fraction": fraction, "repeat": repeat}
        yield split | measure(errors, in_training, tested, note)


def measure(errors: Floats, in_training: Bools, tested: Bools, note: str) -> dict[str, Any]:
    sizes = np.abs(errors) if len(errors) else np.array([np.nan])
    return {
        "rmse": np.sqrt(np.mean(sizes**2)),
        "mae": sizes.mean(),
        "max_error": sizes.max(),
        "tested": int(tested.sum()),
        "undetermined": int((~in_training & ~tested).sum()),
        "note": note or ("" if len(errors) else "not applicable: no held-out entry is determined"),
    }
