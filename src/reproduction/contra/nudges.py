"""Contra+ at every cell of its grid, on the scored users: what tuning could have found.

Where the nudge is made of k steps of size η, this is also the test of the paper's appendix A.2.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from contrashift.arrays import Bools, Floats
from contrashift.evaluation.statistics import bootstrap_mean, bounds_of
from contrashift.evaluation.tuning import Tried, TuningSet, mean_notes, option_axes, option_grid
from contrashift.explain.case import Ranking
from contrashift.explain.registry import CONTRA_RANKINGS, find_method
from contrashift.models.registry import family_of

Row = dict[str, Any]
ByStepsAndEta = Mapping[tuple[int, float], Tried]


def nudge_tables(
    tuning_set: TuningSet, further: Mapping[str, Sequence[Any]]
) -> dict[str, dict[str, list[Row]]]:
    """Each variant's rows of grid.csv, and of mlp_sensitivity.csv for `further` k and η."""
    design = tuning_set.design
    tables: dict[str, dict[str, list[Row]]] = {
        name: {"grid": [], "mlp_sensitivity": []} for name in design.variants
    }
    for method in map(find_method, CONTRA_RANKINGS):
        if method.why_not(tuning_set.model, tuning_set.probe):
            continue
        axes = option_axes(method, tuning_set.model, design)
        wider = {name: list(dict.fromkeys([*axes[name], *further[name]])) for name in further}
        similar, names = _similar(tuning_set, axes), {"method": method.name}
        for name, tried in tuning_set.try_grid(method, option_grid(method, axes | wider)).items():
            if design.variants[name].list_length > 1:
                continue
            tables[name]["grid"] += [
                names | each.options | _describe(each, similar, max(design.sizes))
                for each in tried
                if all(each.options[option] in values for option, values in axes.items())
            ]
            if further:
                rows = _by_liking(tuning_set, tried)
                tables[name]["mlp_sensitivity"] += [names | row for row in rows]
    return tables


def _similar(tuning_set: TuningSet, axes: Mapping[str, Sequence[Any]]) -> dict[str, list[Ranking]]:
    """Item similarity's rankings, by the sense of "liked"."""
    method = find_method("similarity")
    if method.why_not(tuning_set.model, tuning_set.probe):
        return {}
    return {
        by: tuning_set.rank(method, liked_by=by, liked_stars=stars)
        for by, stars in product(axes["liked_by"], axes["liked_stars"])
    }


def _describe(cell: Tried, similar: Mapping[str, list[Ranking]], size: int) -> Row:
    """A row of grid.csv. `same_as_similarity` is at the largest size, for users with ε > 0."""
    same = [
        np.array_equal(ours.order[:size], theirs.order[:size])
        for ours, theirs in zip(
            cell.rankings, similar.get(cell.options["liked_by"], ()), strict=False
        )
        if not ours.notes["ignores_item"]
    ]
    facts = bootstrap_mean(cell.scores) | mean_notes(cell.rankings)
    facts["same_as_similarity"] = float(np.mean(same)) if same else np.nan
    return {name: round(value, 3) for name, value in facts.items()}


def _by_liking(tuning_set: TuningSet, tried: Sequence[Tried]) -> Iterator[Row]:
    papers = family_of(tuning_set.model.name, tuning_set.model.settings).nudges
    paper_grid = set(product(papers["steps"].default, papers["eta"].default))
    for liked_by in tuning_set.design.liked_by:
        own = [each for each in tried if each.options["liked_by"] == liked_by]
        cells = {(each.options["steps"], each.options["eta"]): each for each in own}
        for row in describe_steps(cells, paper_grid):
            yield {"liked_by": liked_by, **row}


def describe_steps(cells: ByStepsAndEta, paper_grid: set[tuple[int, float]]) -> Iterator[Row]:
    for k, eta in sorted(cells):
        for metric, values in _metrics(cells, k, eta):
            yield {
                "steps": k,
                "eta": eta,
                "in_paper_grid": (k, eta) in paper_grid,
                "metric": metric,
                **bootstrap_mean(values, bounds_of(metric)),
                "users": int(np.sum(~np.isnan(values))),
            }


def _metrics(cells: ByStepsAndEta, k: int, eta: float) -> Iterator[tuple[str, Floats]]:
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


def _fell(cell: Tried) -> Bools:
    return np.array([ranking.notes["fell_under_liked"] for ranking in cell.rankings], dtype=bool)
