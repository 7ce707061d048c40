"""What the completion figures share: panels, a line a method, and the tables' notes."""

from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrashift.report.style import method_colour, method_label, method_marker


def panels(title: str, count: int, rows: int = 1) -> tuple[Figure, list[Axes]]:
    """`count` panels a row. Where there are several rows, each shares its vertical scale."""
    figure = Figure(figsize=(max(3.7 * count, 6.5), 0.7 + 3 * rows), layout="constrained")
    figure.suptitle(title)
    return figure, list(figure.subplots(rows, count, sharey=rows > 1 and "row", squeeze=False).flat)


def draw_line(axes: Axes, method: str, x: Any, y: Any, band: tuple[Any, Any] | None = None) -> None:
    """SC's marker is large and hollow, so that it shows under another method's equal value."""
    family = method.removesuffix("-biased")
    colour, is_biased = method_colour(family), family != method
    axes.plot(
        x,
        y,
        label=method_label(family) + (" with biases" if is_biased else ""),
        color=colour,
        linestyle="--" if is_biased else "-",
        marker=method_marker(family),
        markersize=7 if method == "sc" else 4,
        markerfacecolor="none" if is_biased or method == "sc" else colour,
        markeredgecolor=colour,
    )
    if band is not None:
        axes.fill_between(x, *band, color=colour, alpha=0.15, linewidth=0)


def finish(figure: Figure, table: pd.DataFrame, caption: str) -> Figure:
    """One legend for all panels, and under the caption whatever did not apply."""
    lines: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        lines.update(zip(labels, handles, strict=True))
    if lines:
        figure.legend(lines.values(), list(lines), loc="outside right center", frameon=False)
    notes = [note for note in table["note"].dropna().unique() if note] if "note" in table else []
    figure.supxlabel("\n".join([caption, *notes]), fontsize="small")
    return figure
