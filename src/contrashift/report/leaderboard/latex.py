"""Leaderboards as LaTeX tables, for the package booktabs."""

import re
from collections.abc import Sequence

from contrashift.report.leaderboard.board import Board, marks_note
from contrashift.report.leaderboard.layouts import Entry, body, entry, headings, one_line
from contrashift.report.names import study_label
from contrashift.report.results import records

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
_STUDIES_ABREAST = 7


def as_latex(board: Board) -> str:
    """One study's table, with each interval under its value."""
    groups = [_escaped(f"{name} at size") for name in board.metrics.values()]
    tabular = _tabular(groups, len(board.sizes), headings(board), body(board))
    caption = [f"{board.title}.", marks_note("Bold", board.against_label), *board.notes]
    return _table(caption, f"leaderboard {study_label(board.study)}", tabular)


def overview_as_latex(boards: Sequence[Board]) -> str:
    """One table of each study's means over the sizes. It continues after every seven studies."""
    caption = [
        "M_contra (M) and the counterfactual metric (CF), in percent and averaged over the sizes.",
        "Each study's heading ends with its numbers of users, subsets and replicates.",
        marks_note("Bold", next((b.against_label for b in boards if b.against_label), "")),
        "A blank was not run, and a study without that method has no + or -.",
    ]
    floats = []
    for start in range(0, len(boards), _STUDIES_ABREAST):
        tabular = _side_by_side(boards[start : start + _STUDIES_ABREAST])
        names = (["Continued."], "") if start else (caption, "leaderboard")
        floats.append(_table(*names, tabular, padding=4))
    return "".join(floats)


def _side_by_side(boards: Sequence[Board]) -> list[str]:
    rows: dict[tuple[str, str], list[Entry]] = {}
    for place, board in enumerate(boards):
        for row in records(board.rows):
            entries = rows.setdefault((row["method"], row["label"]), [Entry("")] * 2 * len(boards))
            entries[2 * place : 2 * place + 2] = [
                entry(row, f"{metric}_mean")._replace(interval="") for metric in board.metrics
            ]
    labelled = [(label, entries) for (_, label), entries in rows.items()]
    names = ["Method", *["M", "CF"] * len(boards)]
    return _tabular([*map(_study_heading, boards)], 2, names, labelled)


def _study_heading(board: Board) -> str:
    counts = [board.facts["users"], board.facts["subsets"], board.facts.get("replicates", 1)]
    lines = [
        *map(_escaped, study_label(board.study).split(", ")),
        r"$\times$".join(map(str, counts)),
    ]
    return r"\shortstack{" + r"\\".join(rf"\strut {line}" for line in lines) + "}"


def _table(caption: Sequence[str], label: str, content: Sequence[str], padding: int = 2) -> str:
    """A float. Without a label, it goes on under the number of the one before."""
    text = _escaped(" ".join(caption)).replace("+ or -", "$+$ or $-$")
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


def _tabular(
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
        lines.append(_row(f"{{{_escaped(label)}}}", *map(_value, entries)))
        if any(each.interval for each in entries):
            lines[-1] += "[-2pt]"
            lines.append(
                _row("", *(rf"{{\tiny {e.interval.replace('-', '--')}}}" for e in entries))
            )
    return [*lines, r"\bottomrule", r"\end{tabular}"]


def _value(each: Entry) -> str:
    value = rf"\textbf{{{each.value}}}" if each.is_best else each.value
    return rf"{value}\rlap{{$^{each.mark}$}}" if each.mark else value


def _escaped(text: str) -> str:
    return one_line(text).translate(_ESCAPES)


def _row(*cells: str) -> str:
    return " & ".join(cells) + r" \\"
