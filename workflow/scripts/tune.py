"""Choose every method's options on the tuning users."""

from collections.abc import Iterable
from pathlib import Path

from step import Job, step

from study_job import open_study, write_tables


@step()
def main(job: Job) -> Iterable[Path]:
    study = open_study(job)
    write_tables(job, study.tune())
    return study.own_sources
