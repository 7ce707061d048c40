"""The Contra+ paper's neural model, in two training recipes: `mlp` and `mlp-smooth`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from contrashift.arrays import Floats
from contrashift.errors import InputError
from contrashift.models.family import COUNT, POSITIVE, Family, Option, values_to_try
from contrashift.models.settings import EPOCHS, FACTORS, Settings, setting

# The GPU's kernels keep a whole layer in shared memory.
MOST_FACTORS_ON_GPU = 128
# Raise it when the GPU's engine comes to round differently. Models of the CPU are not affected.
GPU_ENGINE = 2

_DEVICES = ("cpu", "cuda")
_SEED = COUNT | {"minimum": 0}
_FEWEST_STEPS_PER_EPOCH = 64
# Even the smooth recipe amplifies small differences if it goes on for much longer.
_MOST_SMOOTH_STEPS = 6000
_FEWEST_SMOOTH_EPOCHS = 4


@dataclass(frozen=True, eq=False)
class MlpSettings(Settings):
    """The recipe of `mlp`. A model's file stores the fields, and its name implies the rest."""

    model: ClassVar[str] = "mlp"
    smooth: ClassVar[bool] = False
    epsilon: ClassVar[float] = 1e-8

    factors: int = setting(32, FACTORS)
    seed: int = setting(0, _SEED)
    learning_rate: float = setting(0.01, POSITIVE)
    epochs: int = setting(6, EPOCHS)
    batch_size: int = setting(1024, COUNT)
    device: str = setting("cpu", {"enum": _DEVICES})
    # The `GPU_ENGINE` that trained a model on cuda. Only that one can repeat its training.
    gpu_engine: int | None = None
    # Stored by the first GPU engine, and so part of its models' fingerprints. It has no effect.
    replicas: int | None = None

    @classmethod
    def checked(cls, model: str, given: Mapping[str, Any]) -> Self:
        chosen = {name: given[name] for name in given if name not in ("gpu_engine", "replicas")}
        settings = super().checked(model, chosen)
        if settings.device == "cpu":
            return settings
        if settings.factors > MOST_FACTORS_ON_GPU:
            raise InputError(
                f"on cuda the MLP takes at most {MOST_FACTORS_ON_GPU} factors, not "
                f"{settings.factors}: lower them, or set device to cpu"
            )
        return replace(settings, gpu_engine=GPU_ENGINE)

    @classmethod
    def completed(cls, given: Mapping[str, Any], n_ratings: int) -> Self:
        """Fill in the defaults. Few ratings get small batches, or they would get too few steps."""
        batch_size = min(cls.batch_size, max(1, n_ratings // _FEWEST_STEPS_PER_EPOCH))
        settings = cls.checked(cls.model, {"batch_size": batch_size, **given})
        return settings if "epochs" in given else settings.with_capped_epochs(n_ratings)

    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in super().stored().items() if value is not None}

    def steps_per_epoch(self, n_ratings: int) -> int:
        return -(-n_ratings // self.batch_size)

    def with_capped_epochs(self, n_ratings: int) -> Self:
        """These settings with no more epochs than suit the recipe on so many ratings."""
        return self

    def rates(self, n_ratings: int) -> Floats:
        """The learning rate of each step of the whole training."""
        return np.full(self.epochs * self.steps_per_epoch(n_ratings), self.learning_rate)


@dataclass(frozen=True, eq=False)
class SmoothSettings(MlpSettings):
    """The recipe of `mlp-smooth`, under which a small change of the data has a small effect."""

    model: ClassVar[str] = "mlp-smooth"
    smooth: ClassVar[bool] = True
    epsilon: ClassVar[float] = 1e-3

    epochs: int = setting(12, EPOCHS)

    def with_capped_epochs(self, n_ratings: int) -> Self:
        most = max(_FEWEST_SMOOTH_EPOCHS, _MOST_SMOOTH_STEPS // self.steps_per_epoch(n_ratings))
        return replace(self, epochs=min(self.epochs, most))

    def rates(self, n_ratings: int) -> Floats:
        """Rates that fall linearly from twice `learning_rate` to 0, so that it is their mean."""
        constant = super().rates(n_ratings)
        return 2 * constant * (1 - np.arange(len(constant)) / len(constant))


RECIPES = {recipe.model: recipe for recipe in (MlpSettings, SmoothSettings)}


def _lists(**items: Mapping[str, Any]) -> dict[str, Any]:
    keys = {k: {"type": "array", "uniqueItems": True, "items": each} for k, each in items.items()}
    return {"type": "object", "additionalProperties": False, "properties": keys}


def _visit_seconds(settings: Mapping[str, Any]) -> float:
    return 280e-9 * (max(settings["factors"], 16) / 32) ** 1.7


FAMILY = Family(
    "mlp",
    labels={"mlp": "MLP", "mlp-smooth": "Smooth MLP"},
    options={
        # The grid, from section 4.3 of the Contra+ paper.
        "factors": values_to_try([32, 64, 128], FACTORS, shapes_results=False),
        "learning_rates": values_to_try([0.01, 0.001, 0.0001], POSITIVE, shapes_results=False),
        # Only these may be chosen; an empty list allows all. The best cell on ML-100k costs about
        # twenty times this one.
        "choose_among": Option(
            {"factors": [32], "learning_rates": [0.01]},
            _lists(factors=FACTORS, learning_rates=POSITIVE),
            shapes_results=False,
        ),
        # Ratings in one step of Adam.
        "batch_size": Option(1024, COUNT),
        # The share of the ratings held out, and the seed of that split and its models.
        "validation_share": Option(0.1, POSITIVE | {"exclusiveMaximum": 1}),
        "validation_seed": Option(0, _SEED),
        # A cell stops after this many epochs, or once `patience` epochs bring no better RMSE.
        "max_epochs": Option(60, COUNT),
        "patience": Option(5, COUNT),
        # Contra+ is also scored, but not tuned, with these further k and η.
        "further_nudges": Option(
            {"steps": [100], "eta": [0.002, 0.01, 0.05]},
            _lists(steps=COUNT, eta=POSITIVE),
            shapes_results=False,
        ),
    },
    settings=MlpSettings,
    visit_seconds=_visit_seconds,
    # The paper's k and η.
    nudges={
        "steps": values_to_try([500, 1000, 2000], COUNT),
        "eta": values_to_try([0.0001, 0.0005], POSITIVE),
    },
    rescales=True,
    devices=_DEVICES,
    tuned_on_validation=True,
)
