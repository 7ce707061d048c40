"""A user's model as a model of the study.

What `fit` returns could be stored only as a pickle. So the file holds a few users' scores, and a
job that loads it calls `fit` again and must find the same.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.models.base import NOTHING_REMOVED, Model, Retraining
from contrashift.models.own import Fit, OwnSettings
from contrashift.models.own.fitted import Fitted, check_users
from contrashift.processes import in_processes


class OwnModel(Model):
    settings: OwnSettings

    @classmethod
    def train(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        """Fit the model, and twice more to check that it repeats itself and heeds `kept`."""
        model = cls(name, ratings, OwnSettings.checked(name, settings), {})
        scores = model.parameters["scores"] = model._fit().scores_of(model._check_users)
        model.fitted  # noqa: B018
        halves = np.concatenate([ratings.history(user)[1::2] for user in model._check_users])
        if len(halves) and np.array_equal(model._fit(halves).scores_of(model._check_users), scores):
            raise InputError(
                f"the model {name!r} gives the same scores without {len(halves)} of the ratings: "
                "fit(ratings, kept, seed) must train on those alone for which `kept` is true. To "
                "benchmark a model that is already trained, use `masking_only`"
            )
        return model

    @classmethod
    def train_once(cls, name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Self:
        model = cls(name, ratings, OwnSettings.checked(name, settings), {})
        model.fitted = model._fit(once=True)
        model.parameters["scores"] = model.fitted.scores_of(model._check_users)
        return model

    @cached_property
    def fitted(self) -> Fitted:
        """The model fitted afresh, and checked against the stored scores."""
        fitted = self._fit()
        if gap := np.abs(fitted.scores_of(self._check_users) - self.parameters["scores"]).max():
            raise InputError(
                f"the training of the model {self.name!r} does not repeat itself: with the same "
                f"ratings and seed, scores differ by up to {gap:.1e}, which would pass for the "
                "effect of a removal. If it was trained on another kind of CPU, as on a cluster "
                "that mixes AVX2 and AVX-512 nodes, BLAS rounds differently here: export "
                "OPENBLAS_CORETYPE=Haswell for the whole run, or keep to one kind of node, and "
                "delete the model's model.npz (see docs/cluster.md). Otherwise draw every random "
                "number from `seed`, and iterate over no set of strings. If a module that it "
                "imports was edited, train it again"
            )
        return fitted

    def scores(self, user: int, p_u: Floats | None = None) -> Floats:
        if p_u is None:
            return self.fitted.scores(user)
        if self.fitted.differentiable:
            return self.fitted.differentiable.scores_at(user, p_u, self.ratings.n_items)
        if not self.fitted.factors:
            raise InputError(f"the model {self.name!r} has no user's embedding to replace")
        p, q = self.fitted.factors
        return self.fitted.scores(user) + q @ (p_u - p[user])

    @property
    def only_ranks(self) -> bool:
        own = self.fitted.returned
        return getattr(own, "loss", None) == "bpr" or not getattr(own, "predicts_ratings", True)

    @cached_property
    def fits_ratings(self) -> bool:
        """Whether its scores are nearer to the ratings than their mean is. A ranker's are not."""
        if self.only_ranks:
            return False
        ratings, users = self.ratings, self._check_users
        histories = [ratings.history(user) for user in users]
        scores = [self.scores(u)[ratings.items[h]] for u, h in zip(users, histories, strict=True)]
        values = ratings.values[np.concatenate(histories)]
        errors = (np.concatenate(scores) - values, ratings.values.mean() - values)
        return bool(np.linalg.norm(errors[0]) < np.linalg.norm(errors[1]))

    def retrain(self, retrainings: Sequence[Retraining], threads: int = 1) -> Floats:
        # A worker runs a user's file itself, but is sent a function that came from none.
        fit = None if self.settings.digest else self.settings.function()
        jobs = [(self.name, self.settings, fit, self.ratings, each) for each in retrainings]
        if threads == 1 or len(jobs) == 1:
            rows = [_retrained(*job) for job in jobs]
        else:
            # Processes, since users' code holds the interpreter's lock and seeds global streams.
            rows = in_processes(_retrained, jobs, threads)
        return np.concatenate([np.empty((0, self.ratings.n_items)), *rows])

    @cached_property
    def _check_users(self) -> list[int]:
        return check_users(self.ratings)

    def _fit(self, removed: Ints = NOTHING_REMOVED.removed, once: bool = False) -> Fitted:
        fit, seed = self.settings.function(), self.settings.seed
        return Fitted(self.name, fit, self.ratings, removed, seed, once)


MODEL = OwnModel


def _retrained(
    name: str, settings: OwnSettings, fit: Fit | None, ratings: Ratings, work: Retraining
) -> Floats:
    seed = settings.seed if work.seed is None else work.seed
    return Fitted(name, fit or settings.function(), ratings, work.removed, seed).scores_of(
        work.users
    )
