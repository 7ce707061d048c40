"""Gives every rule its memory, time, threads and GPU, and says where it runs."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from planning.work import Estimator, Work

_MOST_THREADS = 8
# A job gets threads until it should end within this time: so much is lost if it is killed.
_AIMED_SECONDS = 1800
_TIME_MARGIN, _LEAST_MINUTES = 4, 10
_MEMORY_MARGIN = 1.5
# On a node, two Snakemake processes stand between SLURM and the step.
_SNAKEMAKE_MB = 400
_CUDA_MB = 4000
# Added for a rule that reads ratings and has no estimate of its own.
_UNKNOWN_SECONDS, _UNKNOWN_MB = 1800, 2500

# These read ratings, yet take seconds. `train` is often as brief, but stays with the
# retrainings, which must repeat it bit for bit.
_BRIEF = {"draw_users", "sample", "score"}


@dataclass(frozen=True)
class Request:
    """What a job asks for. Each retry doubles its time, and adds its first memory again."""

    work: Work
    attempt: int = 1

    @property
    def threads(self) -> int:
        return 1 if self.work.needs_gpu else self._useful_threads

    @property
    def memory_mb(self) -> int:
        needed = _MEMORY_MARGIN * self.work.memory_mb + _SNAKEMAKE_MB
        needed += _CUDA_MB if self.work.needs_gpu else 0
        return 100 * math.ceil(needed / 100) * self.attempt

    def minutes(self, threads: int) -> int:
        """A GPU is allowed as long as the threads that it stands in for."""
        seconds = self.work.seconds / (self._useful_threads if self.work.needs_gpu else threads)
        return (_LEAST_MINUTES + round(_TIME_MARGIN * seconds / 60)) * 2 ** (self.attempt - 1)

    @property
    def _useful_threads(self) -> int:
        wanted = math.ceil(self.work.seconds / _AIMED_SECONDS) if self.work.is_parallel else 1
        return min(wanted, _MOST_THREADS)


def assign_resources(workflow: Any, estimator: Estimator) -> None:
    """What a rule states itself, and `--set-resources` and `--set-threads`, are left alone."""
    for rule in (each for each in workflow.rules if not each.norun):
        if runs_on_submitting_host(rule):
            workflow.localrules(rule.name)
        taken = _chosen_elsewhere(rule, workflow.resource_settings)
        for name, function in _resource_functions(rule, estimator, workflow.remote_exec).items():
            if name not in taken:
                rule.resources[name] = function


def runs_on_submitting_host(rule: Any) -> bool:
    """Steps that read no ratings only download, or join and draw small results."""
    is_heavy = _reads_ratings(rule) or rule.name == "preprocess"
    return bool(rule.ruleinfo.localrule) or rule.name in _BRIEF or not is_heavy


def _reads_ratings(rule: Any) -> bool:
    return hasattr(rule.input, "ratings")


def _chosen_elsewhere(rule: Any, settings: Any) -> set[str]:
    names = set(rule.ruleinfo.resources[1] if rule.ruleinfo.resources else ())
    names |= set(settings.overwrite_resources.get(rule.name, ()))
    if rule.ruleinfo.threads is not None or rule.name in settings.overwrite_threads:
        names.add("_cores")
    # Memory has several spellings.
    return names | ({"mem_mb"} if any(name.startswith("mem") for name in names) else set())


def _resource_functions(
    rule: Any, estimator: Estimator, on_node: bool
) -> dict[str, Callable[..., int | None]]:
    def request(wildcards: Any, attempt: int = 1) -> Request:
        work = estimator.work(rule.name, wildcards)
        if _reads_ratings(rule) and not estimator.knows(rule.name):
            work = replace(work, seconds=work.seconds + _UNKNOWN_SECONDS)
            work = replace(work, memory_mb=work.memory_mb + _UNKNOWN_MB)
        return Request(work, attempt)

    # A node reads the Snakefile again, maybe with other files present, but must use what it got.
    given = int(os.environ.get("SLURM_CPUS_PER_TASK", 0)) if on_node else 0
    return {
        "_cores": lambda wildcards: given or request(wildcards).threads,
        "mem_mb": lambda wildcards, attempt: request(wildcards, attempt).memory_mb,
        "runtime": lambda wildcards, attempt, threads: request(wildcards, attempt).minutes(threads),
        "gpu": lambda wildcards: 1 if request(wildcards).work.needs_gpu else None,
    }
