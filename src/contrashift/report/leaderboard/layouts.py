"""A board as text, LaTeX and HTML. Each interval stands under its value."""

import textwrap
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from contrashift.report.leaderboard.board import METRICS, Board
from contrashift.report.page import Grid, render
from contrashift.report.results import records

_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


class _Entry(NamedTuple):
    value: str
    interval: str = ""
    is_best: bool = False


def as_text(board: Board) -> str:
    lines = [_headings(board)]
    for label, entries in _body(board):
        lines.append([label, *(entry.value + ("*" if entry.is_best else " ") for entry in entries)])
        lines.append(["", *(entry.interval for entry in entries)])
    first, *widths = (max(map(len, column)) + 2 for column in zip(*lines, strict=True))
    count = len(board.sizes)
    groups = ""
    for number, label in enumerate(METRICS.values()):
        heading, own = f"  {label} at size", slice(number * count, (number + 1) * count)
        widths[own.start] += max(len(heading) - sum(widths[own]), 0)
        groups += heading.ljust(sum(widths[own]))
    table = [" " * (first - 2) + groups] + [
        label.ljust(first - 2) + "".join(map(str.rjust, rest, widths)) for label, *rest in lines
    ]
    notes = map(_one_line, ["* is the best of its column.", *board.notes])
    parts = [_one_line(board.title), "", *table, "", *textwrap.wrap(" ".join(notes), 100)]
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
        [_one_line(row["label"]), *(f"{row[name]:.1f}" for name in columns.values())]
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
    return ["", grid.title, "", *lines, "", *textwrap.wrap(note, 100)]


def as_latex(board: Board) -> str:
    """The board as a `table*`, for the package booktabs."""
    count, rows = len(board.sizes), []
    for label, entries in _body(board):
        values = [rf"\textbf{{{each.value}}}" if each.is_best else each.value for each in entries]
        ranges = [each.interval.replace("-", "--") for each in entries]
        intervals = [rf"{{\tiny {each}}}" if each else "" for each in ranges]
        # In braces, or a label's `[` or `*` would be read as part of the `\\` before it.
        rows += [_latex_row(f"{{{_latex(label)}}}", *values), _latex_row("", *intervals)]
    groups = [
        rf"\multicolumn{{{count}}}{{c}}{{{_latex(name)} at size}}" for name in METRICS.values()
    ]
    caption = " ".join([f"{board.title}.", "The best of each column is bold.", *board.notes])
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{_latex(caption)}}}",
        rf"\begin{{tabular}}{{l{'c' * (2 * count + 1)}rl}}",
        r"\toprule",
        _latex_row("", *groups, "", "", ""),
        rf"\cmidrule(lr){{2-{count + 1}}} \cmidrule(lr){{{count + 2}-{2 * count + 1}}}",
        _latex_row(*_headings(board)),
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def as_html(board: Board) -> str:
    """The board as a fragment of a page."""
    parts = {"metrics": list(METRICS.values()), "headings": _headings(board), "body": _body(board)}
    return render("board.html", board=board, masking=_masking_table(board), **parts)


def _headings(board: Board) -> list[str]:
    return ["Method", *map(str, board.sizes * len(METRICS)), "Recurs", "Time (ms)", "Uses"]


def _body(board: Board) -> list[tuple[str, list[_Entry]]]:
    columns = [*(f"{metric}_{size}" for metric in METRICS for size in board.sizes), "recurs"]
    return [
        (
            _one_line(row["label"]),
            [*(_entry(row, name) for name in columns), _time(row["seconds"]), _Entry(row["uses"])],
        )
        for row in records(board.rows)
    ]


def _entry(row: Mapping[str, Any], name: str) -> _Entry:
    value, low, high = (row[name + suffix] for suffix in ("", "_low", "_high"))
    if np.isnan(value):
        return _Entry("n/a")
    # A t interval can reach past what a percentage can be.
    interval = "" if np.isnan(low) else f"{max(low, 0):.1f}-{min(high, 100):.1f}"
    return _Entry(f"{value:.1f}", interval, row.get(f"{name}_best", False))


def _time(seconds: float) -> _Entry:
    digits = 2 if seconds < 0.01 else 0
    return _Entry("n/a" if np.isnan(seconds) else f"{1000 * seconds:.{digits}f}")


def _one_line(text: str) -> str:
    """The text with spaces for line breaks and control characters."""
    return "".join(each if each.isprintable() else " " for each in text)


def _latex(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def _latex_row(*entries: str) -> str:
    return " & ".join(entries) + r" \\"
