"""Retrain without each explanation, for every `parts`th group of scored users."""

from collections.abc import Iterable
from pathlib import Path

from step import Job, step

from study_job import open_study


@step()
def main(job: Job) -> Iterable[Path]:
    study, part, parts = open_study(job), int(job.wildcards["part"]), int(job.wildcards["parts"])
    study.retrain_explained(slice(part - 1, None, parts))
    return study.store.used
