"""What a job asks for. Each request is a few times the estimate, within the site's limit.

Times are those of one reference core; docs/cluster.md says how they were measured.
"""

import contextlib
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.data.datasets import DATASETS, Counts, find_user_copy
from contrashift.errors import InputError
from contrashift.evaluation.shards import Shard
from planning.datasets import source_of
from planning.plan import Plan
from planning.studies import StudyPlan

_MOST_THREADS = 8
# A job gets threads until it should end within this time: so much is lost if it is killed.
_AIMED_SECONDS = 1800
_TIME_MARGIN, _LEAST_MINUTES = 4, 10
# Python and its libraries, and on a node the two Snakemake processes between SLURM and the step.
_LEAST_MB, _MB_A_RATING, _CUDA_MB = 1000, 200e-6, 4000
# Steps that hold tables or a record of the training.
_FURTHER_MB = 2000
# One method on one user takes about as long as this many trainings.
_TRAININGS_TO_TUNE, _TRAININGS_TO_EXPLAIN = 1.0, 0.25
# Nothing is known of a user's own explainer.
_OWN_SECONDS_A_USER = 2
_READING_SECONDS, _BENCHMARK_SECONDS = 120, 1800
_COMPLETION_SECONDS_A_RATING, _SHIFT_SECONDS_A_RATING = 2e-4, 1e-3
# Until validation has chosen, a model is taken to be the largest eligible, with this many epochs.
_USUAL_EPOCHS = 10
# Of an experiment's explanations: methods and readings that agree share a retraining.
_DISTINCT = 0.7
_GPU_RESOURCES = ("gpu", "gpu_model", "gres")


@dataclass(frozen=True)
class Work:
    seconds: float
    memory_mb: float
    models: int = 0
    is_parallel: bool = False
    needs_gpu: bool = False
    # Further time, which no threads shorten.
    serial_seconds: float = 0

    @property
    def threads(self) -> int:
        return 1 if self.needs_gpu else self._useful_threads

    def megabytes(self, attempt: int = 1) -> int:
        """Each retry adds the first amount again."""
        return 100 * math.ceil((self.memory_mb + _CUDA_MB * self.needs_gpu) / 100) * attempt

    def minutes(self, threads: int, attempt: int = 1) -> int:
        """Each retry doubles it. A GPU is allowed as long as the threads that it stands in for."""
        seconds = self.seconds / (self._useful_threads if self.needs_gpu else threads)
        seconds += self.serial_seconds
        return (_LEAST_MINUTES + round(_TIME_MARGIN * seconds / 60)) * 2 ** (attempt - 1)

    @property
    def _useful_threads(self) -> int:
        wanted = math.ceil(self.seconds / _AIMED_SECONDS) if self.is_parallel else 1
        return min(max(wanted, 1), _MOST_THREADS)


class Estimates:
    """Reads the run's files once they exist, so a job is sized best just before it starts."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def validate(self, wildcards: Any) -> Work:
        """A lower rate needs more epochs."""
        study, rate = self._plan.study(wildcards), float(wildcards["learning_rate"])
        epochs = min(study.options["max_epochs"], 20 + 0.03 / rate)
        settings = {"factors": int(wildcards["factors"]), "epochs": epochs}
        return replace(self._trainings(study, 1, settings), is_parallel=False, needs_gpu=False)

    def train(self, wildcards: Any) -> Work:
        return replace(self._trainings(self._plan.study(wildcards), 1), is_parallel=False)

    def check(self, wildcards: Any) -> Work:
        work = self._trainings(self._plan.study(wildcards), 80)
        return replace(work, is_parallel=False, memory_mb=work.memory_mb + _FURTHER_MB)

    def retrain(self, wildcards: Any) -> Work:
        return self._trainings(
            self._plan.study(wildcards), len(Shard.parse(wildcards["shard"]) or ())
        )

    def retrain_explained(self, wildcards: Any) -> Work:
        study = self._plan.study(wildcards)
        design, groups = study.design, len(study.design.block("scored").whole.indices)
        each = len(design.methods) * len(design.sizes) * len(design.variants) * _DISTINCT
        return self._trainings(study, round(each * groups / study.explanation_parts))

    def further(self, wildcards: Any) -> Work:
        """Its few hundred retrainings must run where the model was trained."""
        work = self._trainings(self._plan.study(wildcards), 600)
        serial = self.explain(wildcards).seconds
        return replace(work, serial_seconds=serial, memory_mb=work.memory_mb + _FURTHER_MB)

    def tune(self, wildcards: Any) -> Work:
        study = self._plan.study(wildcards)
        return self._explaining(study, study.design.tuning_users, _TRAININGS_TO_TUNE)

    def explain(self, wildcards: Any) -> Work:
        study = self._plan.study(wildcards)
        return self._explaining(study, study.design.users, _TRAININGS_TO_EXPLAIN)

    def preprocess(self, wildcards: Any) -> Work:
        return self._on_data(wildcards["dataset"], _READING_SECONDS)

    def completion(self, wildcards: Any) -> Work:
        ratings = self.size_of(wildcards["dataset"]).ratings
        return self._on_data(wildcards["dataset"], _COMPLETION_SECONDS_A_RATING * ratings)

    def shift(self, wildcards: Any) -> Work:
        ratings = self.size_of(wildcards["dataset"]).ratings
        return self._on_data(wildcards["dataset"], _SHIFT_SECONDS_A_RATING * ratings)

    def benchmark(self, wildcards: Any) -> Work:
        return Work(_BENCHMARK_SECONDS, _LEAST_MB + _FURTHER_MB + _MB_A_RATING * 10**7)

    def brief(self, wildcards: Any) -> Work:
        return Work(0, _LEAST_MB)

    def size_of(self, dataset: str) -> Counts:
        with contextlib.suppress(InputError):
            record = formats.DATASET.load_json(Path(self._plan.folder, "data", f"{dataset}.json"))
            return Counts(record["ratings"], record["users"], record["items"])
        if source_of(dataset) in DATASETS:
            return DATASETS[source_of(dataset)].counts
        copy = (
            find_user_copy(self._plan.config, dataset)
            if dataset in self._plan.config["datasets"]
            else None
        )
        # About 12 bytes a rating.
        ratings = sum(file.stored_size() for file in copy.ratings) // 12 if copy else 10_000
        return Counts(ratings, ratings // 50, ratings // 100)

    def settings_of(self, study: StudyPlan) -> Mapping[str, Any]:
        if not study.family.tuned_on_validation:
            return study.settings
        eligible = [int(cell.partition("_")[0]) for cell in study.cells()]
        with contextlib.suppress(InputError):
            chosen = formats.CHOICE.load_json(Path(self._plan.choice_file(study)))["settings"]
            if chosen["factors"] in eligible:
                return chosen
        return {"factors": max(eligible), "epochs": min(_USUAL_EPOCHS, study.options["max_epochs"])}

    def _explaining(self, study: StudyPlan, users: int, trainings: float) -> Work:
        design, training = study.design, self._trainings(study, 0).seconds
        seconds = len(design.methods) * trainings * training
        seconds += len(design.explainers) * _OWN_SECONDS_A_USER
        return self._on_data(study.dataset, users * seconds)

    def _on_data(self, dataset: str, seconds: float) -> Work:
        return Work(seconds, _LEAST_MB + _FURTHER_MB + _MB_A_RATING * self.size_of(dataset).ratings)

    def _trainings(
        self, study: StudyPlan, count: int, given: Mapping[str, Any] | None = None
    ) -> Work:
        data, settings = self.size_of(study.dataset), given or self.settings_of(study)
        seconds = study.family.visit_seconds(settings) * data.ratings * settings.get("epochs", 1)
        replicas_mb = 120e-6 * settings.get("factors", 32) * (data.users + data.items)
        memory_mb = _LEAST_MB + _MB_A_RATING * data.ratings + replicas_mb
        # Each job first repeats the base model.
        return Work((count + 1) * seconds, memory_mb, count, True, study.device == "cuda")


class Request:
    """A rule's `threads` and `resources`, from an estimate of each job's work.

    A site says how it asks for a GPU among its default resources, which reach GPU jobs alone.
    """

    def __init__(self, workflow: Any, estimate: Callable[[Any], Work], limit: int | None) -> None:
        self._limit = limit or math.inf
        self._estimate, settings = estimate, workflow.resource_settings
        defaults = dict(settings.default_resources or {})
        self._gpu = {name: defaults[name].raw for name in _GPU_RESOURCES if name in defaults}
        # Given both, SLURM would be asked for the GPU twice.
        if "gres" not in self._gpu and not any(
            "gres" in own for own in settings.overwrite_resources.values()
        ):
            self._gpu.setdefault("gpu", 1)
        # A node reads the Snakefile again, maybe with other files there, but must use what it got.
        self._given = int(os.environ.get("SLURM_CPUS_PER_TASK", 0)) if workflow.remote_exec else 0

    def threads(self, wildcards: Any) -> int:
        return self._given or self._estimate(wildcards).threads

    @property
    def resources(self) -> dict[str, Callable[..., Any]]:
        def of_gpu(name: str) -> Callable[[Any], Any]:
            value = self._gpu.get(name)
            is_gpu = name != "gres" or "gpu" in str(value)
            return lambda wildcards: (
                value if not is_gpu or self._estimate(wildcards).needs_gpu else None
            )

        return {
            "mem_mb": lambda wildcards, attempt: self._estimate(wildcards).megabytes(attempt),
            "runtime": lambda wildcards, attempt, threads: min(
                self._estimate(wildcards).minutes(threads, attempt), self._limit
            ),
            **{name: of_gpu(name) for name in self._gpu},
        }
