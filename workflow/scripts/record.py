"""Record a run's config, commit, packages, hardware and data."""

from step import Job, step

from runtime.record import write_record


@step()
def main(job: Job) -> None:
    write_record(job.output("record"), job.config, job.inputs["data"])
