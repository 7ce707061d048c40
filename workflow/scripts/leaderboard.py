"""The pooled scores, every study's methods in one wide table, and paired tests between them."""

from pathlib import Path

from step import run_step

from contrashift.report.leaderboard.board import shown_boards, wide_table
from contrashift.report.leaderboard.layouts import as_latex, as_text
from contrashift.report.leaderboard.pairs import all_pairs
from contrashift.report.pooling import Pooled, pooled_table
from contrashift.report.results import Results
from contrashift.storage import written_whole
from contrashift.tables import write_table


def main(
    tables: list[Path], pooled: Path, wide: Path, pairs: Path, text: Path, latex: Path
) -> None:
    results = Pooled.of(Results.of_files(tables))
    write_table(pooled_table(results), pooled)
    write_table(wide_table(results), wide)
    write_table(all_pairs(results), pairs)
    for path, layout in ((text, as_text), (latex, as_latex)):
        with written_whole(path) as scratch:
            scratch.write_text("\n\n".join(map(layout, shown_boards(results))) + "\n", "utf-8")


if __name__ == "__main__":
    run_step(main)
