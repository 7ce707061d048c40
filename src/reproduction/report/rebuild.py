"""Rebuilds the published figures, claims and report from the published tables alone."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

from contrashift.errors import InputError
from contrashift.explain.registry import CONTRA_RANKINGS
from contrashift.report.pooling import pooled_table
from contrashift.tables import write_table
from reproduction.publishing.merge import published_runs
from reproduction.report.claims import claims_table
from reproduction.report.drawing import draw_figures
from reproduction.report.figures import figure_names
from reproduction.report.page import Report
from reproduction.tables import Tables, contents_of

_MOST_PROCESSES = 4


def rebuild(folder: Path) -> Report:
    results = Tables.in_folder(folder / "tables")
    if not len(results["runs"]):
        raise InputError(f"{folder} holds no published results: it has no tables/runs.csv")
    names = figure_names(results.names(), contents_of(results))
    pngs = [folder / "figures" / f"{name}.png" for name in names]
    count = min(_MOST_PROCESSES, os.cpu_count() or 1)
    with ProcessPoolExecutor(count) as pool:
        # Each process reads and pools the tables once, while this one judges the claims.
        unread = Tables.in_folder(folder / "tables")
        drawn = pool.map(partial(draw_figures, unread), [pngs[n::count] for n in range(count)])
        report = Report(folder.name, results, pngs, published_runs(folder))
        claims = claims_table(report.claims)
        list(drawn)
    write_table(claims, folder / "tables" / "claims.csv")
    write_table(_published_part(pooled_table(report.results)), folder / "tables" / "pooled.csv.gz")
    report.write(folder / "report.html")
    return report


def _published_part(pooled: pd.DataFrame) -> pd.DataFrame:
    """The table without its bulk: the printed indicator, and most differences at single sizes."""
    is_wanted = pooled["method"].isin(CONTRA_RANKINGS) | (pooled["size"] == "mean")
    is_wanted = (is_wanted | pooled["baseline"].isna()) & (pooled["metric"] != "m_contra_literal")
    return pooled[is_wanted].round(4)
