"""Judge the papers' claims on a run's tables, and write its page."""

from pathlib import Path

from step import Job, step

from contrashift import formats
from contrashift.tables import write_table
from reproduction.report.claims import claims_table
from reproduction.report.page import Report
from reproduction.tables import Tables


@step()
def main(job: Job) -> None:
    earlier, published = ([*map(Path, job.settings[key])] for key in ("earlier", "published"))
    results, page = Tables.of_files(job.inputs["tables"] + earlier), job.output("page")
    runs, figures = [(formats.RUN.load_json(job.input("record")), ())], job.inputs["figures"]
    against = job.settings["against"]
    report = Report(page.parent.name, results, figures, runs, Tables.of_files(published), against)
    write_table(claims_table(report.claims), job.output("claims"))
    report.write(page, job.output("verdicts"))
