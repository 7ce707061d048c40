"""Figures 2 to 4: M_contra above, the counterfactual metric below, a column for each study."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrashift.explain.registry import LIKED_SUFFIX
from contrashift.report.catalogue import comparison_figure
from contrashift.report.names import method_label
from contrashift.report.results import Results, distinct, records, where
from contrashift.report.style import method_colour
from contrashift.studies.contra.figures.parts import (
    CHANCE,
    panels,
    study_title,
    whiskers,
    with_legend,
)


def comparison(results: Results, name: str) -> Figure:
    studies = [s for s in results.studies() if comparison_figure(s["dataset"], s["model"]) == name]
    figure, axes = panels(2 * len(studies), len(studies), 4, 2.8, sharey="row")
    for study, top, bottom in zip(studies, axes, axes[len(studies) :], strict=False):
        rows = results.rows("explanations", **study)
        _draw_m_contra(top, where(rows, metric="m_contra"), study_title(results, study))
        _draw_bars(bottom, where(rows, metric="counterfactual"))
        bottom.set(xlabel="Explanation size", ylim=(0, 102))
        for placebo in records(results.rows("controls", control="placebo", **study)):
            bottom.axhline(placebo["value"], color="black", ls=":", lw=1.2, label="Placebo")
    axes[0].set(ylabel="M_contra (%)", ylim=(0, None))
    axes[len(studies)].set_ylabel("Counterfactual metric (%)")
    return with_legend(figure)


def _draw_m_contra(axes: Axes, rows: pd.DataFrame, title: str) -> None:
    _draw_bars(axes, rows)
    chances = rows.groupby("size")["chance"].mean().to_numpy()
    axes.stairs(chances, np.arange(len(chances) + 1) - 0.5, baseline=None, zorder=3, **CHANCE)
    left_out = f"{rows['users_left_out'].max()} users left out: no subset changed anything"
    axes.set_title(title)
    axes.set_xlabel(left_out, fontsize="small", color="0.35")


def _draw_bars(axes: Axes, rows: pd.DataFrame) -> None:
    methods, sizes = distinct(rows, "method"), sorted(distinct(rows, "size"))
    width = 0.86 / len(methods)
    for number, method in enumerate(methods):
        own, colour = where(rows, method=method), method_colour(method)
        axes.bar(
            own["size"].map(sizes.index) + (number - (len(methods) - 1) / 2) * width,
            own["value"].fillna(0),
            width,
            yerr=whiskers(own),
            error_kw={"linewidth": 0.7, "ecolor": "0.2"},
            label=method_label(method),
            color=colour,
            hatch="/////" if method.endswith(LIKED_SUFFIX) else None,
            linewidth=0.3,
        )
    axes.set_xticks(range(len(sizes)), map(str, sizes))
    axes.set_xlim(-0.5, len(sizes) - 0.5)
    axes.xaxis.grid(False)
