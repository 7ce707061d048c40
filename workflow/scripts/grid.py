"""Score every cell of Contra+'s grid on the scored users, to show what tuning could have found."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from contrashift.data.ratings import Ratings
from contrashift.explain.case import Ranking
from contrashift.explain.registry import CONTRA_RANKINGS, find_method
from contrashift.models.registry import load_model
from contrashift.studies.contra.statistics import mean_with_interval
from contrashift.studies.contra.study import write_study_table
from contrashift.studies.contra.tuning import Bench, Cell, mean_notes, option_grid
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
    table: Path,
) -> None:
    base, drawn = load_model(model, Ratings.load(ratings)), StudyUsers.load(users)
    bench = load_bench(base, subsets, drawn.scored, len(drawn.tuning), metric)
    similarity = find_method("similarity")
    similar = {
        (by, stars): similarity.rank_users(
            base, bench.probe, bench.users, liked_by=by, liked_stars=stars
        )
        for by, stars in product(grids["liked"]["liked_by"], grids["liked"]["liked_stars"])
    }
    rows = []
    for method in map(find_method, CONTRA_RANKINGS):
        for options in option_grid(method, grids):
            cell = bench.try_options(method, options)
            facts = _describe(bench, cell, similar[options["liked_by"], options["liked_stars"]])
            rows.append({"method": method.name, **options, **facts})
    write_study_table(rows, table, base, label)


def _describe(bench: Bench, cell: Cell, similar: list[Ranking]) -> dict[str, float]:
    facts = {
        **mean_with_interval(cell.scores),
        **mean_notes(cell.rankings),
        "same_as_similarity": _same_as_similarity(bench, cell, similar),
    }
    return {name: round(value, 3) for name, value in facts.items()}


def _same_as_similarity(bench: Bench, cell: Cell, similar: list[Ranking]) -> float:
    """The share of users with item similarity's largest explanation, of those with ε > 0."""
    size = max(bench.sizes)
    same = [
        np.array_equal(ours.order[:size], theirs.order[:size])
        for ours, theirs in zip(cell.rankings, similar, strict=True)
        if not ours.notes["ignores_item"]
    ]
    return float(np.mean(same)) if same else np.nan


if __name__ == "__main__":
    run_step(main)
