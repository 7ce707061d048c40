"""Explain each scored user's recommendation with every method."""

from step import Job, run_step

from study_job import open_study


def main(job: Job) -> None:
    open_study(job).explain()


if __name__ == "__main__":
    run_step(main)
