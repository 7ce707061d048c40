"""Whether a model has learnt anything that is worth explaining."""

import logging

import numpy as np

from contrashift.models.base import Model

_log = logging.getLogger(__name__)

_MOST_USERS = 200


def warn_of_poor_fit(model: Model) -> None:
    """Warn if the mean rating predicts the training ratings better than the model does.

    Both are measured on the ratings of up to 200 evenly spaced users.
    """
    ratings = model.ratings
    users = np.unique(np.linspace(0, ratings.n_users - 1, _MOST_USERS).astype(int)).tolist()
    histories = [ratings.history(user) for user in users]
    scores = [model.scores(u)[ratings.items[h]] for u, h in zip(users, histories, strict=True)]
    values = ratings.values[np.concatenate(histories)]
    error = np.sqrt(np.mean((np.concatenate(scores) - values) ** 2))
    error_of_mean = np.sqrt(np.mean((ratings.values.mean() - values) ** 2))
    # Equal ratings, which the mean fits exactly, have had their own warning.
    if error > error_of_mean > 0:
        remedy = "the model svd-biased, which starts from the mean, " * (model.name != "svd-biased")
        _log.warning(
            "%s fits its training ratings worse than their mean does (RMSE %.2f against %.2f), so "
            "its recommendations and explanations say little; try %s",
            *(model.name, error, error_of_mean, f"{remedy}{'or ' * bool(remedy)}more epochs"),
        )
