"""Leaderboards as LaTeX tables, for the package booktabs."""

import re
from collections.abc import Sequence

from contrashift.report.leaderboard.board import Board, marks_note
from contrashift.report.leaderboard.layouts import Entry, body, headings, one_line
from contrashift.report.names import study_label

_ESCAPES = str.maketrans(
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


def as_latex(board: Board) -> str:
    """One study's table, with each interval under its value."""
    groups = [escaped(f"{name} at size") for name in board.metrics.values()]
    tabular = booktabs_tabular(groups, len(board.sizes), headings(board), body(board))
    caption = [f"{board.title}.", marks_note("Bold", board.against_label), *board.notes]
    return table_float(caption, f"leaderboard {study_label(board.study)}", tabular)


def table_float(
    caption: Sequence[str], label: str, content: Sequence[str], padding: int = 2
) -> str:
    """A float. Without a label, it goes on under the number of the one before."""
    text = escaped(" ".join(caption)).replace("+ or -", "$+$ or $-$")
    key = re.sub("[^a-z0-9]+", "-", label.lower())
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table*}" + ("" if label else r"\addtocounter{table}{-1}"),
        rf"\caption{{{text}}}" + (rf"\label{{tab:{key}}}" if label else ""),
        rf"\smallskip\centering\scriptsize\setlength{{\tabcolsep}}{{{padding}pt}}",
        *content,
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def booktabs_tabular(
    groups: Sequence[str], width: int, names: Sequence[str], rows: Sequence[tuple[str, list[Entry]]]
) -> list[str]:
    """A tabular whose first columns of values stand under `groups`, each `width` columns wide."""
    starts = range(2, 2 + width * len(groups), width)
    lines = [
        rf"\begin{{tabular}}{{l{'c' * (len(names) - 1)}}}",
        r"\toprule",
        _row("", *(rf"\multicolumn{{{width}}}{{c}}{{{group}}}" for group in groups)),
        " ".join(rf"\cmidrule(lr){{{start}-{start + width - 1}}}" for start in starts),
        _row(*names),
        r"\midrule",
    ]
    for label, entries in rows:
        # In braces, or a label's `[` or `*` would be read as part of the `\\` before it.
        lines.append(_row(f"{{{escaped(label)}}}", *map(_value, entries)))
        if any(each.interval for each in entries):
            lines[-1] += "[-2pt]"
            lines.append(
                _row("", *(rf"{{\tiny {e.interval.replace('-', '--')}}}" for e in entries))
            )
    return [*lines, r"\bottomrule", r"\end{tabular}"]


def _value(each: Entry) -> str:
    value = rf"\textbf{{{each.value}}}" if each.is_best else each.value
    return rf"{value}\rlap{{$^{each.mark}$}}" if each.mark else value


def escaped(text: str) -> str:
    return one_line(text).translate(_ESCAPES)


def _row(*cells: str) -> str:
    return " & ".join(cells) + r" \\"
