"""Opens the trained model and the study that a job works on."""

from pathlib import Path

from step import Job

from contrashift.data.ratings import Ratings
from contrashift.evaluation.design import Design
from contrashift.evaluation.steps import Steps, Tables
from contrashift.evaluation.store import Store
from contrashift.evaluation.stored_models import load_with_judge
from contrashift.tables import write_table


def open_study(job: Job) -> Steps:
    design, key = Design(**job.settings["design"]), job.settings["model_key"]
    run = Path("results", job.config["name"])
    folder = design.model_folder(run, key)
    model, judge = load_with_judge(folder, Ratings.load(job.input("ratings")))
    store = Store(folder, model, judge, threads=job.threads)
    return Steps(design, store, design.study_folder(run, key))


def write_tables(job: Job, tables: Tables) -> None:
    """Write each of the job's output `tables` from the table of its name."""
    for path in job.outputs["tables"]:
        write_table(tables[path.stem], path)
