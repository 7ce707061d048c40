"""What explainers may ask about a model's insides.

It is apart from `Model` so that an edit here, or to an explainer, repeats no retraining.
The loss is the sum over ratings h of `ℓ_h = e_h² / 2`, plus the model's penalty on that rating.
"""

from abc import ABC, abstractmethod
from typing import Any, Protocol

from contrashift.arrays import Bools, Floats, Ints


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


class Probe(ABC):
    @abstractmethod
    def item_embeddings(self) -> Floats:
        """`q`, one row an item. Read-only, since users' explainers share it with ours."""

    @abstractmethod
    def nudge_defaults(self) -> dict[str, Any]:
        """The options of `nudge` to use where nothing is tuned."""

    @abstractmethod
    def nudge(self, users: Ints, items: Ints, **options: Any) -> Floats:
        """Contra+'s `p'_u` for each user, moved so that the user's item scores lower."""

    def ignores_item(self, user: int, item: int, **options: Any) -> bool:
        """Whether `nudge` with these options takes no account of the item."""
        return False

    @abstractmethod
    def user_parameters(self, user: int) -> Floats:
        """`θ_u`, the parameters that belong to this user alone."""

    @abstractmethod
    def user_gradients(self, user: int, items: Ints) -> Floats:
        """`∂s(u, i) / ∂θ_u`, one row an item."""

    @abstractmethod
    def penalty(self) -> float:
        """`λ`: each rating adds `λ ‖θ_u‖² / 2` to the loss."""

    @abstractmethod
    def curvature(self, damping: float) -> Curvature:
        """The Gauss-Newton matrix plus `damping · I`."""

    @abstractmethod
    def replay(self, user: int) -> Replay:
        """Raises `InputError` for a model whose training cannot be repeated."""
