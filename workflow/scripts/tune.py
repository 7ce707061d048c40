"""Choose every method's options on the tuning users. No scored user's shard is read."""

from pathlib import Path
from typing import Any

import numpy as np

from contrashift import formats
from contrashift.data.ratings import Ratings
from contrashift.explain.registry import find_method
from contrashift.models.registry import load_model
from contrashift.studies.contra.study import write_study_table
from contrashift.studies.contra.tuning import Cell, best_cell, mean_notes, option_grid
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
    methods: dict[str, Any],
    grids: dict[str, Any],
    tuned: Path,
    table: Path,
) -> None:
    base = load_model(model, Ratings.load(ratings))
    bench = load_bench(base, subsets, StudyUsers.load(users).tuning, 0, metric)
    chosen, rows = {}, []
    for name in methods["names"]:
        method = find_method(name, methods["own"])
        cells = [bench.try_options(method, options) for options in option_grid(method, grids)]
        best = best_cell(cells)
        chosen[name] = best.options
        rows += [{"method": name, "chosen": cell is best, **_describe(cell)} for cell in cells]
    formats.TUNED.save_json(tuned, {"options": chosen})
    write_study_table(rows, table, base, label)


def _describe(cell: Cell) -> dict[str, Any]:
    ignoring = mean_notes(cell.rankings).get("ignores_item", 0)
    return {
        "value": cell.mean,
        "users_counted": int(np.sum(~np.isnan(cell.scores))),
        "mostly_ignores_item": ignoring > 0.5,
        **cell.options,
    }


if __name__ == "__main__":
    run_step(main)
