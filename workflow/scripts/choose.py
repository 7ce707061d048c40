"""Write the settings of the eligible cell with the lowest validation RMSE."""

from pathlib import Path

from step import Job, step

from contrashift import formats
from reproduction.selection import selection_of


@step()
def main(job: Job) -> None:
    selection = selection_of(job.wildcards["model"])
    paths = [Path(job.params["grid"], f"{cell}.json") for cell in job.settings["eligible"]]
    best = selection.best_curve([selection.Curve.load(path) for path in paths])
    chosen = best.chosen_settings() | {"device": job.settings["device"]}
    formats.CHOICE.save_json(job.output("choice"), {"settings": chosen})
