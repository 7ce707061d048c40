"""Choosing the MLP's size, learning rate and epochs on a validation split (section 4.3)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from contrashift import formats
from contrashift.arrays import Bools
from contrashift.data.ratings import Ratings
from contrashift.errors import ConvergenceError, InputError
from contrashift.models.mlp import RECIPES, MlpSettings
from contrashift.models.mlp.network import Network
from contrashift.seeds import random_stream

_RATINGS_SCORED_AT_ONCE = 8192
# A shorter smooth training is less noisy and cheaper, so a longer one must gain more than this.
_NO_GAIN = 0.002
_NOTHING_REMOVED = [np.empty(0, np.int64)]


@dataclass(frozen=True)
class Curve:
    """One cell of the grid: the validation RMSE for each number of epochs that was tried."""

    settings: MlpSettings
    rmse: list[float]

    @property
    def epochs(self) -> list[int]:
        return _epochs_to_try(self.settings)[: len(self.rmse)]

    @property
    def best_rmse(self) -> float:
        """The RMSE at `best_epochs`, or infinity for a cell that diverged in its first epoch."""
        good_enough = min(self.rmse, default=0) + (_NO_GAIN if self.settings.smooth else 0)
        return next((rmse for rmse in self.rmse if rmse <= good_enough), math.inf)

    @property
    def best_epochs(self) -> int:
        return self.epochs[self.rmse.index(self.best_rmse)] if self.rmse else 0

    def chosen_settings(self) -> dict[str, Any]:
        """The settings that a model of this cell is trained with, except its seed."""
        settings = replace(self.settings, epochs=self.best_epochs).stored()
        return {name: value for name, value in settings.items() if name != "seed"}

    def row(self) -> dict[str, Any]:
        """This cell's row of `mlp_selection.csv`."""
        return {
            "factors": self.settings.factors,
            "learning_rate": self.settings.learning_rate,
            "epochs": self.best_epochs,
            "epochs_tried": max(self.epochs, default=0),
            "validation_rmse": self.best_rmse if self.rmse else None,
        }

    def save(self, path: Path, **facts: Any) -> None:
        named = {"model": self.settings.model} if self.settings.smooth else {}
        content = {"settings": self.settings.stored(), "rmse": self.rmse}
        formats.VALIDATION_CURVE.save_json(path, named | content | facts)

    @classmethod
    def load(cls, path: Path) -> Self:
        content = formats.VALIDATION_CURVE.load_json(path)
        return cls(RECIPES[content.get("model", "mlp")](**content["settings"]), content["rmse"])


def validate(
    model: str, ratings: Ratings, options: Mapping[str, Any], factors: int, learning_rate: float
) -> Curve:
    """The curve of one cell of the grid. `options` are the family's section of the config."""
    epochs, seed = options["max_epochs"], options["validation_seed"]
    settings = RECIPES[model](factors, seed, float(learning_rate), epochs, options["batch_size"])
    return validation_curve(ratings, settings, options["validation_share"], options["patience"])


def validation_curve(ratings: Ratings, settings: MlpSettings, share: float, patience: int) -> Curve:
    """Train until `patience` epochs bring no better RMSE. Cells with one seed share one split."""
    ratings = ratings.for_training()
    held_out = _held_out(len(ratings), share, settings.seed)
    training, validation = ratings.select(~held_out), ratings.select(held_out)
    settings = settings.with_capped_epochs(len(ratings))
    curve = Curve(settings, [])
    with suppress(ConvergenceError):
        for network in _networks(training, settings):
            curve.rmse.append(_rmse(network, validation))
            if curve.epochs[-1] >= curve.best_epochs + patience:
                break
    return curve


def best_curve(curves: Sequence[Curve]) -> Curve:
    """The curve with the lowest validation RMSE; a tie goes to the earlier cell."""
    best = min(curves, key=lambda curve: curve.best_rmse)
    if not best.rmse:
        raise ConvergenceError("the MLP diverged in every cell: add a lower learning rate")
    return best


def _epochs_to_try(settings: MlpSettings) -> list[int]:
    """The numbers of epochs at which a curve has an RMSE. Stored curves rely on them.

    The smooth recipe's falling rate makes each a separate training, so it tries few: 4, 6, 8, 12…
    """
    most = settings.epochs
    if not settings.smooth:
        return list(range(1, most + 1))
    ladder = (first << doublings for doublings in range(most.bit_length()) for first in (4, 6))
    return [*(length for length in ladder if length < most), most]


def _networks(ratings: Ratings, settings: MlpSettings) -> Iterator[Network]:
    """A trained network for each of `_epochs_to_try`."""
    # Imported here because reading a stored curve needs no numba.
    from contrashift.models.mlp.cpu import CpuEngine, train_networks

    if settings.smooth:
        for length in _epochs_to_try(settings):
            yield from train_networks(ratings, replace(settings, epochs=length), _NOTHING_REMOVED)
        return
    engine = CpuEngine(ratings, settings, _NOTHING_REMOVED)
    for epoch in range(settings.epochs):
        engine.train_epoch(epoch)
        yield engine.checked_network(0)


def _held_out(count: int, share: float, seed: int) -> Bools:
    if count < 2:
        raise InputError("a validation split needs at least 2 ratings")
    size = min(max(1, round(share * count)), count - 1)
    return random_stream("mlp validation", seed).permutation(count) < size


def _rmse(network: Network, ratings: Ratings) -> float:
    """The RMSE of the scores, which are not clipped to the rating scale."""
    from_users, from_items = network.user_inputs(network.p), network.item_inputs()
    parts = np.array_split(np.arange(len(ratings)), len(ratings) // _RATINGS_SCORED_AT_ONCE + 1)
    inputs = (from_users[ratings.users[part]] + from_items[ratings.items[part]] for part in parts)
    scores = np.concatenate([network.output(part) for part in inputs])
    return float(np.sqrt(np.mean((scores - ratings.values) ** 2)))
