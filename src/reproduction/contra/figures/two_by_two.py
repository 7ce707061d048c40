"""Figure 1 with real counts, for the first study of each kind of model."""

from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrashift.report.names import method_label, study_label
from contrashift.report.results import Results, distinct, records
from contrashift.report.style import method_colour
from reproduction.contra.figures.parts import panels
from reproduction.contra.paper import MLP, SVD
from reproduction.contra.readings import headline_studies

_SHOWN = ("contra", "influence", "random", "blind")
_CELLS = ("removed_changed", "removed_unchanged", "kept_changed", "kept_unchanged")


def two_by_two(results: Results) -> Figure:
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
                _draw(panel, largest)
        name = study_label(study, "\n")
        row_of_axes[0].set_ylabel(f"{name}\n\nAny of the explanation", size="small")
    return figure


def _draw(axes: Axes, row: dict[str, Any]) -> None:
    counts = np.array([row[cell] for cell in _CELLS]).reshape(2, 2)
    colours = sns.light_palette(method_colour(row["method"]), as_cmap=True)
    axes.pcolormesh([[0.7, 0.3], [0.3, 0]], cmap=colours, vmin=0, vmax=1.5, edgecolor="white")
    for number, ((y, x), count) in enumerate(np.ndenumerate(counts), 1):
        axes.text(x + 0.5, y + 0.5, f"({number})\n{count:,}", ha="center", va="center")
    axes.set_xticks([0.5, 1.5], ["changed", "unchanged"])
    axes.set_yticks([0.5, 1.5], ["removed", "kept"], rotation=90, va="center")
    along_row, down_column = (
        _share(counts[0, 0], n) for n in (counts[0].sum(), counts[:, 0].sum())
    )
    axes.set(
        ylim=(2, 0),
        title=f"{method_label(row['method'])}, size {row['size']}",
        xlabel=f"Counterfactual, 1/(1+2): {along_row}\nContrapositive, 1/(1+3): {down_column}",
    )
    axes.grid(False)


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else "undefined"
