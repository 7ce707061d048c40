"""Run the analyses of one study that no verdict needs, once its explanations are fixed."""

from step import Job, step

from reproduction.contra.further import further_tables
from study_job import open_study, write_tables


@step()
def main(job: Job) -> None:
    write_tables(job, further_tables(open_study(job)))
