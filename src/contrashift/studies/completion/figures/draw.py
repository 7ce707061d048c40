"""The completion paper's figures, from whichever of its tables a folder holds."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from contrashift.report.names import dataset_label
from contrashift.report.style import save_figure, use_style
from contrashift.studies.completion.figures.errors import error_figure
from contrashift.studies.completion.figures.shift import all_users_figure, one_user_figure
from contrashift.tables import read_table


def draw_completion_figures(tables: Path, figures: Path) -> list[Path]:
    """Gives the PNGs; each has a PDF beside it."""
    use_style()
    written = []
    for name, figure in _figures(tables):
        written.append(figures / f"{name}.png")
        save_figure(figure, written[-1])
    return written


def _figures(tables: Path) -> Iterator[tuple[str, Figure]]:
    gaps, changes = (_by_dataset(tables, name) for name in ("completion_gaps", "shift_changes"))
    for dataset, errors in _by_dataset(tables, "completion").items():
        for metric in ("rmse", "mae"):
            figure = error_figure(dataset_label(dataset), metric, errors, gaps.get(dataset))
            yield f"completion_{metric}_{dataset}", figure
    for dataset, shift in _by_dataset(tables, "shift").items():
        figure = one_user_figure(dataset_label(dataset), shift, changes.get(dataset))
        yield f"shift_one_{dataset}", figure
    for dataset, users in _by_dataset(tables, "shift_users").items():
        yield f"shift_all_{dataset}", all_users_figure(dataset_label(dataset), users)


def _by_dataset(tables: Path, name: str) -> dict[str, pd.DataFrame]:
    path = tables / f"{name}.csv"
    if not path.is_file():
        return {}
    return {str(dataset): rows for dataset, rows in read_table(path).groupby("dataset", sort=False)}
