"""Every figure, the claims, the page and the summary, from the published tables alone."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from contrashift.errors import InputError
from contrashift.report.catalogue import figure_names
from contrashift.report.page.render import Report
from contrashift.report.publishing.merge import published_runs
from contrashift.report.results import Results
from contrashift.studies.claims import claims_table, judge_claims
from contrashift.studies.completion.figures.draw import draw_completion_figures
from contrashift.studies.contra.figures.draw import draw_figures
from contrashift.tables import write_table

_MOST_PROCESSES = 4


def rebuild(folder: Path) -> None:
    results = Results.in_folder(folder / "tables")
    if not len(results["runs"]):
        raise InputError(f"{folder} holds no published results: it has no tables/runs.csv")
    claims = judge_claims(results)
    write_table(claims_table(claims), folder / "tables" / "claims.csv")
    report = Report(folder.name, results, claims, _draw(results, folder), published_runs(folder))
    report.write_page(folder / "report.html")
    report.write_summary(folder / "README.md")


def _draw(results: Results, folder: Path) -> list[Path]:
    settings = [(study["dataset"], study["model"]) for study in results.studies()]
    pngs = [folder / "figures" / f"{name}.png" for name in figure_names(settings, results.names())]
    with ProcessPoolExecutor(min(_MOST_PROCESSES, os.cpu_count() or 1)) as pool:
        completion = pool.submit(draw_completion_figures, folder / "tables", folder / "figures")
        list(pool.map(partial(draw_figures, results), [[png] for png in pngs]))
        return pngs + completion.result()
