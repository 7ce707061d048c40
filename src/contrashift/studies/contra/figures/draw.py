"""Draws the figures of the catalogue by name."""

from collections.abc import Callable, Iterable
from pathlib import Path

from matplotlib.figure import Figure

from contrashift.report.results import Results
from contrashift.report.style import save_figure, use_style
from contrashift.studies.contra.figures import checks, further, options
from contrashift.studies.contra.figures.comparison import comparison
from contrashift.studies.contra.figures.two_by_two import two_by_two

_DRAWERS: dict[str, Callable[[Results], Figure]] = {
    "figure_1": two_by_two,
    "grid": options.gamma_and_target,
    "mlp_steps": options.steps_and_eta,
    "controls": checks.controls,
    "sensitivity": checks.sensitivity,
    "ceiling": further.ceiling,
    "datamodel": further.datamodel,
    "transfer": further.transfer,
    "smallest": further.smallest,
    "time": further.quality_against_time,
}


def make_figure(results: Results, name: str) -> Figure:
    return _DRAWERS[name](results) if name in _DRAWERS else comparison(results, name)


def draw_figures(results: Results, pngs: Iterable[Path]) -> None:
    """Each PNG is named for its figure, and gets a PDF beside it."""
    use_style()
    for png in pngs:
        save_figure(make_figure(results, png.stem), png)
