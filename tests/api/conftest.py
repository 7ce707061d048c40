import numpy as np
import pandas as pd
import pytest

import contrashift


@pytest.fixture(scope="session")
def frame(planted):
    users, items = np.array(planted.user_ids, int), np.array(planted.item_ids, int)
    columns = {"user": users[planted.users], "item": items[planted.items]}
    return pd.DataFrame({**columns, "rating": planted.values})


@pytest.fixture(scope="session")
def recommender(frame):
    return contrashift.train(frame, factors=8, seed=3)


@pytest.fixture(scope="session")
def fit_surprise():
    """Gives Surprise's SVD with `recommender`'s size and seed, without some (user, item) pairs."""
    surprise = pytest.importorskip("surprise")

    def fit(frame, without=(), **settings):
        reader = surprise.Reader(rating_scale=(frame["rating"].min(), frame["rating"].max()))
        trainset = surprise.Dataset.load_from_df(frame, reader).build_full_trainset()
        for user, item in without:
            history = trainset.ur[trainset.to_inner_uid(user)]
            history[:] = [pair for pair in history if pair[0] != trainset.to_inner_iid(item)]
        return surprise.SVD(n_factors=8, random_state=3, **settings).fit(trainset)

    return fit


@pytest.fixture(scope="session")
def ranked_by():
    """Gives a user's unrated items with Surprise's scores, best first."""

    def ranked(svd, frame, user):
        unrated = set(frame["item"]) - set(frame["item"][frame["user"] == user])
        scores = {str(item): svd.predict(user, item, clip=False).est for item in unrated}
        return pd.Series(scores).sort_values(ascending=False)

    return ranked
