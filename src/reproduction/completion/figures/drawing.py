"""Figures 1 to 6, of error against the training fraction, and Figure 7, of one user's shift."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from contrashift.completion.fit import FAIR_SVDS
from contrashift.report.names import dataset_label
from contrashift.report.results import Results, where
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
_TUNED = "\nThe two methods beyond the paper are tuned on a validation split; the others are not."
_PAPERS_LENGTH = 10


def errors(results: Results, dataset: str, metric: str) -> Figure:
    name, rows = metric.upper(), results.rows("completion", dataset=dataset, metric=metric)
    gaps = results.rows("completion_gaps", dataset=dataset, metric=metric, method="uc")
    title = f"{dataset_label(dataset)}: {name} on held-out ratings"
    figure, axes = _panels(title, 3 if len(gaps) else 2)
    _draw(axes[0], where(rows, method=["sc", "uc"]), "SC and UC", name)
    _draw(axes[-1], rows, "With other methods, as context", name)
    cut = _zoom(axes[-1], rows)
    if len(gaps):
        _draw(axes[1], gaps, "Paired gap (above 0: SC is better)", f"{name} of UC − {name} of SC")
        axes[1].axhline(0, color="black", linewidth=0.8)
    tuned = _TUNED if rows["method"].isin(list(FAIR_SVDS)).any() else ""
    return _finish(figure, rows, f"Means over random splits, with 95% intervals.{cut}{tuned}")


def _zoom(axes: Axes, errors: pd.DataFrame) -> str:
    """Cut off SVD without biases where it would flatten the other lines; return a note on it."""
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
        _draw_line(axes, str(method), rows["fraction"], rows["value"], band)
    axes.set(title=title, xlabel="Training fraction", ylabel=label, xlim=(0, 1))


def shift_one(results: Results, dataset: str) -> Figure:
    shift, changes = (results.rows(name, dataset=dataset) for name in ("shift", "shift_changes"))
    who = next((f"user {user}" for user in shift.get("user", pd.Series()).dropna()), "one user")
    title = f"{dataset_label(dataset)}: {who} shifts their ratings"
    figure, axes = _panels(title, 3 if len(changes) else 1)
    for method, rows in shift.dropna(subset="users_changed").groupby("method", sort=False):
        _draw_line(axes[-1], str(method), rows["top_n"], rows["users_changed"])
    _label(axes[-1], "Any change, against N", "N", "Other users whose top N changed")
    if len(changes):
        n = min(changes["top_n"], key=lambda length: abs(length - _PAPERS_LENGTH))
        changes = changes[(changes["top_n"] == n) & (changes["changes"] > 0)]
        _against_changes(axes[0], changes, "users", f"Places changed in the top {n}")
        _against_changes(axes[1], changes, "users_by_set", f"New items in the top {n}")
    notes = _beside_others(results, dataset) + _at_0(shift)
    return _finish(figure, shift, f"Every model is fitted again with the same seed.{notes}")


def _beside_others(results: Results, dataset: str) -> str:
    """A note on how typical the user who is shown is."""
    wanted = {"experiment": "shift", "method": "puresvd", "top_n": _PAPERS_LENGTH}
    trials = results.rows("shift_users", dataset=dataset, **wanted).dropna(subset="users_changed")
    if len(trials) < 2:
        return ""
    shown, counts = where(trials, featured=True)["users_changed"].max(), trials["users_changed"]
    return (
        f"\nUnder PureSVD this user changes {shown:,.0f} top tens. Over the {len(counts)} users"
        f" tried, the median is {counts.median():,.0f}."
    )


def _at_0(shifts: pd.DataFrame) -> str:
    """A note that names the methods whose lines lie at 0, since those hide each other."""
    most = shifts.groupby("method", sort=False)["users_changed"].max()
    names = ", ".join(completion_label(method) for method in most.index[most == 0])
    return f"\nThe shift changes no other user's list under: {names}." if names else ""


def _against_changes(axes: Axes, changes: pd.DataFrame, column: str, title: str) -> None:
    for method, rows in changes.groupby("method", sort=False):
        _draw_line(axes, str(method), rows["changes"], rows[column])
    _label(axes, title, "Number of changes", "Other users with that many")


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set(title=title, xlabel=x, ylabel=y)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5], min_n_ticks=1))


def _panels(title: str, count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(max(3.7 * count, 6.5), 3.7), layout="constrained")
    figure.suptitle(title)
    return figure, list(figure.subplots(1, count, squeeze=False).flat)


def _draw_line(
    axes: Axes, method: str, x: Any, y: Any, band: tuple[Any, Any] | None = None
) -> None:
    """Draw one method. SC's marker is large and hollow, so that no equal value hides it."""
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


def _finish(figure: Figure, table: pd.DataFrame, caption: str) -> Figure:
    """Add one legend for all panels, and a caption with the table's notes."""
    if lines := legend_entries(figure):
        figure.legend(lines.values(), list(lines), loc="outside right center", frameon=False)
    notes = [note for note in table["note"].dropna().unique() if note] if "note" in table else []
    figure.supxlabel("\n".join([caption, *notes]), fontsize="small")
    return figure
