"""Draws figures by name."""

import pkgutil
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from contrashift.errors import InputError
from contrashift.report.pooling import Pooled
from contrashift.report.results import Results
from contrashift.report.style import save_figure, use_style
from reproduction.report.figures import figures_of
from reproduction.tables import contents_of


def make_figure(results: Results, name: str) -> Figure:
    figures = figures_of(contents_of(results))
    if name not in figures:
        raise InputError(f"unknown figure {name!r}; these results have {', '.join(figures)}")
    return pkgutil.resolve_name(figures[name].drawer)(Pooled.of(results), *figures[name].arguments)


def draw_figures(results: Results, pngs: Iterable[Path]) -> None:
    """Draw the figure for which each PNG is named, with a PDF beside it."""
    use_style()
    results = Pooled.of(results)
    for png in pngs:
        save_figure(make_figure(results, png.stem), png)
