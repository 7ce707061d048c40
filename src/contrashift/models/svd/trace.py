"""SVD's gradients at checkpoints of its training, for TracIn."""

import numpy as np

from contrashift.arrays import Floats
from contrashift.errors import InputError
from contrashift.models.base import Retraining
from contrashift.models.checkpoints import kept_epochs
from contrashift.models.svd.engine import CompiledEngine
from contrashift.models.svd.model import Svd


class SvdTrace:
    """Made by training once more. Each array has the checkpoint as its first axis."""

    def __init__(self, model: Svd) -> None:
        if model.settings.is_fitted_elsewhere:
            raise InputError("this model was fitted elsewhere, so its training has no checkpoints")
        self._model = model
        size = sum(array.nbytes for array in model.parameters.values())
        wanted = kept_epochs(model.settings.epochs, size)
        engine = CompiledEngine(model.ratings, model.settings, model.biased)
        states = enumerate(engine.epochs([Retraining(0, np.empty(0, dtype=np.int64))]), -1)
        kept = [state.parameters(0) for epoch, state in states if epoch in wanted]
        self._at = {name: np.stack([each.pop(name) for each in kept]) for name in model.parameters}

    def gains(self, user: int, item: int) -> Floats:
        """A rating and the score share only the user's parameters."""
        model, at = self._model, self._at
        positions = model.ratings.history(user)
        history = model.ratings.items[positions]
        q_h, q_i, p_u = (
            a.astype(float) for a in (at["q"][:, history], at["q"][:, item], at["p"][:, user])
        )
        b_u = at["b_u"][:, user].astype(float)
        scores = np.einsum("chf,cf->ch", q_h, p_u) + at["b_i"][:, history]
        errors = model.ratings.values[positions] - scores - (at["mean"] + b_u)[:, None]
        overlaps = np.einsum("chf,cf->ch", q_h, q_i) + model.biased
        decay = model.settings.regularisation * ((p_u * q_i).sum(axis=1) + b_u)
        return model.settings.learning_rate * (errors * overlaps - decay[:, None])
