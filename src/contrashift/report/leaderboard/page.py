"""The page of one `contrashift benchmark`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from contrashift.evaluation.design import MAIN, VARIANT_COLUMNS, VARIANTS
from contrashift.report.leaderboard.board import METRICS, Board
from contrashift.report.leaderboard.layouts import as_html
from contrashift.report.names import study_label
from contrashift.report.page import Grid, Picture, controls_grid, estimate, render
from contrashift.report.results import STUDY, Results, records, where

_NOT_OPTIONS = (
    *STUDY,
    *VARIANT_COLUMNS,
    *("method", "chosen", "value", "users_counted", "mostly_ignores_item", "seconds"),
)


def page(results: Results, boards: Sequence[Board], png: Path | None) -> str:
    first = boards[0]
    labels = dict(zip(first.rows["method"], first.rows["label"], strict=True))
    return render(
        "benchmark.html",
        title=study_label({**first.study, "variant": MAIN, "list_length": 1}),
        boards=map(as_html, boards),
        figure=png and Picture(png, "The means over the sizes, with their intervals"),
        pairs=_pairs(results, labels),
        controls=controls_grid(results),
        tuned=_tuned(results, labels),
    )


def _pairs(results: Results, labels: Mapping[str, str]) -> Grid:
    rows = [
        [
            _top(row),
            labels[row["method"]],
            labels[row["other"]],
            METRICS[row["metric"]],
            estimate(row),
            f"{row['p_adjusted']:.2g}",
        ]
        for row in records(results.rows("pairs", size="mean").dropna(subset="value"))
    ]
    columns = ["Top", "Method", "Minus", "Metric", "Difference [95% interval]", "p"]
    return Grid("Differences, in points", columns, rows)


def _tuned(results: Results, labels: Mapping[str, str]) -> Grid:
    rows = []
    for row in records(results.rows("tuning", chosen=True)):
        options = [
            f"{k} = {v:g}" if isinstance(v, float) else f"{k} = {v}"
            for k, v in row.items()
            if k not in _NOT_OPTIONS and pd.notna(v)
        ]
        tried = where(results["tuning"], method=row["method"], **{key: row[key] for key in STUDY})
        rows.append([_top(row), labels[row["method"]], ", ".join(options), str(len(tried))])
    title = "The options with the best M_contra on users who are not scored"
    return Grid(title, ["Top", "Method", "Chosen", "Tried"], rows)


def _top(row: Mapping[str, str]) -> str:
    return str(VARIANTS[row["variant"]].top)
