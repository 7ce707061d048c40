"""Write the pooled scores, all studies' methods in one wide table, and their paired tests."""

from step import Job, step

from contrashift.report.leaderboard.board import boards, wide_table
from contrashift.report.leaderboard.layouts import as_text
from contrashift.report.leaderboard.pairs import all_pairs
from contrashift.report.pooling import Pooled, pooled_table
from contrashift.report.results import Results
from contrashift.storage import written_whole
from contrashift.tables import write_table
from reproduction.report.latex import overview_as_latex


@step()
def main(job: Job) -> None:
    results = Pooled.of(Results.of_files(job.inputs["tables"]))
    write_table(pooled_table(results), job.output("pooled"))
    every = boards(results, job.settings["against"])
    shown = [each for each in every if not each.study["as_printed"]]
    write_table(wide_table(every), job.output("wide"))
    write_table(all_pairs(results), job.output("pairs"))
    texts = {"text": "\n\n".join(map(as_text, shown)) + "\n", "latex": overview_as_latex(shown)}
    for name, text in texts.items():
        with written_whole(job.output(name)) as scratch:
            scratch.write_text(text, "utf-8")
