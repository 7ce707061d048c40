"""Check that each study of one model can run, before its retrainings start."""

from pathlib import Path

from step import Job, step

from contrashift.data.ratings import Ratings
from contrashift.evaluation.checks import check_study
from contrashift.evaluation.design import Design
from contrashift.evaluation.store import Store
from contrashift.evaluation.stored_models import load_with_judge


@step()
def main(job: Job) -> None:
    folder = Path(job.params["folder"])
    store = Store(folder, *load_with_judge(folder, Ratings.load(job.input("ratings"))))
    for design in job.settings["designs"]:
        check_study(Design(**design), store)
