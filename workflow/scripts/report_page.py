"""Judge the papers' claims on a run's tables, and write its page."""

from pathlib import Path

from step import run_step

from contrashift import formats
from contrashift.tables import write_table
from reproduction.report.claims import claims_table, make_report
from reproduction.tables import Tables


def main(
    tables: list[Path],
    earlier: list[Path],
    published: list[Path],
    figures: list[Path],
    record: Path,
    claims: Path,
    page: Path,
    verdicts: Path,
) -> None:
    results, runs = Tables.of_files(tables + earlier), [(formats.RUN.load_json(record), ())]
    report = make_report(page.parent.name, results, figures, runs, Tables.of_files(published))
    write_table(claims_table(report.claims), claims)
    report.write_page(page)
    report.write("verdicts.txt", verdicts)


if __name__ == "__main__":
    run_step(main)
