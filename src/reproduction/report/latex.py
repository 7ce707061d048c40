"""The LaTeX table over all the studies of a run."""

from collections.abc import Sequence

from contrashift.report.leaderboard.board import Board, marks_note
from contrashift.report.leaderboard.latex import booktabs_tabular, escaped, table_float
from contrashift.report.leaderboard.layouts import Entry, entry
from contrashift.report.names import study_label
from contrashift.report.results import records

_STUDIES_ABREAST = 7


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
        floats.append(table_float(*names, tabular, padding=4))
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
    return booktabs_tabular([*map(_study_heading, boards)], 2, names, labelled)


def _study_heading(board: Board) -> str:
    counts = [board.facts["users"], board.facts["subsets"], board.facts.get("replicates", 1)]
    lines = [
        *map(escaped, study_label(board.study).split(", ")),
        r"$\times$".join(map(str, counts)),
    ]
    return r"\shortstack{" + r"\\".join(rf"\strut {line}" for line in lines) + "}"
