"""Score Contra+ on the MLP over k and η, within and beyond the grid that it is tuned on."""

from pathlib import Path
from typing import Any

from contrashift.data.ratings import Ratings
from contrashift.models.registry import load_model
from contrashift.studies.contra.nudges import sensitivity_rows
from contrashift.studies.contra.study import write_study_table
from contrashift.studies.contra.users import StudyUsers
from scripts.benches import load_bench
from scripts.step import run_step


def main(
    ratings: Path,
    model: Path,
    users: Path,
    subsets: Path,
    label: dict[str, str],
    metric: dict[str, Any],
    grids: dict[str, Any],
    further: dict[str, Any],
    table: Path,
) -> None:
    base, drawn = load_model(model, Ratings.load(ratings)), StudyUsers.load(users)
    bench = load_bench(base, subsets, drawn.scored, len(drawn.tuning), metric)
    steps, etas = (grids["model"][option] + further[option] for option in ("steps", "eta"))
    write_study_table(sensitivity_rows(bench, steps, etas, grids["liked"]), table, base, label)


if __name__ == "__main__":
    run_step(main)
