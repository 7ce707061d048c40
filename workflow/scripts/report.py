"""Judge the papers' claims on a run's tables, and write its page."""

from pathlib import Path

from contrashift import formats
from contrashift.report.page.render import Report
from contrashift.report.results import Results
from contrashift.studies.claims import claims_table, judge_claims
from contrashift.tables import write_table
from scripts.step import run_step


def main(
    tables: list[Path],
    figures: list[Path],
    record: Path,
    published: list[Path],
    claims: Path,
    page: Path,
) -> None:
    results, runs = Results.of_files(tables), [(formats.RUN.load_json(record), ())]
    judged = judge_claims(results)
    write_table(claims_table(judged), claims)
    report = Report(page.parent.name, results, judged, figures, runs, Results.of_files(published))
    report.write_page(page)


if __name__ == "__main__":
    run_step(main)
