"""What the completion figures share: panels, a line a method, and the tables' notes."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrashift.report.style import legend_entries
from reproduction.names import completion_label

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
_LOOKS = {
    "sc": ("#0072B2", "o"),
    "uc": ("#D55E00", "s"),
    "svd": ("#009E73", "^"),
    "puresvd": ("#CC79A7", "D"),
    "baseline": ("#999999", "X"),
    "sc-svd": ("#56B4E9", "P"),
    "centred-svd": ("#E69F00", "v"),
}


def panels(title: str, count: int, rows: int = 1) -> tuple[Figure, list[Axes]]:
    """`count` panels a row. Where there are several rows, each shares its vertical scale."""
    figure = Figure(figsize=(max(3.7 * count, 6.5), 0.7 + 3 * rows), layout="constrained")
    figure.suptitle(title)
    return figure, list(figure.subplots(rows, count, sharey=rows > 1 and "row", squeeze=False).flat)


def draw_line(axes: Axes, method: str, x: Any, y: Any, band: tuple[Any, Any] | None = None) -> None:
    """SC's marker is large and hollow, so that it shows under another method's equal value."""
    family = method.removesuffix("-biased")
    (colour, marker), is_biased = _LOOKS[family], family != method
    axes.plot(
        x,
        y,
        label=completion_label(method),
        color=colour,
        linestyle="--" if is_biased else "-",
        marker=marker,
        markersize=7 if method == "sc" else 4,
        markerfacecolor="none" if is_biased or method == "sc" else colour,
        markeredgecolor=colour,
    )
    if band is not None:
        axes.fill_between(x, *band, color=colour, alpha=0.15, linewidth=0)


def finish(figure: Figure, table: pd.DataFrame, caption: str) -> Figure:
    """One legend for all panels, and under the caption whatever did not apply."""
    if lines := legend_entries(figure):
        figure.legend(lines.values(), list(lines), loc="outside right center", frameon=False)
    notes = [note for note in table["note"].dropna().unique() if note] if "note" in table else []
    figure.supxlabel("\n".join([caption, *notes]), fontsize="small")
    return figure
