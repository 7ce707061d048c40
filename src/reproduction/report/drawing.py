"""Draws the registry's figures by name."""

import pkgutil
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from contrashift.report.pooling import Pooled
from contrashift.report.results import Results
from contrashift.report.style import save_figure, use_style
from reproduction.report.figures import find_figure
from reproduction.tables import contents_of


def make_figure(results: Results, name: str) -> Figure:
    entry = find_figure(name, contents_of(results))
    return pkgutil.resolve_name(entry.drawer)(Pooled.of(results), *entry.arguments)


def draw_figures(results: Results, pngs: Iterable[Path]) -> None:
    """Each PNG is named for its figure, and gets a PDF beside it."""
    use_style()
    results = Pooled.of(results)
    for png in pngs:
        save_figure(make_figure(results, png.stem), png)
