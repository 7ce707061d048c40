"""Record a run's config, commit, packages, hardware and data."""

from step import Job, run_step

from runtime.record import write_record


def main(job: Job) -> None:
    write_record(job.output("record"), job.config, job.inputs["data"])


if __name__ == "__main__":
    run_step(main)
