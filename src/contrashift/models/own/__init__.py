"""A user's own model: one function, `fit(ratings, kept, seed)`. See docs/models.md."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from contrashift.errors import InputError
from contrashift.models import mlp, svd
from contrashift.models.family import Family
from contrashift.models.settings import SEED, Settings, setting
from contrashift.own_code import file_digest, load_function

Fit = Callable[..., Any]

# Settings are JSON, so a function that was handed over as an object waits here under its key.
_HANDED_OVER: dict[str, Fit] = {}


@dataclass(frozen=True, eq=False)
class OwnSettings(Settings):
    """The settings of a user's model. This type tells it from ours, since it may have any name."""

    # `file.py:function`, or the key of a function that was handed over as an object.
    fit: str = ""
    # The hash of that file, or None for a function that was handed over.
    digest: str | None = None
    # Every model has this setting. Here it is 0, for unknown.
    factors: int = 0
    seed: int = setting(0, SEED, in_config=False)

    @classmethod
    def checked(cls, model: str, given: Mapping[str, Any]) -> Self:
        seed = super().checked(model, {"seed": given["seed"]}).seed
        return cls(given["fit"], given["digest"], seed=seed)

    def function(self) -> Fit:
        """The user's `fit`. Its file must be as it was when the model was trained."""
        if self.digest is None:
            if self.fit not in _HANDED_OVER:
                raise InputError(
                    "this model came from a function of another Python process; to save and load "
                    "a model of your own, name it as file.py:function"
                )
            return _HANDED_OVER[self.fit]
        if file_digest(self.fit) != self.digest:
            raise InputError(f"{self.fit} was edited after this model was trained: train it again")
        return load_function(self.fit)


# It has no labels, since the user names the models.
FAMILY = Family(
    "own",
    labels={},
    options={},
    settings=OwnSettings,
    # Unknown, so the estimate is that of a plain torch loop of ten epochs, counted as one.
    visit_seconds=lambda settings: 3e-5,
    kinds=("ratings", "clicks"),
    # Equation 4 for arrays of factors, and equation 6 for a torch module.
    nudges={**svd.FAMILY.nudges, **mlp.FAMILY.nudges},
)


def own_model_settings(fit: str | Fit) -> dict[str, Any]:
    """The stored settings for `file.py:function`, which is not run, or for a function."""
    if isinstance(fit, str):
        return OwnSettings(fit, file_digest(fit)).stored()
    key = f"{getattr(fit, '__name__', 'fit')} at {id(fit):#x}"
    _HANDED_OVER[key] = fit
    return OwnSettings(key).stored()
