"""The paper's methods by explanation size: its Figures 2 to 4, and where two of them cross."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrashift.explain.registry import built_in_methods, split_name
from contrashift.report.names import dataset_label, method_label
from contrashift.report.results import Results, distinct, records, where
from contrashift.report.style import CHANCE, method_colour, method_look, with_legend
from reproduction.contra.figures import comparison_figure
from reproduction.contra.figures.parts import panels, study_title, whiskers
from reproduction.contra.paper import CONTROL, SVD
from reproduction.contra.readings import Interpretation, headline_studies
from reproduction.tables import contents_of


def comparison(results: Results, name: str) -> Figure:
    """M_contra above, the counterfactual metric below, and a column for each study."""
    contents = contents_of(results)
    studies = [
        study
        for study in headline_studies(results, ["variant"])
        if comparison_figure((study["dataset"], study["model"], study["variant"]), contents) == name
    ]
    figure, axes = panels(2 * len(studies), len(studies), 4, 2.8, sharey="row")
    for study, top, bottom in zip(studies, axes, axes[len(studies) :], strict=False):
        rows = _of_the_paper(results.rows("explanations", **study))
        _draw_m_contra(top, where(rows, metric="m_contra"), study_title(results, study, sized=True))
        _draw_bars(bottom, where(rows, metric="counterfactual"))
        bottom.set(xlabel="Explanation size", ylim=(0, 102))
        for placebo in records(results.rows("controls", control="placebo", **study)):
            bottom.axhline(placebo["value"], color="black", ls=":", lw=1.2, label="Placebo")
    axes[0].set(ylabel="M_contra (%)", ylim=(0, None))
    axes[len(studies)].set_ylabel("Counterfactual metric (%)")
    return with_legend(figure)


def crossover(results: Results) -> Figure:
    """A column for each data set, and a row for each reading."""
    either = Interpretation(SVD, distinct(results["studies"], "dataset"))
    datasets = [study["dataset"] for study in either.studies(results)]
    readings = {"removed items may return": True, "removed items barred": False}
    cells = [(words, dataset) for words in readings for dataset in datasets]
    figure, every = panels(len(cells), len(datasets), 2.6, 2.3, sharex=True, sharey=True)
    for axes, (words, dataset) in zip(every, cells, strict=True):
        reading = replace(either, datasets=[dataset], removed_may_return=readings[words])
        rows = reading.rows(results, "explanations", metric="counterfactual")
        for method in ("influence", "contra", CONTROL, "random"):
            if len(own := where(rows, method=method)):
                look = {**method_look(method), "linestyle": ":" if method == CONTROL else "-"}
                axes.errorbar(own["size"], own["value"], whiskers(own), ms=4, **look)
        axes.set_title(f"{dataset_label(dataset)},\n{words}")
    every[0].set(xticks=distinct(results["explanations"], "size"), ylim=(0, None))
    for axes in every[len(datasets) :]:
        axes.set_xlabel("Ratings removed")
    figure.supylabel("Recommendations that change (%)", size="medium")
    return with_legend(figure)


def _of_the_paper(rows: pd.DataFrame) -> pd.DataFrame:
    """Published explainers and ours have a figure of their own; a user's are shown here too."""
    others = [n for n, m in built_in_methods().items() if m.origin in ("published", "ours")]
    kept = rows[~rows["method"].map(lambda name: split_name(name).plain).isin(others)]
    return kept if len(kept) else rows


def _draw_m_contra(axes: Axes, rows: pd.DataFrame, title: str) -> None:
    _draw_bars(axes, rows)
    chances = rows.groupby("size")["chance"].mean().to_numpy()
    axes.stairs(chances, np.arange(len(chances) + 1) - 0.5, baseline=None, zorder=3, **CHANCE)
    axes.set_title(title)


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
            hatch="/////" if split_name(method).liked else None,
            linewidth=0.3,
        )
    axes.set_xticks(range(len(sizes)), map(str, sizes))
    axes.set_xlim(-0.5, len(sizes) - 0.5)
    axes.xaxis.grid(False)
