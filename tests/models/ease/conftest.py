from dataclasses import replace

import numpy as np
import pytest

from contrashift.data.planted import planted_ratings
from contrashift.models.registry import train_model


@pytest.fixture(scope="session")
def by_definition():
    """Gives all users' rows of X and the weights B, by a fresh inverse without some positions."""

    def fit(model, removed=()):
        ratings = model.ratings
        table = np.full((ratings.n_users, ratings.n_items), np.nan)
        table[ratings.users, ratings.items] = ratings.values

        table[ratings.users[list(removed)], ratings.items[list(removed)]] = np.nan
        counts = np.maximum((~np.isnan(table)).sum(axis=1, keepdims=True), 1)
        # On five stars σ is 1.
        x = np.nan_to_num(1 + (table - np.nansum(table, axis=1, keepdims=True) / counts) / 2)
        p = np.linalg.inv(x.T @ x + model.settings["penalty"] * np.eye(ratings.n_items))
        return x, np.eye(ratings.n_items) - p / p.diagonal()

    return fit


@pytest.fixture(scope="session", params=["more users", "more items", "clicks"])
def ease(request):
    ratings = planted_ratings(users=60 if request.param == "more items" else 100, items=80)
    if request.param == "clicks":
        ratings = replace(ratings, values=np.ones(len(ratings)), kind="clicks")
    return train_model("ease", ratings, {"penalty": 20})
