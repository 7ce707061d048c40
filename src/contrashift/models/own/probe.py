"""The probes of a user's model. Which one it gets depends on what its `fit` returned.

What is offered has been tried on a few pairs, so that no method fails after hours of retraining.
"""

import sys
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from contrashift.arrays import Bools, Floats, Ints, read_only
from contrashift.errors import InputError
from contrashift.models.factor_probe import FactorProbe
from contrashift.models.losses import LOSSES, Loss
from contrashift.models.own.model import OwnModel
from contrashift.models.probe import Curvature, GradientProbe, Need, Probe, SoftScore

_THROUGH_USER = ("nudge", "user_gradients", "curvature", "masked_scores")


class OwnProbe(Probe):
    """The probe of a model that does not show its users' parameters."""

    _model: Any

    def __init__(self, model: OwnModel) -> None:
        self._model, self._fitted, self._own = model, model.fitted, model.fitted.returned

    def offers(self, need: Need) -> bool:
        if need == "masked_scores":
            return self._reads_masks
        return super().offers(need)

    def obstacle(self, need: Need) -> str | None:
        if need == "item_embeddings":
            try:
                self.item_embeddings()
            except InputError as error:
                return str(error)
        if need in _THROUGH_USER and self._fitted.users_obstacle:
            return self._fitted.users_obstacle
        if need in ("loss", "curvature", "masked_scores") and self._loss is None:
            names = '"bpr"' if self._model.ratings.kind == "clicks" else '"squared" or "bpr"'
            return f"set its attribute `loss` to {names}, if that is what it is trained on"
        return None

    def item_embeddings(self) -> Floats:
        return read_only(self._item_factors)

    def masked_scores(self, user: int, kept: Bools, items: Ints) -> Floats:
        if not hasattr(self._own, "masked_scores"):
            return super().masked_scores(user, kept, items)
        scores = self._own.masked_scores(user, kept.copy(), items)
        return self._fitted.checked("masked_scores", scores, len(kept), len(items))

    def has_soft_scores(self) -> bool:
        return self._differentiates_masks

    def soft_score(self, user: int, items: Ints, signs: Floats) -> SoftScore:
        from contrashift.models.own.autograd import soft_masked_score

        return partial(soft_masked_score, self._own, user, items, signs)

    def loss(self) -> Loss:
        return self._loss or super().loss()

    def penalty(self) -> float:
        penalty = getattr(self._own, "penalty", 0.0)
        if not isinstance(penalty, Real) or not float(penalty) >= 0:
            raise InputError(
                f"penalty of the model {self._model.name!r} must be a number of at least 0, "
                f"not {penalty!r:.80}"
            )
        return float(penalty)

    @cached_property
    def _item_factors(self) -> Floats:
        return self._fitted.item_factors()

    @cached_property
    def _reads_masks(self) -> bool:
        if not hasattr(self._own, "masked_scores"):
            return False
        count = len(self._model.ratings.history(0))
        self.masked_scores(0, np.arange(count) >= np.array([[0], [1], [count]]), np.arange(2))
        return True

    @cached_property
    def _differentiates_masks(self) -> bool:
        """Whether autograd can follow `masked_scores` from a tensor of masks, by a trial."""
        if "torch" not in sys.modules or not self._reads_masks:
            return False
        count = len(self._model.ratings.history(0))
        try:
            self.soft_score(0, np.arange(1), np.ones(1))(np.full((2, count), 0.5))
        except Exception:
            # Code that is written for arrays can fail on a tensor in any way.
            return False
        return True

    @cached_property
    def _loss(self) -> Loss | None:
        """The declared loss, or else squared error if the model fits its ratings."""
        name = getattr(self._own, "loss", None)
        # Many modules have a method or an nn.Module called `loss`, which declares nothing.
        if not isinstance(name, str):
            name = "squared" if self._model.fits_ratings else None
        if name is None:
            return None
        if name not in LOSSES:
            raise InputError(
                f"loss of the model {self._model.name!r} must be one of {', '.join(LOSSES)}, not "
                f"{name!r:.80}; leave it out if the model is trained on another"
            )
        if name == "squared" and self._model.ratings.kind == "clicks":
            raise InputError(
                f'loss "squared" of the model {self._model.name!r} is over the ratings alone, and '
                "a model of clicks also learns from the items not chosen: leave `loss` out"
            )
        self.penalty()
        return LOSSES[name]


class ArrayProbe(OwnProbe, FactorProbe):
    """The probe of a model whose scores are its factors' dot products plus biases."""

    def __init__(self, model: OwnModel, p: Floats, q: Floats) -> None:
        OwnProbe.__init__(self, model)
        FactorProbe.__init__(self, model, p, q)

    def _target_scores(self, users: Ints, items: Ints, stars: float) -> Floats | float:
        if self._model.fits_ratings:
            return self._model.ratings.from_stars(stars)
        return super()._target_scores(users, items, stars)


class TorchProbe(OwnProbe, GradientProbe):
    """The probe of a torch module that autograd can follow from `user_embedding` to the scores."""

    def __init__(self, model: OwnModel) -> None:
        super().__init__(model)
        self._autograd = self._fitted.differentiable

    def obstacle(self, need: Need) -> str | None:
        return super().obstacle(need) or (self._second_order if need == "curvature" else None)

    def nudge(self, users: Ints, items: Ints, **options: Any) -> Floats:
        return self._autograd.descended(users, items, **options)

    def user_gradients(self, user: int, items: Ints) -> Floats:
        return self._autograd.user_gradients(np.full(len(items), user), items)

    def user_parameters(self, user: int) -> Floats:
        return self._p[user]

    def _new_curvature(self, damping: float) -> Curvature:
        if not self.offers("curvature"):
            return Probe.curvature(self, damping)
        return self._autograd.curvature(self._model.ratings, self.loss(), self.penalty(), damping)

    @cached_property
    def _second_order(self) -> str | None:
        return self._autograd.curvature_obstacle()

    @cached_property
    def _p(self) -> Floats:
        return self._fitted.checked("user_embedding", self._own.user_embedding.weight, -1, -1)


def own_probe(model: OwnModel) -> OwnProbe:
    if model.fitted.differentiable:
        return TorchProbe(model)
    factors = model.fitted.factors
    return ArrayProbe(model, *factors) if factors else OwnProbe(model)


PROBE = own_probe
