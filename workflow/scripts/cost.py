"""Print the models, core-hours and disk that the rest of a run needs."""

import functools
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from snakemake.utils import available_cpu_count

from step import Job, step

from contrashift.data.planted import planted_ratings
from contrashift.evaluation.shards import Series
from contrashift.models.base import Retraining
from contrashift.models.registry import families, train_model
from planning.freshness import ROOT
from planning.plan import Plan
from planning.resources import Estimates

_TRAINING_RULES = ("validate", "train", "retrain", "retrain_explained")
_JOB = re.compile(r"^(?:local)?rule (\w+):\n(?: {4}.*\n)*? {4}wildcards: (.*)$", re.MULTILINE)
# For each user of a retraining, and for each rating removed.
_OUTCOME_BYTES, _REMOVED_BYTES = 270, 24


def _training_jobs(plan: Plan) -> Iterator[dict[str, Any]]:
    estimates = Estimates(plan)
    for rule, listed in _JOB.findall(_dry_run(plan)):
        if rule in _TRAINING_RULES:
            wildcards = dict(pair.split("=") for pair in listed.split(", "))
            study, work = plan.study(wildcards), getattr(estimates, rule)(wildcards)
            data, design = estimates.size_of(study.dataset), study.design
            removed = design.removed_fraction * data.ratings / max(data.users, 1)
            sharing = (
                Series.parse(wildcards["series"]).group_size
                if "series" in wildcards
                else design.users_per_retraining
            )
            outcomes = work.models * sharing / max(design.judge_seeds, 1)
            yield {
                "still to do": f"{study.dataset} {replace(study, replicate=1).model_key}",
                "jobs": 1,
                "models": work.models,
                "core-hours": work.seconds * _slowness(study.model) / 3600,
                "disk (MB)": outcomes * (_OUTCOME_BYTES + _REMOVED_BYTES * removed) / 1e6,
            }


def _dry_run(plan: Plan) -> str:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "config.json")).write_text(json.dumps(plan.config), "utf-8")
        flags = [
            "--dry-run",
            "--cores=1",
            f"--snakefile={ROOT / 'Snakefile'}",
            f"--configfile={path}",
        ]
        done = subprocess.run(
            [sys.executable, "-m", "snakemake", *flags], capture_output=True, text=True
        )
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout + done.stderr


@functools.cache
def _slowness(model: str) -> float:
    """This machine's time for a retraining over the reference core's; 1 for an own model."""
    if model not in families():
        return 1
    ratings, seconds = planted_ratings(users=3000, items=500), []
    if "ratings" not in families()[model].kinds:
        ratings = ratings.as_clicks()
    trained = train_model(
        model, ratings, {"epochs": 4} if families()[model].tuned_on_validation else {}
    )
    retrainings = [Retraining(0, np.array([position])) for position in range(4)]
    for _ in range(3):
        started = time.process_time()
        trained.retrain(retrainings)
        seconds.append((time.process_time() - started) / len(retrainings))
    visits = len(ratings) * trained.settings.get("epochs", 1)
    return min(seconds) / (visits * families()[model].visit_seconds(trained.settings))


@step(on_screen=True, with_receipt=False)
def main(job: Job) -> None:
    jobs = pd.DataFrame(_training_jobs(Plan(job.config)))
    if jobs.empty:
        print("No training is left to do.")
        return
    table = jobs.groupby("still to do").sum()
    table.loc["total"] = table.sum()
    hours, cores = table.loc["total", "core-hours"], available_cpu_count()
    print(table.astype({"jobs": int, "models": int}).to_string(float_format="{:,.2f}".format))
    print(f"\nAbout {hours / cores:,.2f} hours on this machine's {cores} cores.")
    print("Only training is counted, and GPU work as if it ran on the CPU.")
    print("A job that finds its retrainings in the store takes less than is counted here.")
    print("Until a model's settings are chosen, its largest eligible size is assumed.")
