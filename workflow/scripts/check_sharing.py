"""Compare a wide study's first users' outcomes with those of retraining alone."""

from step import Job, step

from study_job import open_study, write_tables


@step()
def main(job: Job) -> None:
    write_tables(job, open_study(job).check_sharing())
