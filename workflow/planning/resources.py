"""The threads, time and memory that a job asks for: a few times the estimate, within the limit.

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
from contrashift.data.datasets import DATASETS, Counts
from contrashift.errors import InputError
from contrashift.evaluation.shards import Series, Shard
from contrashift.explain.registry import built_in_method
from contrashift.models import ease, own
from planning.datasets import source_of
from planning.plan import Plan
from planning.studies import StudyPlan
from reproduction.sources import find_user_copy

_MOST_THREADS = 8
# A job gets threads until it should end within this time, which is all that a kill can lose.
_AIMED_SECONDS = 1800
_TIME_MARGIN, _LEAST_MINUTES = 4, 10
# Python and its libraries, and on a node the two Snakemake processes between SLURM and the step.
_LEAST_MB, _MB_A_RATING, _CUDA_MB = 1000, 200e-6, 4000
# For steps that hold tables or a record of the training, and for a user's own model.
_FURTHER_MB = 2000
# What one user's outcome of one retraining takes in memory.
_MB_AN_OUTCOME = 3e-3
# One method on one user and one list length takes this long. It grows in proportion beyond so many
# items, or so long a side of EASE's matrix.
_METHOD_SECONDS, _MANY_ITEMS, _LONG_SIDE = {"tune": 0.15, "explain": 0.04}, 20_000, 4000
# What a method needs beyond that, in solves with the curvature, and a solve's cost in epochs.
_SOLVES = {"curvature": 1, "replay": 0.1, "traced_gains": 0.1}
_SOLVE_EPOCHS = {
    "tune": {"svd": 20, "mlp": 60, "bpr": 300},
    "explain": {"svd": 10, "mlp": 40, "bpr": 50},
}
# Nothing is known of a user's own explainer.
_OWN_SECONDS_A_USER = 2
# How many cores a slow card is taken to replace: about a fifth of what an H100 does.
_CORES_A_GPU = {"svd": 8, "mlp": 48}
_READING_SECONDS, _BENCHMARK_SECONDS = 120, 1800
# Completion's seconds for each rating: in one repeat, and for one shifted user.
_REPEAT_SECONDS, _SHIFT_SECONDS = 2e-5, 4e-5
# Until validation has chosen, a model is taken to be the largest eligible, with this many epochs.
_USUAL_EPOCHS = 10
# The share of explanations that need a retraining, since methods and variants that agree share one.
_DISTINCT = 0.7
# The host prepares each new seed's start and batches, which takes longer than the GPU's training.
_THREADS_FOR_SEEDS = 4
_GPU_RESOURCES = ("gpu", "gpu_model", "gres")


@dataclass(frozen=True)
class Work:
    """The estimate of one job."""

    seconds: float
    memory_mb: float
    models: int = 0
    is_parallel: bool = False
    # For a job on a GPU, how many cores that replaces.
    gpu_speed: int = 0
    # Further time, which neither threads nor a GPU shorten.
    serial_seconds: float = 0
    has_new_seeds: bool = False

    @property
    def threads(self) -> int:
        if self.gpu_speed and self.has_new_seeds:
            return _THREADS_FOR_SEEDS
        is_shared_out = self.is_parallel and not self.gpu_speed
        wanted = math.ceil(self.seconds / _AIMED_SECONDS) if is_shared_out else 1
        return min(max(wanted, 1), _MOST_THREADS)

    def megabytes(self, attempt: int = 1) -> int:
        """The memory to ask for. Each retry adds the first amount again."""
        return 100 * math.ceil((self.memory_mb + _CUDA_MB * bool(self.gpu_speed)) / 100) * attempt

    def minutes(self, threads: int, attempt: int = 1) -> int:
        """The time to ask for. Each retry doubles it."""
        gpu_speed = 0 if self.has_new_seeds else self.gpu_speed
        speed = (gpu_speed or threads) if self.is_parallel else 1
        seconds = self.seconds / speed + self.serial_seconds
        return (_LEAST_MINUTES + round(_TIME_MARGIN * seconds / 60)) * 2 ** (attempt - 1)


class Estimates:
    """Each rule's work. It reads the run's files once they exist, so later jobs are sized best."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def validate(self, wildcards: Any) -> Work:
        study, rate = self._plan.study(wildcards), float(wildcards["learning_rate"])
        # A lower rate needs more epochs.
        epochs = min(study.options["max_epochs"], 20 + 0.03 / rate)
        settings = {"factors": int(wildcards["factors"]), "epochs": epochs}
        return replace(self._trainings(study, 1, settings), is_parallel=False, gpu_speed=0)

    def train(self, wildcards: Any) -> Work:
        study = self._plan.study(wildcards)
        # Inverting EASE's matrix took 27 s at a side of 10,000.
        inverting = 4e-11 * self._ease_side(study) ** 3
        work = self._trainings(study, 1 + study.design.judge_seeds)
        return replace(work, is_parallel=False, serial_seconds=inverting)

    def check(self, wildcards: Any) -> Work:
        work = self._retrainings(self._plan.study(wildcards), 80)
        return replace(work, is_parallel=False, memory_mb=self.tune(wildcards).memory_mb)

    def retrain(self, wildcards: Any) -> Work:
        count = len(Shard.parse(wildcards["shard"]) or ())
        series = Series.parse(wildcards["series"])
        work = self._retrainings(self._plan.study(wildcards), count, series.group_size)
        return replace(work, has_new_seeds=series.fresh_seeds or series.kind == "controls")

    def retrain_explained(self, wildcards: Any) -> Work:
        study = self._plan.study(wildcards)
        design, groups = study.design, len(study.design.block("scored").whole.indices)
        each = len(design.methods) * len(design.sizes) * len(design.variants) * _DISTINCT
        count = round(each * groups / study.explanation_parts)
        work = self._retrainings(study, count, design.users_per_retraining)
        return replace(work, has_new_seeds=design.fresh_seeds)

    def further(self, wildcards: Any) -> Work:
        # Its few hundred retrainings must run where the model was trained.
        work, explaining = (
            self._trainings(self._plan.study(wildcards), 600),
            self.explain(wildcards),
        )
        return replace(work, serial_seconds=explaining.seconds, memory_mb=explaining.memory_mb)

    def tune(self, wildcards: Any) -> Work:
        study = self._plan.study(wildcards)
        return self._explaining(study, "tune", study.design.tuning_users)

    def explain(self, wildcards: Any) -> Work:
        study = self._plan.study(wildcards)
        return self._explaining(study, "explain", study.design.users)

    def preprocess(self, wildcards: Any) -> Work:
        return replace(self._on_ratings(wildcards, 0), seconds=_READING_SECONDS)

    def completion(self, wildcards: Any) -> Work:
        # The checks of the theorems are allowed the time of ten repeats.
        repeats = max(self._plan.config["completion"]["repeats"], 10)
        return self._on_ratings(wildcards, repeats * _REPEAT_SECONDS)

    def shift(self, wildcards: Any) -> Work:
        users = self._plan.config["completion"]["shift"]["max_users"]
        return self._on_ratings(wildcards, users * _SHIFT_SECONDS)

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
        config = self._plan.config
        copy = find_user_copy(config, dataset) if dataset in config["datasets"] else None
        # About 12 bytes a rating.
        ratings = sum(file.stored_size() for file in copy.ratings) // 12 if copy else 10_000
        return Counts(ratings, ratings // 50, ratings // 100)

    def _settings_of(self, study: StudyPlan) -> Mapping[str, Any]:
        if not study.family.tuned_on_validation:
            return study.settings
        with contextlib.suppress(InputError):
            chosen = formats.CHOICE.load_json(Path(self._plan.choice_file(study)))["settings"]
            if chosen["factors"] in study.eligible_factors:
                return chosen
        epochs = min(_USUAL_EPOCHS, study.options["max_epochs"])
        return {"factors": max(study.eligible_factors), "epochs": epochs}

    def _on_ratings(self, wildcards: Any, seconds_each: float) -> Work:
        ratings = self.size_of(wildcards["dataset"]).ratings
        return Work(seconds_each * ratings, _LEAST_MB + _FURTHER_MB + _MB_A_RATING * ratings)

    def _retrainings(self, study: StudyPlan, count: int, sharing: int = 1) -> Work:
        """The work of retrainings, each of which trains all of the judge's models."""
        work, each = self._trainings(study, count, None, sharing), study.design.judge_seeds or 1
        return replace(work, seconds=each * work.seconds, models=each * work.models)

    def _trainings(
        self, study: StudyPlan, count: int, given: Mapping[str, Any] | None = None, sharing: int = 1
    ) -> Work:
        data, settings = self.size_of(study.dataset), given or self._settings_of(study)
        seconds = study.family.visit_seconds(settings) * data.ratings * settings.get("epochs", 1)
        outcomes = count * sharing
        memory_mb = _LEAST_MB + _MB_A_RATING * data.ratings + _MB_AN_OUTCOME * outcomes
        # A batch of scores and its copy, and then a group of replicas.
        most_scores = 2**28 if study.device == "cuda" else 2**24
        memory_mb += 2 * 8e-6 * min(outcomes * data.items, most_scores)
        replicas_mb = 120e-6 * settings.get("factors", 0) * (data.users + data.items)
        memory_mb += replicas_mb
        # Each of a judge's models keeps its own arrangement of the ratings.
        memory_mb += study.design.judge_seeds * (replicas_mb + _MB_A_RATING * data.ratings)
        # Up to three copies of EASE's matrix: the stored one, a new one, and one to hash.
        memory_mb += 3 * 8e-6 * self._ease_side(study) ** 2
        memory_mb += _FURTHER_MB * (study.family is own.FAMILY)
        gpu_speed = _CORES_A_GPU.get(study.family.name, 1) if study.device == "cuda" else 0
        ranking = outcomes * (3e-4 + 1e-7 * data.items)
        # Each job first repeats the base model.
        return Work((count + 1) * seconds, memory_mb, count, True, gpu_speed, ranking)

    def _ease_side(self, study: StudyPlan) -> int:
        """The side of the square matrix that EASE holds; 0 for any other model."""
        if study.family is not ease.FAMILY:
            return 0
        data = self.size_of(study.dataset)
        return min(data.users, data.items, study.settings["max_items"] or ease.LARGEST_SIDE)

    def _explaining(self, study: StudyPlan, step: str, users: int) -> Work:
        data, settings, design = self.size_of(study.dataset), self._settings_of(study), study.design
        methods = [built_in_method(name) for name in design.methods]
        solves = sum(_SOLVES.get(need, 0) for method in methods if method for need in method.needs)
        growth = max(1, data.items / _MANY_ITEMS, self._ease_side(study) / _LONG_SIDE)
        epoch = study.family.visit_seconds(settings) * data.ratings
        seconds = len(methods) * len(design.top) * growth * _METHOD_SECONDS[step]
        seconds += solves * _SOLVE_EPOCHS[step].get(study.family.name, 1) * epoch
        seconds += len(design.explainers) * _OWN_SECONDS_A_USER
        # The curvature has a block for each user and item, and a replay the items of each epoch.
        factors = settings.get("factors", 0)
        blocks = factors * min(factors * (data.users + data.items), 2 * data.ratings)
        record = 2 * factors * data.items * settings.get("epochs", 1)
        outcomes = (design.users + design.tuning_users) * design.subsets
        held_mb = _FURTHER_MB + 8e-6 * (blocks + record) + _MB_AN_OUTCOME * outcomes
        return Work(users * seconds, self._trainings(study, 0).memory_mb + held_mb)


class Requests:
    """Turns an estimate into a rule's `threads` and `resources`.

    A site says how it asks for a GPU among its default resources, which reach GPU jobs alone.
    """

    def __init__(self, workflow: Any, most_minutes: int | None) -> None:
        self._most_minutes, settings = most_minutes or math.inf, workflow.resource_settings
        defaults = dict(settings.default_resources or {})
        self._gpu = {name: defaults[name].raw for name in _GPU_RESOURCES if name in defaults}
        # Given both, SLURM would be asked for the GPU twice.
        if not any("gres" in each for each in (defaults, *settings.overwrite_resources.values())):
            self._gpu.setdefault("gpu", 1)
        # A node reads the Snakefile again, maybe with other files there, but must use what it got.
        self._given = int(os.environ.get("SLURM_CPUS_PER_TASK", 0)) if workflow.remote_exec else 0

    def threads(self, estimate: Callable[[Any], Work]) -> Callable[[Any], int]:
        return lambda wildcards: self._given or estimate(wildcards).threads

    def resources(self, estimate: Callable[[Any], Work]) -> dict[str, Callable[..., Any]]:
        def of_gpu(name: str, value: Any) -> Callable[[Any], Any]:
            is_gpu = name != "gres" or "gpu" in str(value)
            return lambda wildcards: value if not is_gpu or estimate(wildcards).gpu_speed else None

        return {
            "mem_mb": lambda wildcards, attempt: estimate(wildcards).megabytes(attempt),
            "runtime": lambda wildcards, attempt, threads: min(
                estimate(wildcards).minutes(threads, attempt), self._most_minutes
            ),
            **{name: of_gpu(name, value) for name, value in self._gpu.items()},
        }
