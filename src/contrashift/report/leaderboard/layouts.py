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


class _Cell(NamedTuple):
    value: str
    interval: str = ""
    is_best: bool = False


def as_text(board: Board) -> str:
    lines = [_headings(board)]
    for label, cells in _body(board):
        lines.append([label, *(cell.value + ("*" if cell.is_best else " ") for cell in cells)])
        lines.append(["", *(cell.interval for cell in cells)])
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


def masking_table(board: Board) -> tuple[Grid, str] | None:
    """The table and its note, if the model allows masks."""
    if not board.masking:
        return None
    columns = {
        "Retrained": "counterfactual_mean",
        "Masked": "masked_mean",
        "Agree": "agreement",
        f"POS@{board.top}": "pos",
        f"NEG@{board.top}": "neg",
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
    if not (table := masking_table(board)):
        return []
    grid, note = table
    width = max(len(label) for label, *_ in (grid.columns, *grid.rows))
    lines = [
        label.ljust(width) + "".join(cell.rjust(11) for cell in cells)
        for label, *cells in (grid.columns, *grid.rows)
    ]
    return ["", grid.title, "", *lines, "", *textwrap.wrap(note, 100)]


def as_latex(board: Board) -> str:
    """A `table*` for the package booktabs."""
    count, rows = len(board.sizes), []
    for label, cells in _body(board):
        values = [rf"\textbf{{{c.value}}}" if c.is_best else c.value for c in cells]
        intervals = [
            rf"{{\tiny {c.interval.replace('-', '--')}}}" if c.interval else "" for c in cells
        ]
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
    """A part of a page."""
    cells = {"metrics": list(METRICS.values()), "headings": _headings(board), "body": _body(board)}
    return render("board.html", board=board, masking=masking_table(board), **cells)


def _headings(board: Board) -> list[str]:
    return ["Method", *map(str, board.sizes * len(METRICS)), "Recurs", "Time (ms)", "Uses"]


def _body(board: Board) -> list[tuple[str, list[_Cell]]]:
    columns = [*(f"{metric}_{size}" for metric in METRICS for size in board.sizes), "recurs"]
    return [
        (
            _one_line(row["label"]),
            [*(_cell(row, name) for name in columns), _time(row["seconds"]), _Cell(row["uses"])],
        )
        for row in records(board.rows)
    ]


def _cell(row: Mapping[str, Any], name: str) -> _Cell:
    value, low, high = (row[name + suffix] for suffix in ("", "_low", "_high"))
    if np.isnan(value):
        return _Cell("n/a")
    # A t interval can reach past what a percentage can be.
    interval = "" if np.isnan(low) else f"{max(low, 0):.1f}-{min(high, 100):.1f}"
    return _Cell(f"{value:.1f}", interval, row.get(f"{name}_best", False))


def _time(seconds: float) -> _Cell:
    return _Cell("n/a" if np.isnan(seconds) else f"{1000 * seconds:.{2 if seconds < 0.01 else 0}f}")


def _one_line(text: str) -> str:
    """Without line breaks, or what a terminal would obey."""
    return "".join(each if each.isprintable() else " " for each in text)


def _latex(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def _latex_row(*cells: str) -> str:
    return " & ".join(cells) + r" \\"
