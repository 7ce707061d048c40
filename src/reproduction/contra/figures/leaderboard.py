"""The leaderboard's figure: a few studies in full, or many side by side."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import pandas as pd
from matplotlib.figure import Figure

from contrashift.evaluation.statistics import POINTS, bootstrap_mean, t_interval
from contrashift.report.leaderboard.board import Board, board
from contrashift.report.leaderboard.figure import (
    ROW_INCHES,
    draw_column,
    leaderboard_figure,
    row_labels,
)
from contrashift.report.leaderboard.pairs import paired_scores
from contrashift.report.pooling import Pooled
from contrashift.report.style import CHANCE, with_legend
from reproduction.contra.figures.parts import nothing_to_draw, panels, setting_title
from reproduction.contra.paper import RELU_MLP
from reproduction.contra.readings import Key, leaderboard_studies

_MOST_IN_FULL, _MOST_ABREAST = 3, 4


def every_method(results: Pooled, is_judged_by_other_seeds: bool = False) -> Figure:
    """The leaderboard. Among many studies, longer lists are left to the tables."""
    if not (studies := leaderboard_studies(results)):
        return nothing_to_draw("No study of explanations was run.")
    # A run with both kinds of judge has a figure for each.
    studies = [s for s in studies if bool(s["judge_seeds"]) == is_judged_by_other_seeds] or studies
    studies = [study for study in studies if study["model"] != RELU_MLP] or studies
    if len(studies) > _MOST_IN_FULL:
        studies = [study for study in studies if study["list_length"] == 1] or studies
    if len(studies) > _MOST_IN_FULL or is_judged_by_other_seeds:
        return _overview(results, studies)
    return leaderboard_figure([board(results, study) for study in studies])


def _overview(results: Pooled, studies: Sequence[Key]) -> Figure:
    """M_contra alone, with a panel for each of many studies."""
    boards = [_paired_with_best(results, study) for study in studies]
    labels, rows = row_labels(boards), ceil(len(boards) / _MOST_ABREAST)
    columns, height = ceil(len(boards) / rows), 1 + ROW_INCHES * len(labels)
    figure, grid = panels(len(boards), columns, 10 / columns, height, sharex=True, sharey=True)
    for axes, study, each in zip(grid, studies, boards, strict=True):
        axes.axvline(each.chance, **CHANCE)
        draw_column(axes, each, "m_contra_mean", labels)
        axes.set_xlabel("M_contra (%)")
        axes.tick_params(labelbottom=True)
        axes.axvline(each.rows["m_contra_mean"].max(), color="0.3", linewidth=0.8)
        title = setting_title(results, study).replace(", ", "\n", 1)
        axes.set_title(title.replace(", judged", "\njudged"), size="small")
    # Last, since a limit stops the shared scale from growing.
    grid[0].set_xlim(left=0)
    figure.suptitle(
        "A whisker is the paired 95% interval of the gap to the panel's best method (solid line)."
        "\nIt is no test against chance. The variants on the lead are ours.",
        size="medium",
    )
    return with_legend(figure)


def _paired_with_best(results: Pooled, study: Key) -> Board:
    """A study's board, best method first, with intervals that show only the gap to the best."""
    own = board(results, study)
    rows = own.rows.sort_values("m_contra_mean", ascending=False, kind="stable")
    methods, means = list(rows["method"]), rows["m_contra_mean"]
    if paired := paired_scores(results, study, methods).get(("m_contra", "mean")):
        interval = t_interval if paired.is_replicated else bootstrap_mean
        gaps = pd.DataFrame(
            [interval(paired.gaps(m, methods[0]), POINTS) for m in methods], rows.index
        )
        ends = {end: means + gaps[f"ci_{end}"] - gaps["value"] for end in ("low", "high")}
        rows = rows.assign(m_contra_mean_low=ends["low"], m_contra_mean_high=ends["high"])
    return replace(own, rows=rows.assign(label=[results.label(m, **study) for m in methods]))
