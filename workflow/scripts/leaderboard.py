"""Write the pooled scores, all studies' methods in one wide table, and their paired tests."""

from step import Job, run_step

from contrashift.report.leaderboard.board import shown_boards, wide_table
from contrashift.report.leaderboard.layouts import as_latex, as_text
from contrashift.report.leaderboard.pairs import all_pairs
from contrashift.report.pooling import Pooled, pooled_table
from contrashift.report.results import Results
from contrashift.storage import written_whole
from contrashift.tables import write_table


def main(job: Job) -> None:
    results = Pooled.of(Results.of_files(job.inputs["tables"]))
    write_table(pooled_table(results), job.output("pooled"))
    write_table(wide_table(results), job.output("wide"))
    write_table(all_pairs(results), job.output("pairs"))
    for name, layout in (("text", as_text), ("latex", as_latex)):
        with written_whole(job.output(name)) as scratch:
            scratch.write_text("\n\n".join(map(layout, shown_boards(results))) + "\n", "utf-8")


if __name__ == "__main__":
    run_step(main)
