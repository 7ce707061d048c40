"""A check that a model which predicts ratings has learnt something worth explaining."""

import logging

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.models.base import Model, Retraining
from contrashift.models.own import OwnSettings
from contrashift.models.registry import predicts_ratings
from contrashift.seeds import random_stream

_log = logging.getLogger(__name__)

_MOST_USERS, _MOST_SCORES = 1000, 20_000_000
_HELD_OUT_SHARE = 0.1
# With fewer held-out ratings than this, chance would decide.
_FEWEST_HELD_OUT = 50
# The largest mean error, as a share of the ratings' standard deviation. Sound fits stay under 0.1.
_LARGEST_BIAS = 0.2


def warn_of_poor_fit(model: Model) -> None:
    """Warn if a model predicts held-out ratings worse than their mean, or far too high or low.

    That takes one retraining, without a tenth of the ratings of up to 1,000 users. Where those are
    too few, or the model was fitted elsewhere, the training ratings must do.
    """
    ratings = model.ratings
    # The mean fits equal ratings exactly.
    if not predicts_ratings(model) or not np.ptp(ratings.values):
        return
    random = random_stream("fit check")
    count = min(_MOST_USERS, max(1, _MOST_SCORES // ratings.n_items))
    users = np.sort(random.permutation(ratings.n_users)[:count])
    sampled = np.flatnonzero(np.isin(ratings.users, users))
    held_out = _held_out(model, sampled[random.random(len(sampled)) < _HELD_OUT_SHARE])
    is_fitted_elsewhere = model.settings.get("engine", "") is None
    if len(held_out) >= _FEWEST_HELD_OUT and not is_fitted_elsewhere:
        first, *others = users.tolist()
        scores = model.retrain([Retraining(first, held_out, sharing=others)])
        mean = np.delete(ratings.values, held_out).mean()
        _compare(model, users, scores, held_out, mean, "held-out")
    else:
        scores = np.array([model.scores(user) for user in users.tolist()])
        _compare(model, users, scores, sampled, ratings.values.mean(), "its training")


def _held_out(model: Model, drawn: Ints) -> Ints:
    """The drawn ratings whose user and item keep another, as no model can predict the rest."""
    is_known = np.ones(len(drawn), dtype=bool)
    for rows in (model.ratings.users, model.ratings.items):
        is_known &= np.isin(rows[drawn], np.delete(rows, drawn))
    return drawn[is_known]


def _compare(
    model: Model, users: Ints, scores: Floats, tested: Ints, mean: float, which: str
) -> None:
    """Warn if the ratings at the positions `tested` are predicted badly.

    `scores` has a row for each of `users`.
    """
    ratings = model.ratings
    predicted = scores[np.searchsorted(users, ratings.users[tested]), ratings.items[tested]]
    truth = ratings.values[tested]
    error, error_of_mean = (np.sqrt(np.mean((each - truth) ** 2)) for each in (predicted, mean))
    bias, chance = np.mean(predicted - truth), 2 * error / np.sqrt(len(truth))
    remedy = "more epochs" if model.name == "svd-biased" else "the model svd-biased"
    if isinstance(model.settings, OwnSettings):
        remedy = "setting its predicts_ratings to False if its scores only rank"
    if error > error_of_mean:
        fault = "worse than the mean rating does"
    elif abs(bias) - chance > _LARGEST_BIAS * error_of_mean:
        # Training in the file's order ends nearest to the last ratings.
        fault = f"{abs(bias):.2f} too {'high' if bias > 0 else 'low'} on average"
        remedy = f"shuffling a file that is sorted by rating, {remedy}"
    else:
        return
    _log.warning(
        f"{model.name} predicts {which} ratings {fault} (RMSE {error:.2f}; the mean rating has "
        f"{error_of_mean:.2f}), so its recommendations and explanations say little; try {remedy}, "
        "or ease for lists"
    )
