"""The sizes of data sets and models, known or guessed before a job runs, and what training costs.

Times are those of one reference core; docs/cluster.md says how they were measured.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.data.copies import find_user_copy
from contrashift.data.datasets import DATASETS, Counts
from contrashift.errors import InputError
from contrashift.storage import Format
from planning.studies import StudyPlan

# The time of one rating in one epoch at 32 factors, and the power of the factors that it grows by.
_VISIT = {"svd": (8e-9, 1.0), "mlp": (280e-9, 1.7)}
_SURPRISE_SLOWDOWN = 30
# Until validation has chosen, the MLP is taken to be the largest eligible, with this many epochs.
_USUAL_MLP_EPOCHS = 10
_BYTES_A_RATING = 12
_SMALL = Counts(10_000, 300, 300)


@dataclass(frozen=True)
class ModelSize:
    family: str
    data: Counts
    factors: int
    epochs: int
    slowdown: float = 1

    @property
    def visit_seconds(self) -> float:
        seconds, power = _VISIT[self.family]
        return seconds * (max(self.factors, 16) / 32) ** power

    @property
    def epoch_seconds(self) -> float:
        return self.visit_seconds * self.data.ratings

    @property
    def training_seconds(self) -> float:
        return self.epoch_seconds * self.epochs * self.slowdown

    @property
    def megabytes(self) -> float:
        return 4e-6 * self.factors * (self.data.users + self.data.items)


class Sizes:
    """Reads the run's files once they exist, so a job is sized best just before it starts."""

    def __init__(self, config: Mapping[str, Any], data_record: str, mlp_choice: str) -> None:
        self._config, self._data_record, self._mlp_choice = config, data_record, mlp_choice
        self.file_bytes = functools.cache(self._file_bytes)

    def of_data(self, dataset: str) -> Counts:
        if record := _written(formats.DATASET, self._data_record, dataset):
            return Counts(record["ratings"], record["users"], record["items"])
        if dataset in DATASETS:
            return DATASETS[dataset].counts
        ratings = self.file_bytes(dataset) // _BYTES_A_RATING
        return Counts(ratings, ratings // 50, ratings // 100) if ratings else _SMALL

    def of_model(self, study: StudyPlan) -> ModelSize:
        settings = self._mlp_settings(study.dataset) if study.is_selected else study.settings
        slowdown = _SURPRISE_SLOWDOWN if settings.get("engine") == "surprise" else 1
        data = self.of_data(study.dataset)
        return ModelSize(study.family, data, settings["factors"], settings["epochs"], slowdown)

    def _mlp_settings(self, dataset: str) -> Mapping[str, Any]:
        grid = self._config["mlp"]
        eligible = grid["choose_among"]["factors"] or grid["factors"]
        choice = _written(formats.CHOICE, self._mlp_choice, dataset)
        if choice and choice["settings"]["factors"] in eligible:
            return choice["settings"]
        return {"factors": max(eligible), "epochs": min(_USUAL_MLP_EPOCHS, grid["max_epochs"])}

    def _file_bytes(self, dataset: str) -> int:
        copy = find_user_copy(self._config, dataset)
        return sum(file.stored_size() for file in copy.ratings) if copy else 0


def _written(stored: Format, pattern: str, dataset: str) -> dict[str, Any] | None:
    try:
        return stored.load_json(Path(pattern.format(dataset=dataset)))
    except InputError:
        return None
