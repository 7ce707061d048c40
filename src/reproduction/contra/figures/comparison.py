"""The paper's Figures 1 to 4, and where Contra+ and influence functions cross."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrashift.explain.registry import built_in_methods, split_name
from contrashift.report.names import dataset_label, method_label
from contrashift.report.pooling import Pooled
from contrashift.report.results import distinct, records, where
from contrashift.report.style import CHANCE, method_colour, method_look, with_legend
from reproduction.contra.figures import comparison_figure
from reproduction.contra.figures.parts import panels, setting_title, study_title, whiskers
from reproduction.contra.paper import CONTROL, MLP, SVD
from reproduction.contra.readings import Reading, headline_studies
from reproduction.tables import contents_of

_SHOWN = ("contra", "influence", "random", "blind")
_CELLS = ("removed_changed", "removed_unchanged", "kept_changed", "kept_unchanged")


def two_by_two(results: Pooled) -> Figure:
    firsts: dict[str, dict[str, Any]] = {}
    for study in headline_studies(results):
        if study["model"] in (SVD, MLP):
            firsts.setdefault(study["model"], study)
    firsts = firsts or {study["model"]: study for study in headline_studies(results)[:1]}
    scored = distinct(results["contingency"], "method")
    methods = [method for method in _SHOWN if method in scored] or scored[: len(_SHOWN)]
    figure, axes = panels(len(firsts) * len(methods), len(methods), 2.8, 3.0)
    figure.set_layout_engine("constrained", hspace=0.08)
    for number, study in enumerate(firsts.values()):
        row_of_axes = axes[number * len(methods) :]
        for method, panel in zip(methods, row_of_axes, strict=False):
            counts = results.rows("contingency", method=method, **study)
            for largest in records(counts.nlargest(1, "size")):
                _draw_counts(panel, largest)
        name = setting_title(results, study)
        row_of_axes[0].set_ylabel(f"{name}\n\nOf the explanation's items", size="small")
    title = "Random removals, by whether the recommendation changed, in a study's first replicate"
    figure.suptitle(title, size="medium")
    return figure


def _draw_counts(axes: Axes, row: dict[str, Any]) -> None:
    counts = np.array([row[cell] for cell in _CELLS]).reshape(2, 2)
    colours = sns.light_palette(method_colour(row["method"]), as_cmap=True)
    axes.pcolormesh([[0.7, 0.3], [0.3, 0]], cmap=colours, vmin=0, vmax=1.5, edgecolor="white")
    for number, ((y, x), count) in enumerate(np.ndenumerate(counts), 1):
        axes.text(x + 0.5, y + 0.5, f"({number})\n{count:,}", ha="center", va="center")
    axes.set_xticks([0.5, 1.5], ["changed", "unchanged"])
    axes.set_yticks([0.5, 1.5], ["some removed", "none removed"], rotation=90, va="center")
    along_row, down_column = (
        _share(counts[0, 0], n) for n in (counts[0].sum(), counts[:, 0].sum())
    )
    axes.set(
        ylim=(2, 0),
        title=f"{method_label(row['method'])}, size {row['size']}",
        xlabel=f"Top row, 1/(1+2): {along_row}\nLeft column, 1/(1+3): {down_column}",
    )
    axes.grid(False)


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else "undefined"


def comparison(results: Pooled, name: str) -> Figure:
    """M_contra above, the counterfactual metric below, and a column for each study."""
    contents = contents_of(results)
    studies = [
        study
        for study in headline_studies(results)
        if comparison_figure((study["dataset"], study["model"], study["variant"]), contents) == name
    ]
    figure, axes = panels(2 * len(studies), len(studies), 4, 2.8, sharey="row")
    for study, top, bottom in zip(studies, axes, axes[len(studies) :], strict=False):
        rows = _of_the_paper(results.rows("explanations", **study))
        _draw_m_contra(top, where(rows, metric="m_contra"), study_title(results, study))
        _draw_bars(bottom, where(rows, metric="counterfactual"))
        bottom.set_xlabel("Explanation size")
        for placebo in records(results.rows("controls", control="placebo", **study)):
            bottom.axhline(placebo["value"], color="black", ls=":", lw=1.2, label="Placebo")
    axes[0].set(ylabel="M_contra (%)", ylim=(0, None))
    axes[len(studies)].set(ylabel="Counterfactual metric (%)", ylim=(0, None))
    return with_legend(figure)


def crossover(results: Pooled) -> Figure:
    """A column for each data set, and a row for each reading."""
    either = Reading(results, SVD, distinct(results["studies"], "dataset"))
    datasets = [study["dataset"] for study in either.studies]
    readings = {"removed items may return": True, "removed items barred": False}
    cells = [(words, dataset) for words in readings for dataset in datasets]
    figure, every = panels(len(cells), len(datasets), 2.6, 2.3, sharex=True, sharey=True)
    for axes, (words, dataset) in zip(every, cells, strict=True):
        reading = replace(either, datasets=[dataset], removed_may_return=readings[words])
        rows = reading.rows("explanations", metric="counterfactual")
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
    """The rows without the published explainers and ours, which have a figure of their own."""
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
            error_kw={"linewidth": 0.7, "ecolor": "black"},
            label=method_label(method),
            color=colour,
            hatch="/////" if split_name(method).liked else None,
            linewidth=0.3,
        )
    axes.set_xticks(range(len(sizes)), map(str, sizes))
    axes.set_xlim(-0.5, len(sizes) - 0.5)
    axes.xaxis.grid(False)
