"""Times a few retrainings, to scale the reference core's times to this machine."""

import functools
import time

import numpy as np

from contrashift.data.datasets import Counts
from contrashift.data.planted import planted_ratings
from contrashift.models.base import Retraining
from contrashift.models.registry import train_model
from planning.sizes import ModelSize

_FACTORS = 32
_EPOCHS = {"svd": 20, "mlp": 2}
_RETRAININGS, _REPEATS = 4, 3


@functools.cache
def slowness(family: str) -> float:
    """This machine's time for a retraining, divided by the reference core's."""
    ratings = planted_ratings(users=3000, items=500)
    model = train_model(family, ratings, {"factors": _FACTORS, "epochs": _EPOCHS[family]})
    retrainings = [Retraining(0, np.array([position])) for position in range(_RETRAININGS)]
    seconds = []
    for _ in range(_REPEATS):
        started = time.process_time()
        model.retrain(retrainings)
        seconds.append((time.process_time() - started) / _RETRAININGS)
    data = Counts(len(ratings), ratings.n_users, ratings.n_items)
    return min(seconds) / ModelSize(family, data, _FACTORS, _EPOCHS[family]).training_seconds
