"""Probes, through which explainers read a model's embeddings, gradients and training record.

A probe is apart from `Model` so that an edit here, or to an explainer, repeats no retraining. The
loss is the sum over ratings h of a term `ℓ_h` (see `losses`), plus the penalty on that rating.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol

import numpy as np

from contrashift.arrays import Bools, Floats, Ints
from contrashift.errors import InputError
from contrashift.models.base import Model
from contrashift.models.losses import Loss

# A method of `Probe` that a family may leave out.
Need = Literal[
    "item_embeddings",
    "nudge",
    "user_gradients",
    "loss",
    "curvature",
    "replay",
    "masked_scores",
    "traced_gains",
]

# From soft masks, which are rows of weights from 0 to 1 over a history: a score for each, and its
# slope in each weight.
SoftScore = Callable[[Floats], tuple[Floats, Floats]]

_MOST_CHECKPOINTS, _CHECKPOINT_BYTES = 20, 400e6

_NEEDS: dict[Need, str] = {
    "item_embeddings": "item embeddings",
    "nudge": "a user's embedding that can be nudged",
    "user_gradients": "gradients in the user's parameters",
    "loss": "a declared loss",
    "curvature": "the curvature of the loss",
    "replay": "a record of the training",
    "masked_scores": "scores under a masked history",
    "traced_gains": "checkpoints of the training",
}


class Curvature(Protocol):
    """The damped Gauss-Newton matrix H of the loss, over all parameters as one flat vector."""

    def score_gradient(self, user: int, item: int) -> Floats: ...

    def product(self, vector: Floats) -> Floats:
        """`H · vector`."""

    def precondition(self, vector: Floats) -> Floats:
        """A cheap, symmetric and positive definite stand-in for `H⁻¹ · vector`."""

    def loss_slopes(self, user: int, vector: Floats) -> Floats:
        """`vector · ∇ℓ_h` for each rating h in the user's history."""


class Replay(Protocol):
    """One user's training, redone against a record of everything else."""

    def scores(self, kept: Bools, items: Ints) -> Floats:
        """Predicted scores of `items`, one row for each row of `kept`, a mask over the history.

        A row that keeps everything gives the model's own scores.
        """


class Probe:
    """The base probe, which offers nothing. Each method that a family overrides meets a `Need`."""

    # Whether `replay` gives the scores of real retraining, by which explainers are judged.
    replays_exactly = False

    def __init__(self, model: Model) -> None:
        pass

    def offers(self, need: Need) -> bool:
        is_written = getattr(type(self), need) is not getattr(Probe, need)
        return is_written and not self.obstacle(need)

    def obstacle(self, need: Need) -> str | None:
        """Why this particular model cannot meet the need, and what would help."""
        return None

    def lacks(self, needs: Sequence[Need]) -> list[str]:
        """Those of `needs` that this probe does not offer, in words."""
        return [_NEEDS[need] for need in self._unmet(needs)]

    def obstacles(self, needs: Sequence[Need]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.obstacle, self._unmet(needs)))))

    def _unmet(self, needs: Sequence[Need]) -> list[Need]:
        unmet = [need for need in needs if not self.offers(need)]
        # With gradients and a loss, the user can be refitted to any mask: see `explain.masking`.
        if "masked_scores" in unmet and self.offers("user_gradients") and self.offers("loss"):
            unmet.remove("masked_scores")
        return unmet

    def item_embeddings(self) -> Floats:
        """The embeddings `q`, one row an item. Read-only, since all explainers share them."""
        raise _not_offered("item_embeddings")

    def embeddings_of(self, items: Ints) -> Floats:
        """Some rows of `item_embeddings`, for a model where all of them would take much memory."""
        return self.item_embeddings()[items]

    def nudge(self, users: Ints, items: Ints, **options: Any) -> Floats:
        """Contra+'s `p'_u` for each user, moved so that the user's item scores lower."""
        raise _not_offered("nudge")

    def nudge_defaults(self) -> dict[str, Any]:
        """The options of `nudge` to use where nothing is tuned."""
        return {}

    def ignores_item(self, user: int, item: int, **options: Any) -> bool:
        """Whether `nudge` with these options takes no account of the item."""
        return False

    def user_gradients(self, user: int, items: Ints) -> Floats:
        """`∂s(u, i) / ∂θ_u`, one row an item."""
        raise _not_offered("user_gradients")

    def user_parameters(self, user: int) -> Floats:
        """`θ_u`, the parameters that belong to this user alone. It goes with `user_gradients`."""
        raise _not_offered("user_gradients")

    def loss(self) -> Loss:
        """What training minimises, without the penalty."""
        raise _not_offered("loss")

    def penalty(self) -> float:
        """`λ`: each rating adds `λ ‖θ_u‖² / 2` to the loss."""
        return 0.0

    def user_penalties(self) -> Floats | float:
        """λ for each of the user's parameters, or one for all of them."""
        return self.penalty()

    def curvature(self, damping: float) -> Curvature:
        """The Gauss-Newton matrix plus `damping · I`."""
        raise _not_offered("curvature")

    def replay(self, user: int) -> Replay:
        """The replay of one user's training. `InputError` if the training cannot be repeated."""
        raise _not_offered("replay")

    def masked_scores(self, user: int, kept: Bools, items: Ints) -> Floats:
        """The scores of `items` under each mask, for a model whose input is the history."""
        raise _not_offered("masked_scores")

    def has_soft_scores(self) -> bool:
        """Whether `masked_scores` can be differentiated in the mask, as `soft_score` does."""
        return type(self).soft_score is not Probe.soft_score

    def soft_score(self, user: int, items: Ints, signs: Floats) -> SoftScore:
        """The sum of the items' masked scores times `signs`, as a function of soft masks."""
        raise _not_offered("masked_scores")

    def traced_gains(self, user: int, item: int) -> Floats:
        """`−rate · ∇ℓ_h · ∇s(u, i)` over the history, one row a checkpoint of the training."""
        raise _not_offered("traced_gains")

    def traced_gains_of(self, user: int, items: Ints) -> Floats:
        """`traced_gains` for several items. A model may share work between them."""
        return np.array([self.traced_gains(user, item) for item in items])


class GradientProbe(Probe):
    """The base for a model with gradients. By default its nudge is equation 6's descent."""

    _curvature: tuple[float, Curvature] | None = None

    def nudge_defaults(self) -> dict[str, Any]:
        return {"steps": 2000, "eta": 0.0005}

    def ignores_item(self, user: int, item: int, **options: Any) -> bool:
        return not self.user_gradients(user, np.array([item])).any()

    def curvature(self, damping: float) -> Curvature:
        # Only the latest is kept, since one can take a gigabyte.
        if self._curvature is None or self._curvature[0] != damping:
            self._curvature = damping, self._new_curvature(damping)
        return self._curvature[1]

    def _new_curvature(self, damping: float) -> Curvature:
        raise NotImplementedError


def kept_epochs(epochs: int, bytes_each: int) -> list[int]:
    """The epochs that are TracIn's checkpoints, from 0: all if they fit, else evenly spaced."""
    count = int(np.clip(_CHECKPOINT_BYTES // bytes_each, 1, min(epochs, _MOST_CHECKPOINTS)))
    return [(n * epochs) // count - 1 for n in range(1, count + 1)]


def _not_offered(need: Need) -> InputError:
    return InputError(f"this model does not offer {_NEEDS[need]}")
