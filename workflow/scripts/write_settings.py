"""Write a step's settings to the file that its jobs take as an input."""

from step import Job, run_step

from contrashift import formats


def main(job: Job) -> None:
    formats.SETTINGS.save_json(job.output("written"), job.params["settings"])


if __name__ == "__main__":
    run_step(main, with_receipt=False)
