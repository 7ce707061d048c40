"""Estimates one job's work. The resources that it asks for and the cost of a run both use this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from contrashift.data.datasets import Counts
from contrashift.studies.contra.shard import Shard
from planning.layout import Layout
from planning.mlp import resolve_device
from planning.sizes import ModelSize, Sizes
from planning.studies import StudyPlan

# Python, the libraries, and compiling a kernel.
_START_SECONDS, _START_MB = 1.5, 250
_MB_A_RATING = 120e-6
# The record of training that `replay` keeps, and influence's solver.
_EXPLAINER_MB = 400
# One user's influence costs about as much as this many epochs. Other methods cost far less.
_INFLUENCE_EPOCHS = {"svd": 100, "mlp": 25}
_RANKING_SECONDS = 0.001
# Methods often agree, and those that do share a retraining.
_DISTINCT_EXPLANATIONS = 0.7
_VALIDATION_EPOCHS_A_RATE = 0.02


@dataclass(frozen=True)
class Work:
    seconds: float = _START_SECONDS
    memory_mb: float = _START_MB
    disk_mb: float = 0.02
    models: int = 0
    # Which engine's speed on this machine the time scales with.
    family: str = "svd"
    is_parallel: bool = False
    needs_gpu: bool = False


class Estimator:
    def __init__(self, config: Mapping[str, Any], layout: Layout, sizes: Sizes) -> None:
        self._config, self._layout, self._sizes = config, layout, sizes
        self._by_rule: dict[str, Callable[[Any], Work]] = {
            "download": self._download,
            "preprocess": self._preprocess,
            "mlp_validate": self._mlp_validate,
            "train": self._train,
            "sample": self._sample,
            "draw_users": self._reading,
            "retrain": self._retrain,
            "tune": self._tune,
            "explain": self._explain,
            "retrain_explained": self._retrain_explained,
            "score": self._score,
            "grid": self._grid,
            "mlp_sensitivity": self._grid,
            "beyond": self._beyond,
            "completion_errors": lambda w: self._completion(w, self._splits_of(w)),
            "completion_checks": lambda w: self._completion(w, 15),
            "completion_shift": lambda w: self._completion(w, self._shifted_users / 3),
        }

    def knows(self, rule: str) -> bool:
        return rule in self._by_rule

    def work(self, rule: str, wildcards: Any) -> Work:
        """A rule that is not listed is sized by what its wildcards name."""
        if self.knows(rule):
            return self._by_rule[rule](wildcards)
        if hasattr(wildcards, "study"):
            return self._explain(wildcards)
        return self._reading(wildcards) if hasattr(wildcards, "dataset") else Work()

    def _reading(self, wildcards: Any) -> Work:
        return _on_data(self._sizes.of_data(wildcards.dataset), 0)

    def _download(self, wildcards: Any) -> Work:
        return Work(disk_mb=7e-6 * self._sizes.of_data(wildcards.dataset).ratings)

    def _preprocess(self, wildcards: Any) -> Work:
        """The whole Netflix Prize is read before it is cut, so the files' size counts too."""
        ratings = self._sizes.of_data(wildcards.dataset).ratings
        read_mb = 1e-6 * max(25 * ratings, self._sizes.file_bytes(wildcards.dataset))
        return Work(_START_SECONDS + read_mb / 10, _START_MB + 8 * read_mb, 17e-6 * ratings)

    def _mlp_validate(self, wildcards: Any) -> Work:
        grid = self._config["mlp"]
        epochs = grid["patience"] + 5 + _VALIDATION_EPOCHS_A_RATE / float(wildcards.learning_rate)
        data, factors = self._sizes.of_data(wildcards.dataset), int(wildcards.factors)
        model = ModelSize("mlp", data, factors, min(round(epochs), grid["max_epochs"]))
        return replace(_on_model(model, 1.5 * model.training_seconds), models=1)

    def _train(self, wildcards: Any) -> Work:
        study = self._layout.model_of(wildcards)
        disk_mb = self._sizes.of_model(study).megabytes
        return replace(self._trainings(study, 1), disk_mb=disk_mb, is_parallel=False)

    def _sample(self, wildcards: Any) -> Work:
        disk_mb = _shard_size(wildcards) * (40 + 8 * self._removed(wildcards.dataset)) * 1e-6
        return replace(self._reading(wildcards), disk_mb=disk_mb)

    def _retrain(self, wildcards: Any) -> Work:
        count = _shard_size(wildcards)
        disk_mb = count * (230 + 16 * self._removed(wildcards.dataset)) * 1e-6
        return replace(self._trainings(self._layout.model_of(wildcards), count), disk_mb=disk_mb)

    def _retrain_explained(self, wildcards: Any) -> Work:
        study = self._layout.study_of(wildcards)
        each = len(self._config["methods"]) * len(self._config["sizes"]) * _DISTINCT_EXPLANATIONS
        count = round(each * study.users / int(wildcards.parts))
        return replace(self._trainings(study, count), disk_mb=count * 280e-6)

    def _tune(self, wildcards: Any) -> Work:
        users, grid = self._config["tuning_users"], self._config["tuning"]["influence"]
        return self._explaining(wildcards, users * len(grid["damping"]), users)

    def _explain(self, wildcards: Any) -> Work:
        users = self._layout.study_of(wildcards).users
        return replace(self._explaining(wildcards, users, 1), disk_mb=0.01 * users)

    def _grid(self, wildcards: Any) -> Work:
        return self._explaining(wildcards, 0, self._layout.study_of(wildcards).users)

    def _score(self, wildcards: Any) -> Work:
        study = self._layout.study_of(wildcards)
        held = study.users * study.subsets
        work = _on_model(self._sizes.of_model(study), 1 + 1e-4 * held, 2e-3 * held)
        return replace(work, disk_mb=0.02 * study.users)

    def _beyond(self, wildcards: Any) -> Work:
        """It explains twice more, and retrains to test transfer and the smallest explanations."""
        study = self._layout.study_of(wildcards)
        transfers = min(study.users * len(self._config["methods"]), 450)
        work = self._trainings(study, round(transfers * _DISTINCT_EXPLANATIONS) + 2 * study.users)
        explaining = self._explaining(wildcards, 2 * study.users, 1)
        seconds = work.seconds + explaining.seconds + 0.2 * study.users
        return replace(work, seconds=seconds, memory_mb=work.memory_mb + _EXPLAINER_MB)

    def _completion(self, wildcards: Any, fits: float) -> Work:
        """`fits` is how many times the four methods are fitted to the whole data set."""
        data = self._sizes.of_data(wildcards.dataset)
        scoring_mb = 8e-6 * data.items * min(data.users, 2000)
        return _on_data(data, 3 + fits * (0.2 + 1.5e-6 * data.ratings), scoring_mb)

    def _splits_of(self, wildcards: Any) -> float:
        return self._config["completion"]["repeats"] * (0.3 + 0.7 * float(wildcards.fraction))

    @property
    def _shifted_users(self) -> int:
        return self._config["completion"]["shift"]["max_users"]

    def _trainings(self, study: StudyPlan, count: int) -> Work:
        model = self._sizes.of_model(study)
        # A job holds a batch of score rows, and the MLP a group of replicas.
        held_mb = min(8e-6 * count * model.data.items, 135) + (100 if study.is_selected else 0)
        # Each job first repeats the base model.
        work = _on_model(model, (count + 1) * model.training_seconds, held_mb)
        needs_gpu = study.family == "mlp" and resolve_device(self._config) == "cuda"
        return replace(work, models=count, is_parallel=True, needs_gpu=needs_gpu)

    def _explaining(self, wildcards: Any, influences: int, users_on_grid: int) -> Work:
        model = self._sizes.of_model(self._layout.study_of(wildcards))
        seconds = model.epoch_seconds * model.epochs + users_on_grid * self._grid_seconds(model)
        if any(name.startswith("influence") for name in self._config["methods"]):
            seconds += influences * _INFLUENCE_EPOCHS[model.family] * model.epoch_seconds
        return _on_model(model, seconds, _EXPLAINER_MB)

    def _grid_seconds(self, model: ModelSize) -> float:
        """One user at every cell of Contra+'s grid, in both its forms and both senses of liked."""
        grid = self._config["tuning"][model.family]
        if model.family == "svd":
            return 4 * len(grid["gamma"]) * len(grid["target"]) * _RANKING_SECONDS
        return 4 * len(grid["eta"]) * sum(grid["steps"]) * 8 * model.visit_seconds

    def _removed(self, dataset: str) -> float:
        data = self._sizes.of_data(dataset)
        return self._config["protocol"]["removed_fraction"] * data.ratings / max(data.users, 1)


def _on_data(data: Counts, seconds: float, more_mb: float = 0) -> Work:
    return Work(_START_SECONDS + seconds, _START_MB + _MB_A_RATING * data.ratings + more_mb)


def _on_model(model: ModelSize, seconds: float, more_mb: float = 0) -> Work:
    work = _on_data(model.data, seconds, more_mb + 20 * model.megabytes)
    return replace(work, family=model.family)


def _shard_size(wildcards: Any) -> int:
    return len(Shard.parse(wildcards.shard) or ())
