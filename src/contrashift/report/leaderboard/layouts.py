"""A board as text and HTML. Each interval stands under its value."""

import textwrap
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from contrashift.evaluation.statistics import interval_ends
from contrashift.report.leaderboard.board import Board, marks_note
from contrashift.report.leaderboard.pairs import LEVEL
from contrashift.report.page import Grid, render
from contrashift.report.results import records


class Entry(NamedTuple):
    value: str
    interval: str = ""
    is_best: bool = False
    # + or -, if the value is significantly above or below that of the method `against`.
    mark: str = ""


def as_text(board: Board) -> str:
    lines = [headings(board)]
    for label, entries in body(board):
        lines.append([label, *(f"{e.value}{e.mark + '*' * e.is_best:2}" for e in entries)])
        lines.append(["", *(each.interval for each in entries)])
    first, *widths = (max(map(len, column)) + 2 for column in zip(*lines, strict=True))
    count = len(board.sizes)
    groups = ""
    for number, label in enumerate(board.metrics.values()):
        heading, own = f"  {label} at size", slice(number * count, (number + 1) * count)
        widths[own.start] += max(len(heading) - sum(widths[own]), 0)
        groups += heading.ljust(sum(widths[own]))
    table = [" " * (first - 2) + groups] + [
        label.ljust(first - 2) + "".join(map(str.rjust, rest, widths)) for label, *rest in lines
    ]
    notes = map(one_line, [marks_note("A *", board.against_label), *board.notes])
    parts = [one_line(board.title), "", *table, "", *_wrapped(" ".join(notes))]
    return "".join(f"{line.rstrip()}\n" for line in parts + _masking_text(board))


def _masking_table(board: Board) -> tuple[Grid, str] | None:
    """The table of masking against retraining and its note, if the model allows masks."""
    if not board.masking:
        return None
    columns = {
        "Retrained": "counterfactual_mean",
        "Masked": "masked_mean",
        "Agree": "agreement",
        f"POS@{board.study['list_length']}": "pos",
        f"NEG@{board.study['list_length']}": "neg",
    }
    rows = [
        [one_line(row["label"]), *(f"{row[name]:.1f}" for name in columns.values())]
        for row in records(board.rows)
    ]
    found = board.masking
    note = f"Masking and retraining agree on {found['agreement']:.0f}% of the explanations"
    if not np.isnan(found["among_changes"]):
        note += f", and on {found['among_changes']:.0f}% of those where either finds a change"
    if not np.isnan(found["rank_correlation"]):
        note += f". Their rankings of the methods correlate at {found['rank_correlation']:.2f}"
    title = "Masking against retraining, in percent and over the sizes"
    return Grid(title, ["Method", *columns], rows), f"{note}. A low POS and a high NEG are good."


def _masking_text(board: Board) -> list[str]:
    if not (table := _masking_table(board)):
        return []
    grid, note = table
    width = max(len(label) for label, *_ in (grid.columns, *grid.rows))
    lines = [
        label.ljust(width) + "".join(entry.rjust(11) for entry in entries)
        for label, *entries in (grid.columns, *grid.rows)
    ]
    return ["", grid.title, "", *lines, "", *_wrapped(note)]


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, 100, break_on_hyphens=False)


def as_html(board: Board) -> str:
    """The board as a fragment of a page."""
    parts = {"headings": headings(board), "body": body(board), "masking": _masking_table(board)}
    return render("board.html", board=board, marks=marks_note("Bold", board.against_label), **parts)


def headings(board: Board) -> list[str]:
    sizes = map(str, board.sizes * len(board.metrics))
    return ["Method", *sizes, *board.further_metrics.values(), "Time (ms)", "Uses"]


def body(board: Board) -> list[tuple[str, list[Entry]]]:
    """Each method's label, and its entries under the other headings."""
    columns = [f"{metric}_{size}" for metric in board.metrics for size in board.sizes]
    columns += board.further_metrics
    return [
        (
            one_line(row["label"]),
            [*(entry(row, name) for name in columns), _time(row["seconds"]), Entry(row["uses"])],
        )
        for row in records(board.rows)
    ]


def entry(row: Mapping[str, Any], name: str) -> Entry:
    value, low, high = (row[name + suffix] for suffix in ("", "_low", "_high"))
    if np.isnan(value):
        return Entry("n/a")
    mark = ("+" if row[f"{name}_gap"] > 0 else "-") if row.get(f"{name}_p", 1) < LEVEL else ""
    interval = "-".join(interval_ends(low, high, 1))
    return Entry(f"{value:.1f}", interval, row.get(f"{name}_best", False), mark)


def _time(seconds: float) -> Entry:
    digits = 2 if seconds < 0.01 else 0
    return Entry("n/a" if np.isnan(seconds) else f"{1000 * seconds:.{digits}f}")


def one_line(text: str) -> str:
    """The text with spaces for line breaks and control characters."""
    return "".join(each if each.isprintable() else " " for each in text)
