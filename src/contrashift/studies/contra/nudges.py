"""How Contra+ on the MLP depends on its k and η: the two claims of the paper's appendix A.2."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from contrashift.arrays import Bools, Floats
from contrashift.explain.registry import CONTRA_RANKINGS, find_method
from contrashift.studies.contra.statistics import mean_with_interval
from contrashift.studies.contra.tuning import Bench, Cell

_PAPER_GRID = set(product((500, 1000, 2000), (0.0001, 0.0005)))

Cells = Mapping[tuple[int, float], Cell]


def sensitivity_rows(
    bench: Bench,
    steps: Sequence[int],
    etas: Sequence[float],
    liked: Mapping[str, Sequence[Any]],
) -> Iterator[dict[str, Any]]:
    """One row a ranking, liking, k, η and metric. `liked` has `liked_by` and `liked_stars`."""
    grid = list(product(sorted(set(steps)), sorted(set(etas))))
    for name, liked_by, stars in product(CONTRA_RANKINGS, liked["liked_by"], liked["liked_stars"]):
        method, liking = find_method(name), {"liked_by": liked_by, "liked_stars": stars}
        cells = {
            (k, eta): bench.try_options(method, {"steps": k, "eta": eta, **liking})
            for k, eta in grid
        }
        for row in describe_cells(cells):
            yield {"method": name, "liked_by": liked_by, **row}


def describe_cells(cells: Cells) -> Iterator[dict[str, Any]]:
    for k, eta in cells:
        for metric, values in _metrics(cells, k, eta):
            yield {
                "steps": k,
                "eta": eta,
                "in_paper_grid": (k, eta) in _PAPER_GRID,
                "metric": metric,
                **mean_with_interval(values),
                "users": int(np.sum(~np.isnan(values))),
            }


def _metrics(cells: Cells, k: int, eta: float) -> Iterator[tuple[str, Floats]]:
    """Each user's value in percent, or NaN for a user left out. Differences are paired by user."""
    cell = cells[k, eta]
    most_steps, smallest_eta = max(k for k, _ in cells), min(eta for _, eta in cells)
    yield "m_contra", cell.scores
    yield "score_under_liked", 100.0 * _fell(cell)
    if k != most_steps:
        longest = cells[most_steps, eta]
        both_fell = _fell(cell) & _fell(longest)
        yield "minus_most_steps", np.where(both_fell, cell.scores - longest.scores, np.nan)
    if eta != smallest_eta:
        yield "minus_smallest_eta", cell.scores - cells[k, smallest_eta].scores


def _fell(cell: Cell) -> Bools:
    return np.array([ranking.notes["fell_under_liked"] for ranking in cell.rankings], dtype=bool)
