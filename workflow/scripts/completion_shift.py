"""Shift or rescale one user at a time, and count the other users whose top N changes."""

from step import Job, step

from contrashift.data.ratings import Ratings
from contrashift.tables import write_table
from reproduction.completion.methods import Fitter
from reproduction.completion.shift import ShiftStudy


@step()
def main(job: Job) -> None:
    shift = job.settings["shift"]
    study = ShiftStudy(
        Ratings.load(job.input("ratings")),
        Fitter(**job.settings["methods"]),
        shift["amount"],
        shift["top_n"],
        shift.get("puresvd_share"),
    )
    featured = shift["featured_users"].get(job.wildcards["dataset"])
    by_user, by_changes = study.run(study.chosen_users(featured, shift["max_users"]))
    write_table(by_user, job.output("users"))
    write_table(by_changes, job.output("changes"))
