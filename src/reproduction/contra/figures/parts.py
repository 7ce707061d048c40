"""What the Contra+ figures share: panels, titles, legends, and dots with intervals."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrashift.explain.registry import split_name
from contrashift.report.names import size_label, study_label
from contrashift.report.pooling import Pooled
from contrashift.report.results import distinct, records, study_of, where
from contrashift.report.style import Look
from reproduction.contra.paper import MLP, RELU_MLP
from reproduction.contra.readings import Key, may_return, overview_studies
from reproduction.tables import Tables


def nothing_to_draw(why: str) -> Figure:
    figure = Figure(figsize=(5.5, 0.6))
    figure.text(0.5, 0.5, why, ha="center", va="center")
    return figure


def panels(
    count: int, columns: int, width: float, height: float, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """`count` panels of this size in inches, in rows of at most `columns`."""
    columns = min(count, columns)
    rows = ceil(count / columns)
    size = (max(width * columns, 5.5), height * rows + 0.3)
    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def setting_title(results: Pooled, study: Key) -> str:
    """A study's data and model, and whether a removed item may be recommended."""
    facts = records(results.rows("studies", **study))[0]
    reading = "may return" if may_return(facts) else "barred"
    plain = study | {"seed": 0, "as_printed": False, "shares_retrainings": False}
    return f"{study_label(plain)}\nremoved items {reading}"


def study_title(results: Pooled, study: Key) -> str:
    """The setting with its users, subsets and replicates, and with an MLP's placebo."""
    size = records(results.rows("studies", **study))[0]
    last = [f"mean of {size['replicates']} replicates"] if size.get("replicates", 1) > 1 else []
    lines = [setting_title(results, study), size_label(size | {"replicates": 1})]
    last += ["ReLU units"] if study["model"] == RELU_MLP else []
    if study["model"] in (MLP, RELU_MLP):
        placebos = records(results.rows("controls", control="placebo", **study))
        for share in (placebo["value"] for placebo in placebos):
            last.append(f"placebo {share:.1f}%" if share < 1 else f"placebo {share:.0f}%")
    return "\n".join([*lines, ", ".join(last)]).strip()


def main_forms(rows: pd.DataFrame) -> list[str]:
    """The methods, but not NAME-lead or NAME-liked beside NAME: a legend of all is unreadable."""
    methods = distinct(rows, "method")
    return [m for m in methods if m == split_name(m).plain or split_name(m).plain not in methods]


def plain_look(label: str, marker: str, face: str = "black") -> Look:
    """A black and white look, for a series that is not a method."""
    colours = {"color": "black", "markeredgecolor": "black", "markerfacecolor": face}
    return {"label": label, "marker": marker, **colours}


def whiskers(rows: pd.DataFrame) -> np.ndarray:
    ends = [rows["value"] - rows["ci_low"], rows["ci_high"] - rows["value"]]
    return np.nan_to_num(np.array(ends, dtype=float)).clip(0)


def dot_rows(axes: Axes, keys: Sequence[Key], series: Sequence[tuple[Look, pd.DataFrame]]) -> None:
    """A band for each key, and in it a dot with its interval for each series."""
    for number, (look, table) in enumerate(series):
        parts = [where(table, **key).assign(band=band) for band, key in enumerate(keys)]
        if len(rows := pd.concat(parts)):
            y = rows["band"] + 0.85 * ((number + 0.5) / len(series) - 0.5)
            axes.errorbar(rows["value"], y, xerr=whiskers(rows), linestyle="", ms=4, lw=1, **look)
    for band in range(1, len(keys), 2):
        axes.axhspan(band - 0.5, band + 0.5, color="0.95", linewidth=0, zorder=0)
    axes.set_ylim(len(keys) - 0.5, -0.5)
    axes.yaxis.grid(False)


def studies_in(results: Pooled, table: pd.DataFrame) -> list[Key]:
    """The studies that an overview shows, of those that have rows in the table."""
    having = [row for row in records(results["studies"]) if len(where(table, **study_of(row)))]
    return overview_studies(Tables({"studies": pd.DataFrame(having)}))
