"""What the rest of a run will cost: the estimates of the jobs that a dry run finds, added up."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from planning.resources import runs_on_submitting_host
from planning.work import Estimator, Work

# Snakemake hands back no graph from a command line, so the Snakefile leaves its own here.
_planned: list[tuple[Any, Estimator]] = []


@dataclass(frozen=True)
class Job:
    rule: str
    # The data set and model, where it has them.
    subject: str
    work: Work
    is_submitted: bool


def offer_plan(workflow: Any, estimator: Estimator) -> None:
    _planned.append((workflow, estimator))


def remaining_jobs(snakefile: Path, config: Path) -> list[Job]:
    """The jobs that the default target still needs."""
    from snakemake.cli import args_to_api, parse_args

    logging.disable(logging.WARNING)
    # Quiet in just this way, a dry run stops before it marks its jobs as done.
    flags = ["--dry-run", "--quiet", "rules", "progress", "--cores=1"]
    parser, args = parse_args([*flags, f"--snakefile={snakefile}", f"--configfile={config}"])
    if not args_to_api(args, parser):
        raise SystemExit(1)
    workflow, estimator = _planned.pop()
    return [
        Job(
            job.name,
            _subject(job.wildcards),
            estimator.work(job.name, job.wildcards),
            not runs_on_submitting_host(job.rule),
        )
        for job in workflow.dag.needrun_jobs()
        if not job.rule.norun
    ]


def describe_cost(jobs: Sequence[Job], slowness: Callable[[str], float], cores: int) -> str:
    if not jobs:
        return "Nothing is left to do."
    by_subject = defaultdict(list)
    for job in jobs:
        by_subject[job.subject].append(job)
    rows = [_row(name or "other", each, slowness) for name, each in sorted(by_subject.items())]
    header = ("still to do", "jobs", "models", "core-hours", "disk (MB)")
    lines = _aligned([header, *rows, _row("total", jobs, slowness)])
    hours, submitted = _core_hours(jobs, slowness), sum(job.is_submitted for job in jobs)
    lines += ["", f"About {hours / cores:,.2f} hours on this machine's {cores} cores."]
    lines += [f"On a cluster, {submitted:,} of the jobs go through the queue."]
    if any(job.rule == "mlp_choose" for job in jobs):
        lines += ["Until the MLP's settings are chosen, its largest eligible size is assumed."]
    if any(job.work.needs_gpu for job in jobs):
        lines += ["Work that will run on a GPU is counted as if it ran on the CPU."]
    return "\n".join(lines)


def _subject(wildcards: Any) -> str:
    model = wildcards.get("model") or wildcards.get("study", "").partition("_")[0]
    return f"{wildcards.dataset} {model}" if model else ""


def _core_hours(jobs: Iterable[Job], slowness: Callable[[str], float]) -> float:
    return sum(job.work.seconds * slowness(job.work.family) for job in jobs) / 3600


def _row(name: str, jobs: Sequence[Job], slowness: Callable[[str], float]) -> tuple[str, ...]:
    models, disk_mb = sum(job.work.models for job in jobs), sum(job.work.disk_mb for job in jobs)
    hours = _core_hours(jobs, slowness)
    return name, f"{len(jobs):,}", f"{models:,}", f"{hours:,.2f}", f"{disk_mb:,.1f}"


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
