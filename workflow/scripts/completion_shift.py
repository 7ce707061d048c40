"""Shift or rescale one user at a time, and count the other users whose top N changes."""

from pathlib import Path

from step import run_step

from contrashift.data.ratings import Ratings
from contrashift.evaluation.completion.methods import Methods
from contrashift.tables import write_table
from reproduction.completion.shift import ShiftStudy


def main(
    ratings: Path, dataset: str, methods: dict, shift: dict, users: Path, changes: Path
) -> None:
    study = ShiftStudy(
        Ratings.load(ratings),
        Methods(**methods),
        shift["amount"],
        shift["top_n"],
        shift.get("puresvd_share"),
    )
    featured = shift["featured_users"].get(dataset)
    by_user, by_changes = study.run(study.chosen_users(featured, shift["max_users"]))
    write_table(by_user, users)
    write_table(by_changes, changes)


if __name__ == "__main__":
    run_step(main)
