"""What defines one training of the MLP, whichever engine runs it."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np

from contrashift.arrays import Floats
from contrashift.errors import InputError
from contrashift.models.mlp import MOST_FACTORS

# Adam's constants, as in `torch.optim.Adam`.
BETA_1, BETA_2 = 0.9, 0.999

_DEVICES = ("cpu", "cuda")
_LEAST_STEPS_PER_EPOCH = 64
# Even the smooth recipe amplifies small differences if it goes on for much longer.
_MOST_CALM_STEPS = 6000
_FEWEST_SMOOTH_EPOCHS = 4


@dataclass(frozen=True)
class Settings:
    """The recipe of `mlp`. A model stores the fields, and its name stands for the rest."""

    model: ClassVar[str] = "mlp"
    smooth: ClassVar[bool] = False
    epsilon: ClassVar[float] = 1e-8

    factors: int = 32
    seed: int = 0
    learning_rate: float = 0.01
    epochs: int = 6
    batch_size: int = 1024
    device: str = "cpu"
    # On cuda, the size of each group. It decides the rounding, so a model keeps the one it had.
    replicas: int | None = None

    def __post_init__(self) -> None:
        for name, least in (("factors", 1), ("seed", 0), ("epochs", 1), ("batch_size", 1)):
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
                raise InputError(f"{name} must be an integer of at least {least}, not {value!r}")
            object.__setattr__(self, name, int(value))
        if self.factors > MOST_FACTORS:
            raise InputError(
                f"the MLP takes at most {MOST_FACTORS} factors, not {self.factors}: its training "
                "time grows with their square"
            )
        rate: Any = self.learning_rate
        if not isinstance(rate, Real) or not 0 < float(rate) < math.inf:
            raise InputError(f"learning_rate must be a positive number, not {rate!r}")
        object.__setattr__(self, "learning_rate", float(rate))
        if self.device not in _DEVICES:
            raise InputError(f"device must be {' or '.join(_DEVICES)}, not {self.device!r}")
        if self.replicas is not None and not (
            self.device == "cuda" and type(self.replicas) is int and self.replicas >= 1
        ):
            raise InputError(
                f"replicas is a count for cuda alone, not {self.replicas!r} for {self.device}"
            )

    @classmethod
    def completed(cls, given: Mapping[str, Any], n_ratings: int) -> Self:
        """Fill in the defaults. Few ratings get small batches, or they would get too few steps."""
        known = [field.name for field in fields(cls)]
        for name in given.keys() - known:
            raise InputError(f"unknown MLP setting {name!r}; choose from {', '.join(known)}")
        batch_size = min(cls.batch_size, max(1, n_ratings // _LEAST_STEPS_PER_EPOCH))
        settings = cls(**{"batch_size": batch_size, **given})
        return settings if "epochs" in given else settings.shortened(n_ratings)

    def stored(self) -> dict[str, Any]:
        """Without what is unset, since a model's fingerprint hashes this."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def steps_per_epoch(self, n_ratings: int) -> int:
        return -(-n_ratings // self.batch_size)

    def shortened(self, n_ratings: int) -> Self:
        """With no more epochs than suit the recipe on so many ratings."""
        return self

    def rates(self, n_ratings: int) -> Floats:
        """The learning rate of each step of the whole training."""
        return np.full(self.epochs * self.steps_per_epoch(n_ratings), self.learning_rate)


@dataclass(frozen=True)
class SmoothSettings(Settings):
    """The recipe of `mlp-smooth`, under which a small change of the data stays small."""

    model: ClassVar[str] = "mlp-smooth"
    smooth: ClassVar[bool] = True
    epsilon: ClassVar[float] = 1e-3

    epochs: int = 12

    def shortened(self, n_ratings: int) -> Self:
        most = max(_FEWEST_SMOOTH_EPOCHS, _MOST_CALM_STEPS // self.steps_per_epoch(n_ratings))
        return replace(self, epochs=min(self.epochs, most))

    def rates(self, n_ratings: int) -> Floats:
        """A straight fall from twice `learning_rate` to 0: as far in all as the constant rate."""
        constant = super().rates(n_ratings)
        return 2 * constant * (1 - np.arange(len(constant)) / len(constant))


RECIPES = {recipe.model: recipe for recipe in (Settings, SmoothSettings)}
