"""Figures of leaderboards: a row for each method, which NAME and NAME-lead share."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrashift.explain.registry import split_name
from contrashift.report.leaderboard.board import Board
from contrashift.report.names import shared_label
from contrashift.report.results import records
from contrashift.report.style import CHANCE, method_look, with_legend

_LEAD = {"marker": "o", "color": "0.4", "markerfacecolor": "white", "markeredgecolor": "0.4"}
ROW_INCHES = 0.25


def leaderboard_figure(boards: Sequence[Board]) -> Figure:
    """For each study: both metrics, and how much of an explanation recurs."""
    metrics = boards[0].metrics
    titles = {f"{key}_mean": f"{name}, mean over sizes (%)" for key, name in metrics.items()}
    if any("recurs" in board.further_metrics for board in boards):
        titles["recurs"] = "Recurs under another seed (%)"
    heights = [0.9 + ROW_INCHES * len(row_labels([board])) for board in boards]
    figure = Figure(figsize=(10, sum(heights)), layout="constrained")
    rows = figure.subfigures(len(boards), squeeze=False, height_ratios=heights).flat
    for board, row in zip(boards, rows, strict=True):
        left, middle, *_ = panels = row.subplots(1, len(titles), sharey=True)
        left.axvline(board.chance, **CHANCE)
        if not np.isnan(board.placebo):
            middle.axvline(board.placebo, color="black", ls=":", linewidth=1.2, label="Placebo")
        for axes, column in zip(panels, titles, strict=True):
            draw_column(axes, board, column, row_labels([board]))
            axes.set(xlabel=titles[column], xlim=(0, None))
        row.suptitle(board.title, size="medium")
    return with_legend(figure)


def row_labels(boards: Sequence[Board]) -> dict[str, str]:
    """The labels of the methods that get a row, in the order of the study that has the most."""
    fullest = sorted(boards, key=lambda board: -len(board.rows))
    labels: dict[str, list[str]] = {}
    for row in (row for board in fullest for row in records(board.rows)):
        labels.setdefault(row["method"], []).append(row["label"])
    return {m: shared_label(own) for m, own in labels.items() if _row_shared_with(m) not in labels}


def _row_shared_with(method: str) -> str | None:
    """The method whose row a NAME-lead shares."""
    name = split_name(method)
    return name.plain if name.lead and not name.liked else None


def draw_column(axes: Axes, board: Board, column: str, labels: dict[str, str]) -> None:
    order, paired = list(labels), set(map(_row_shared_with, board.rows["method"]))
    for row in records(board.rows):
        method, value = row["method"], row[column]
        look = {**method_look(method), "label": "_nolegend_"}
        if method in labels:
            height = order.index(method) - (0.2 if method in paired else 0)
        else:
            height = order.index(split_name(method).plain) + 0.2
            look = {**_LEAD, "label": "The row's method, on the lead"}
        whiskers = np.nan_to_num([[value - row[f"{column}_low"]], [row[f"{column}_high"] - value]])
        axes.errorbar([value], [height], xerr=whiskers.clip(0), linestyle="", ms=4.5, lw=1, **look)
    if board.rows[column].isna().all():
        axes.text(0.5, 0.5, "Not measured", ha="center", va="center", transform=axes.transAxes)
        axes.set_xlim(0, 100)
    for band in range(1, len(order), 2):
        axes.axhspan(band - 0.5, band + 0.5, color="0.95", linewidth=0, zorder=0)
    axes.set_yticks(range(len(order)), list(labels.values()))
    axes.set_ylim(len(order) - 0.5, -0.5)
    axes.yaxis.grid(False)
