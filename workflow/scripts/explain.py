"""Explain each scored user's recommendation with every method."""

from step import Job, step

from study_job import open_study


@step()
def main(job: Job) -> None:
    open_study(job).explain()
