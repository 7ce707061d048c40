"""Makes a `Recommender`, by training a model or from one that Surprise has fitted."""

from dataclasses import replace
from typing import Any, Unpack

from contrashift.api.inputs import as_ratings
from contrashift.api.keywords import EASE_KEYWORDS, Keywords, documents_keywords, split_keywords
from contrashift.api.recommender import Recommender
from contrashift.data.ratings import Ratings
from contrashift.data.reading.reader import Source, Titles
from contrashift.errors import InputError
from contrashift.models.fit_check import warn_of_poor_fit
from contrashift.models.own import Fit
from contrashift.models.registry import train_model
from contrashift.models.svd import fitted


@documents_keywords
def train(
    ratings: Ratings | Source,
    model: str | Fit | None = None,
    *,
    titles: Titles | None = None,
    device: str = "cpu",
    **keywords: Unpack[Keywords],
) -> Recommender:
    """Train a model on `Ratings`, or on whatever `read_ratings` takes.

    `model` is a built-in name, or your own function `fit(ratings, kept, seed)`. It is `ease`,
    whose settings are `penalty` and `max_items`, unless one of the others asks for `svd`. That is
    by default Surprise's `SVD(n_factors=32, biased=False, random_state=0)`.

    With `device="cuda"`, the SVDs and MLPs are trained and retrained on an NVIDIA GPU.
    """
    settings, options = split_keywords(keywords)
    of_ease, others = settings.keys() & EASE_KEYWORDS, settings.keys() - EASE_KEYWORDS
    ratings = as_ratings(ratings, titles, **options)
    if model is None:
        if of_ease and others:
            raise InputError(
                f"{min(of_ease)} is for ease, and {min(others)} asks for svd: give only one"
            )
        if others and ratings.kind == "clicks":
            raise InputError(
                f"{min(others)} asks for svd, which needs ratings, and these data are clicks; "
                "leave it out for ease, or choose the model bpr"
            )
        model = "svd" if others else "ease"
    trained = train_model(model, ratings, {"seed": 0, "device": device} | settings)
    warn_of_poor_fit(trained)
    return Recommender(trained, ratings)


def from_surprise(svd: Any, *, titles: Titles | None = None) -> Recommender:
    """Take a fitted `surprise.SVD` as it is, to explain it without training again."""
    model = fitted.from_surprise(svd)
    warn_of_poor_fit(model)
    ratings = as_ratings(model.ratings, titles)
    return Recommender(replace(model, ratings=ratings), ratings)
