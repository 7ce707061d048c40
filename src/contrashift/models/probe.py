"""What explainers may ask about a model's insides.

It is apart from `Model` so that an edit here, or to an explainer, repeats no retraining.
The loss is the sum over ratings h of `ℓ_h = e_h² / 2`, plus the model's penalty on that rating.
"""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from contrashift.arrays import Bools, Floats, Ints
from contrashift.errors import InputError
from contrashift.models.base import Model

# A method of `Probe` that a family may leave out.
Need = Literal["item_embeddings", "nudge", "user_gradients", "curvature", "replay"]

_NEEDS: dict[Need, str] = {
    "item_embeddings": "item embeddings",
    "nudge": "a user's embedding that can be nudged",
    "user_gradients": "gradients in the user's parameters",
    "curvature": "the curvature of the loss",
    "replay": "a record of the training",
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
    """Offers nothing. A family's probe overrides what it can, and so unlocks the methods."""

    def __init__(self, model: Model) -> None:
        pass

    def lacks(self, needs: Sequence[Need]) -> list[str]:
        """Those of `needs` that this probe does not offer, in words."""
        return [_NEEDS[n] for n in needs if getattr(type(self), n) is getattr(Probe, n)]

    def item_embeddings(self) -> Floats:
        """`q`, one row an item. Read-only, since users' explainers share it with ours."""
        raise _not_offered("item_embeddings")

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

    def penalty(self) -> float:
        """`λ`: each rating adds `λ ‖θ_u‖² / 2` to the loss."""
        return 0.0

    def curvature(self, damping: float) -> Curvature:
        """The Gauss-Newton matrix plus `damping · I`."""
        raise _not_offered("curvature")

    def replay(self, user: int) -> Replay:
        """Raises `InputError` for a model whose training cannot be repeated."""
        raise _not_offered("replay")


def _not_offered(need: Need) -> InputError:
    return InputError(f"this model does not offer {_NEEDS[need]}")
