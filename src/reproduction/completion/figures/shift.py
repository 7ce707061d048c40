"""Figure 7: whose top-N list changes when another user shifts or rescales their ratings."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reproduction.completion.figures.panels import draw_line, finish, panels
from reproduction.names import completion_label

_PAPERS_LENGTH = 10
# The scores' axis is logarithmic above this.
_ROUNDING = 1e-8
_EXPERIMENTS = {
    "none": "Control: nothing changes",
    "shift": "One user shifts",
    "scale": "Mirror: one user rescales",
}


def one_user_figure(dataset: str, shift: pd.DataFrame, changes: pd.DataFrame | None) -> Figure:
    named = shift["user"].dropna().tolist() if "user" in shift else []
    who = next((f"user {user}" for user in named), "one user")
    figure, axes = panels(f"{dataset}: {who} shifts their ratings", 1 if changes is None else 3)
    _users_against_length(axes[-1], shift, "Any change, against N")
    if changes is not None:
        n = min(changes["top_n"], key=lambda length: abs(length - _PAPERS_LENGTH))
        changes = changes[(changes["top_n"] == n) & (changes["changes"] > 0)]
        _against_changes(axes[0], changes, "users", f"Places changed in the top {n}")
        _against_changes(axes[1], changes, "users_by_set", f"New items in the top {n}")
    return finish(figure, shift, f"Every model is fitted again with the same seed.{_at_0(shift)}")


def all_users_figure(dataset: str, users: pd.DataFrame) -> Figure:
    title = f"{dataset}: {users['user'].nunique()} eligible users, one at a time"
    figure, axes = panels(title, len(_EXPERIMENTS), rows=2)
    for column, (experiment, name) in enumerate(_EXPERIMENTS.items()):
        trials = users[users["experiment"] == experiment]
        _users_against_length(axes[column], trials, name)
        _scores_against_length(axes[column + len(_EXPERIMENTS)], trials)
    at_0 = _at_0(users[users["experiment"] == "shift"])
    return finish(figure, users, f"Median and range over the users who change their ratings.{at_0}")


def _at_0(shifts: pd.DataFrame) -> str:
    """Their lines hide each other."""
    most = shifts.groupby("method", sort=False)["users_changed"].max()
    names = ", ".join(completion_label(method) for method in most.index[most == 0])
    return f"\nThe shift changes no other user's list under: {names}." if names else ""


def _users_against_length(axes: Axes, trials: pd.DataFrame, title: str) -> None:
    _median_lines(axes, trials, "users_changed")
    _label(axes, title, "N", "Other users whose top N changed")


def _scores_against_length(axes: Axes, trials: pd.DataFrame) -> None:
    """Lists can stay while scores move, so only the scores tell SC and UC apart for certain."""
    _median_lines(axes, trials, "largest_score_change")
    axes.set_yscale("symlog", linthresh=_ROUNDING, linscale=2)
    axes.yaxis.set_major_formatter("{x:.0g}")
    axes.set_yticks([0, 1e-8, 1e-6, 1e-4, 1e-2, 1])
    axes.set(xlabel="N", ylabel="Largest score change in their top N")
    axes.set_ylim(-_ROUNDING / 3, max(10, 3 * trials["largest_score_change"].max()))


def _median_lines(axes: Axes, trials: pd.DataFrame, column: str) -> None:
    for method, rows in trials.dropna(subset=column).groupby("method", sort=False):
        spread = rows.groupby("top_n")[column].agg(["min", "median", "max"])
        draw_line(axes, str(method), spread.index, spread["median"], (spread["min"], spread["max"]))


def _against_changes(axes: Axes, changes: pd.DataFrame, column: str, title: str) -> None:
    for method, rows in changes.groupby("method", sort=False):
        draw_line(axes, str(method), rows["changes"], rows[column])
    _label(axes, title, "Number of changes", "Other users with that many")


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set(title=title, xlabel=x, ylabel=y)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5], min_n_ticks=1))
