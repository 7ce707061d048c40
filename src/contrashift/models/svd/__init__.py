"""Surprise's SVD, with and without biases."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from contrashift.errors import InputError
from contrashift.models.family import POSITIVE, Family, values_to_try
from contrashift.models.settings import EPOCHS, FACTORS, NOT_NEGATIVE, SEED, Settings, setting

_DEVICES = ("cpu", "cuda")


@dataclass(frozen=True, eq=False)
class SvdSettings(Settings):
    """SVD's settings, with Surprise's defaults and the factors that the paper has for ML-1M."""

    # Surprise itself gives the same scores, far more slowly. None for a model fitted elsewhere.
    engine: str | None = setting(
        "compiled", {"enum": ["compiled", "surprise"]}, shapes_results=False
    )
    # The length of p_u and q_i. It is part of a study's name.
    factors: int = setting(32, FACTORS, shapes_results=False)
    epochs: int = setting(20, EPOCHS)
    learning_rate: float = setting(0.005, POSITIVE)
    # λ, applied once a rating.
    regularisation: float = setting(0.02, NOT_NEGATIVE)
    # None for a model fitted elsewhere.
    seed: int | None = setting(0, SEED, in_config=False)
    device: str = setting("cpu", {"enum": _DEVICES}, in_config=False)
    # A model fitted elsewhere has a λ for each of `p`, `q`, `b_u` and `b_i`.
    regularisers: Mapping[str, float] | None = None

    @classmethod
    def checked(cls, model: str, given: Mapping[str, Any]) -> Self:
        settings = super().checked(model, given)
        if settings.engine == "surprise" and settings.device != "cpu":
            raise InputError("the surprise engine has no device but cpu; for cuda choose compiled")
        # A rate that was written as 0 is stored as 0, since 0.0 would change the fingerprint.
        whole: dict[str, Any] = {k: value for k, value in given.items() if type(value) is int}
        return replace(settings, **whole)

    def stored(self) -> dict[str, Any]:
        unset = (("device", "cpu"), ("regularisers", None))
        return dict(entry for entry in super().stored().items() if entry not in unset)

    @property
    def is_fitted_elsewhere(self) -> bool:
        return self.engine is None


def _visit_seconds(settings: Mapping[str, Any]) -> float:
    slowdown = 30 if settings["engine"] == "surprise" else 1
    return slowdown * 8e-9 * max(settings["factors"], 16) / 32


FAMILY = Family(
    "svd",
    labels={"svd": "SVD", "svd-biased": "SVD with biases"},
    options=SvdSettings.options(),
    settings=SvdSettings,
    visit_seconds=_visit_seconds,
    nudges={
        # γ, which shrinks p_u.
        "gamma": values_to_try(
            [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1],
            {"type": "number", "minimum": 0, "maximum": 1},
        ),
        # S, the score to which the recommendation falls, on a scale of 1 to 5.
        "target": values_to_try([1, 2, 3, 4], {"type": "number"}),
    },
    rescales=True,
    devices=_DEVICES,
)
