"""Figures 1 to 6: error against the training fraction, and UC's paired gap to SC."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contrashift.completion.fit import FAIR_SVDS
from reproduction.completion.figures.panels import draw_line, finish, panels

_TUNED = "\nThe two methods beyond the paper are tuned on a validation split; the others are not."


def error_figure(
    dataset: str, metric: str, errors: pd.DataFrame, gaps: pd.DataFrame | None
) -> Figure:
    name = metric.upper()
    figure, axes = panels(f"{dataset}: {name} on held-out ratings", 2 if gaps is None else 3)
    errors = errors[errors["metric"] == metric]
    _draw(axes[0], errors[errors["method"].isin(["sc", "uc"])], "SC and UC", name)
    _draw(axes[-1], errors, "With other methods, as context", name)
    cut = _zoom(axes[-1], errors)
    if gaps is not None:
        gaps = gaps[(gaps["metric"] == metric) & (gaps["method"] == "uc")]
        _draw(axes[1], gaps, "Paired gap (above 0: SC is better)", f"{name} of UC − {name} of SC")
        axes[1].axhline(0, color="black", linewidth=0.8)
    tuned = _TUNED if errors["method"].isin(list(FAIR_SVDS)).any() else ""
    return finish(figure, errors, f"Means over random splits, with 95% intervals.{cut}{tuned}")


def _zoom(axes: Axes, errors: pd.DataFrame) -> str:
    """With few ratings, SVD without biases is so far off that it would flatten the other lines."""
    low, high = errors["value"].min(), errors.loc[errors["method"] != "svd", "value"].max()
    top = high + (high - low) / 2
    if not errors["value"].max() > top > low:
        return ""
    axes.set_ylim(low - (top - low) / 20, top)
    return f" SVD leaves the last panel, and reaches {errors['value'].max():.3g}."


def _draw(axes: Axes, table: pd.DataFrame, title: str, label: str) -> None:
    measured = table.dropna(subset="value").sort_values("fraction", kind="stable")
    for method, rows in measured.groupby("method", sort=False):
        band = (rows["ci_low"], rows["ci_high"])
        draw_line(axes, str(method), rows["fraction"], rows["value"], band)
    axes.set(title=title, xlabel="Training fraction", ylabel=label, xlim=(0, 1))
