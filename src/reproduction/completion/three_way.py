"""Ratings by user, item and context: does the third axis help, and with which k?"""

from pathlib import Path

import numpy as np
import pandas as pd

from contrashift.arrays import Floats
from contrashift.completion.comparison import error_row, training_mask
from contrashift.completion.fit import METHODS, fit_tensor
from contrashift.completion.labels import labelled_tensor
from contrashift.completion.tensor import Index, Numbering, Tensor, select
from contrashift.data.reading.reader import read_entries
from contrashift.seeds import random_stream
from reproduction.completion.tables import summarise_errors

AXES = ("user", "item", "context")
# A matrix of each pair's mean rating; a shift for each id; a shift for each pair of ids.
MODELS = ("matrix", "k=2", "k=1")

_CONTEXT = ["Time", "Location", "Companion"]


def read_depaulmovie(path: Path) -> Tensor:
    """Read DePaulMovie, averaging repeats. A context is a time, place and companion, or `NA`."""
    entries = read_entries(path, axes=["userid", "itemid", *_CONTEXT], duplicates="mean")
    entries["context"] = entries.groupby(_CONTEXT, dropna=False).ngroup()
    return labelled_tensor(entries, ["userid", "itemid", "context"], "rating")[0]


def planted_tensor() -> Tensor:
    """Stars from an effect for each user and item, user and context, and item and context."""
    random, shape = random_stream("planted tensor"), (40, 30, 6)
    index = np.nonzero(random.random(shape) < 0.5)
    effects = (random.normal(0, 0.5, (*shape[:a], 1, *shape[a + 1 :])) for a in range(3))
    dense = sum(effects, random.normal(3.3, 0.3, shape))
    return Tensor(index, np.clip(np.rint(dense[index]), 1, 5), shape)


def three_way_errors(tensor: Tensor, fraction: float, repeats: int, seed: int) -> pd.DataFrame:
    """Each model's errors, on the held-out entries that all of them determine."""
    rows = []
    for repeat in range(repeats):
        in_training = training_mask(len(tensor), fraction, seed, repeat)
        train = tensor.take(in_training)
        errors = {
            (method, model): _estimate(train, method, model, tensor.index) - tensor.values
            for method in METHODS
            for model in MODELS
        }
        tested = ~in_training & np.isfinite(list(errors.values())).all(axis=0)
        for (method, model), error in errors.items():
            own = {"undetermined": int(np.isnan(error[~in_training]).sum())}
            measured = error_row(error[tested], in_training, tested, "") | own
            rows.append({"method": method, "model": model, "fraction": fraction} | measured)
    return summarise_errors(pd.DataFrame(rows), ["method", "model", "fraction"])


def _estimate(train: Tensor, method: str, model: str, index: Index) -> Floats:
    if model == "matrix":
        return fit_tensor(_without_context(train), method).estimate(index[:2])
    return fit_tensor(train, method, k=2 if model == "k=2" else 1).estimate(index)


def _without_context(tensor: Tensor) -> Tensor:
    pairs = Numbering(tensor.index, tensor.shape, (0, 1)).numbers
    _, examples, counts = np.unique(pairs, return_index=True, return_counts=True)
    means = np.bincount(pairs, tensor.values) / counts
    return Tensor(select(tensor.index[:2], examples), means, tensor.shape[:2])
