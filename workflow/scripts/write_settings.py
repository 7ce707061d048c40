"""Write a step's settings to the file that its jobs take as an input."""

from step import Job, step

from contrashift import formats


@step(with_receipt=False)
def main(job: Job) -> None:
    formats.SETTINGS.save_json(job.output("written"), job.params["settings"])
