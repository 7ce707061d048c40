"""The page of one `contrashift benchmark`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from contrashift.evaluation.replicates import SETTING
from contrashift.report.leaderboard.board import Board
from contrashift.report.leaderboard.layouts import as_html
from contrashift.report.names import study_label
from contrashift.report.page import Grid, Picture, controls_grid, estimate, render
from contrashift.report.results import STUDY, Results, groups, records, where

_NOT_OPTIONS = ("method", "chosen", "value", "users_counted", "mostly_ignores_item", "seconds")


def page(results: Results, boards: Sequence[Board], png: Path | None) -> str:
    first = boards[0]
    labels = dict(zip(first.rows["method"], first.rows["label"], strict=True))
    return render(
        "benchmark.html",
        title=study_label({key: first.study[key] for key in SETTING}),
        boards=map(as_html, boards),
        figure=png and Picture(png, "The means over the sizes, with their intervals"),
        is_masking_only=first.is_masking_only,
        pairs=_pairs(results, labels, first.metrics | {"pos": "POS", "neg": "NEG"}),
        controls=controls_grid(results),
        tuned=_tuned(results, labels),
    )


def _pairs(results: Results, labels: Mapping[str, str], metrics: Mapping[str, str]) -> Grid:
    rows = [
        [
            str(row["list_length"]),
            labels[row["method"]],
            labels[row["other"]],
            metrics[row["metric"]],
            estimate(row),
            f"{row['p_adjusted']:.2g}",
        ]
        for row in records(results.rows("pairs", size="mean").dropna(subset="value"))
    ]
    columns = ["Top", "Method", "Minus", "Metric", "Difference [95% interval]", "p"]
    return Grid("Differences, in points", columns, rows)


def _tuned(results: Results, labels: Mapping[str, str]) -> Grid:
    rows = []
    for key, tried in groups(results["tuning"], "list_length", "method"):
        (chosen,) = records(where(tried, chosen=True))
        options = ", ".join(
            f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}"
            for name, value in chosen.items()
            if name not in (*STUDY, *_NOT_OPTIONS) and pd.notna(value)
        )
        rows.append([str(key["list_length"]), labels[key["method"]], options, str(len(tried))])
    title = "The options with the best M_contra on users who are not scored"
    return Grid(title, ["Top", "Method", "Chosen", "Tried"], rows)
