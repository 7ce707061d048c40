"""Compare a wide study's first users' outcomes with those of retraining alone."""

from step import Job, step

from reproduction.contra.sharing import check_sharing
from study_job import open_study, write_tables


@step()
def main(job: Job) -> None:
    write_tables(job, check_sharing(open_study(job)))
