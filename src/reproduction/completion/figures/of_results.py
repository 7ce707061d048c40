"""Each figure of one data set, from a run's tables."""

import pandas as pd
from matplotlib.figure import Figure

from contrashift.report.names import dataset_label
from contrashift.report.results import Results
from reproduction.completion.figures.errors import error_figure
from reproduction.completion.figures.shift import all_users_figure, one_user_figure


def errors(results: Results, dataset: str, metric: str) -> Figure:
    rows, gaps = (
        results.rows("completion", dataset=dataset),
        _any(results, "completion_gaps", dataset),
    )
    return error_figure(dataset_label(dataset), metric, rows, gaps)


def shift_one(results: Results, dataset: str) -> Figure:
    rows, changes = results.rows("shift", dataset=dataset), _any(results, "shift_changes", dataset)
    return one_user_figure(dataset_label(dataset), rows, changes)


def shift_all(results: Results, dataset: str) -> Figure:
    return all_users_figure(dataset_label(dataset), results.rows("shift_users", dataset=dataset))


def _any(results: Results, table: str, dataset: str) -> pd.DataFrame | None:
    rows = results.rows(table, dataset=dataset)
    return rows if len(rows) else None
