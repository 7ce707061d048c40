"""The two overviews: removed items that come back, and every method side by side."""

from matplotlib.figure import Figure

from contrashift.evaluation.design import VARIANTS
from contrashift.report.leaderboard.board import board
from contrashift.report.leaderboard.figure import leaderboard_figure, overview_figure
from contrashift.report.names import model_label
from contrashift.report.results import Results, where
from contrashift.report.style import method_colour, nothing_to_draw
from reproduction.contra.claims.judging import on_papers_data
from reproduction.contra.figures.parts import studies_in, whiskers
from reproduction.contra.paper import RELU_MLP, SVD
from reproduction.contra.readings import Key, leaderboard_studies
from reproduction.names import data_in_words

_COMPARED = {"contra": "Contra+", "influence": "Influence\nfunctions"}
# In points. The figure is six inches wide, and this stays legible when a phone halves it.
_LARGE = 15
_MOST_IN_FULL = 3


def comebacks(results: Results) -> Figure:
    rows = results.rows("comebacks", method=list(_COMPARED))
    rows = rows.dropna(subset="value") if len(rows) else rows
    studies = on_papers_data(results, SVD).studies(results) or studies_in(results, "comebacks")
    studies = [study for study in studies if len(where(rows, **study))]
    if not studies:
        return nothing_to_draw("No study of Contra+ in this run lets a removed item return.")
    figure = Figure(figsize=(6, 1 + 1.55 * len(studies)))
    figure.set_layout_engine("constrained", h_pad=0.12)
    title = "How many successes are a removed item\nbeing recommended back?"
    figure.suptitle(title, size=_LARGE + 2, weight="bold")
    for axes, study in zip(figure.subplots(len(studies), squeeze=False).flat, studies, strict=True):
        own = where(rows, **study).sort_values("method")
        names, colours = own["method"].map(_COMPARED), own["method"].map(method_colour)
        axes.barh(names, 100, 0.75, color="0.92")
        axes.barh(names, own["value"], 0.75, xerr=whiskers(own), color=list(colours))
        for name, value in zip(names, own["value"], strict=True):
            axes.text(
                118, name, f"{value:.0f}%", size=_LARGE + 1, weight="bold", ha="right", va="center"
            )
        data = data_in_words([study["dataset"]])
        axes.set_title(f"{model_label(study['model'])} on {data}", size=_LARGE, loc="left")
        axes.set(xlim=(0, 118), xticks=[], frame_on=False)
        axes.tick_params(labelsize=_LARGE - 1)
        axes.invert_yaxis()
        axes.grid(False)
    return figure


def drawn_boards(results: Results) -> list[Key]:
    """Where there are many, longer lists are left to the tables."""
    studies = leaderboard_studies(results)
    studies = [study for study in studies if study["model"] != RELU_MLP] or studies
    first_place = [study for study in studies if VARIANTS[study["variant"]].top == 1]
    return first_place if first_place and len(studies) > _MOST_IN_FULL else studies


def every_method(results: Results) -> Figure:
    boards = [board(results, study) for study in drawn_boards(results)]
    return overview_figure(boards) if len(boards) > _MOST_IN_FULL else leaderboard_figure(boards)
