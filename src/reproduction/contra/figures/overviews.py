"""Figures that we add: comebacks, every method side by side, the controls and the sensitivity."""

from collections.abc import Sequence
from math import ceil

from matplotlib.figure import Figure

from contrashift.report.leaderboard.board import Board, board
from contrashift.report.leaderboard.figure import (
    ROW_INCHES,
    draw_column,
    leaderboard_figure,
    row_labels,
)
from contrashift.report.names import (
    CONTROLS,
    dataset_label,
    metric_label,
    model_label,
    size_label,
    study_label,
)
from contrashift.report.pooling import Pooled
from contrashift.report.results import groups, records, where
from contrashift.report.style import CHANCE, method_colour, method_look, with_legend
from reproduction.contra.figures.parts import (
    dot_rows,
    main_forms,
    nothing_to_draw,
    panels,
    plain_look,
    studies_in,
    whiskers,
)
from reproduction.contra.paper import MLP, RELU_MLP, SVD
from reproduction.contra.readings import Key, headline_studies, leaderboard_studies, on_papers_data
from reproduction.names import data_in_words

_COMPARED = {"contra": "Contra+", "influence": "Influence\nfunctions"}
# In points. The figure is six inches wide, and this stays legible when a phone halves it.
_LARGE = 15
_MOST_IN_FULL, _MOST_ABREAST = 3, 4


def comebacks(results: Pooled) -> Figure:
    rows = results.rows("comebacks", method=list(_COMPARED)).dropna(subset="value")
    studies = on_papers_data(results, SVD).studies or studies_in(results, results["comebacks"])
    studies = [each for each in studies if len(where(rows, **each)) and not each["judge_seeds"]]
    if not studies:
        return nothing_to_draw("No study under the paper's judge lets a removed item return.")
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


def drawn_boards(results: Pooled) -> list[Key]:
    """The leaderboard's studies that are drawn. Among many, longer lists are left to the tables."""
    studies = leaderboard_studies(results)
    studies = [study for study in studies if study["model"] != RELU_MLP] or studies
    first_place = [study for study in studies if study["list_length"] == 1]
    return first_place if first_place and len(studies) > _MOST_IN_FULL else studies


def every_method(results: Pooled) -> Figure:
    boards = [board(results, study) for study in drawn_boards(results)]
    if not boards:
        return nothing_to_draw("No study of explanations was run.")
    return _overview(boards) if len(boards) > _MOST_IN_FULL else leaderboard_figure(boards)


def _overview(boards: Sequence[Board]) -> Figure:
    """M_contra alone, with a panel for each of many studies."""
    labels, rows = row_labels(boards), ceil(len(boards) / _MOST_ABREAST)
    size = (10, rows * (1 + ROW_INCHES * len(labels)))
    figure = Figure(figsize=size, layout="constrained")
    grid = list(figure.subplots(rows, ceil(len(boards) / rows), sharey=True).flat)
    for axes, each in zip(grid, boards, strict=False):
        axes.axvline(each.chance, **CHANCE)
        draw_column(axes, each, "m_contra_mean", labels)
        title = study_label(each.study, "\n").replace(" factors, ", " factors,\n")
        axes.set(title=title, xlabel="M_contra (%)", xlim=(0, None))
    for spare in grid[len(boards) :]:
        spare.remove()
    return with_legend(figure)


def noise(results: Pooled) -> Figure:
    """The MLP's placebo beside the users' own subsets, with removed items barred if possible."""
    every = headline_studies(results, ["may_return"])
    networks = [study for study in every if study["model"] in (MLP, RELU_MLP)]
    studies = [study for study in networks if not study["as_printed"]] or networks
    figure, (axes,) = panels(1, 1, 6.5, 0.6 + 0.45 * max(len(studies), 2))
    marks = {"placebo": "white", "own_subset": "black"}
    series = [
        (plain_look(CONTROLS[c], "s", face), results.rows("controls", control=c))
        for c, face in marks.items()
    ]
    dot_rows(axes, studies, series)
    axes.set_yticks(range(len(studies)), [study_label(study, "\n") for study in studies])
    axes.set(xlabel="Retrainings that changed the recommendation (%)", xlim=(0, None))
    return with_legend(figure)


def sensitivity(results: Pooled) -> Figure:
    table = results["sensitivity_summary"]
    methods = main_forms(table)
    keys, labels = [], []
    for key, rows in groups(table, "dataset", "variant"):
        size = size_label(records(where(rows, metric="m_contra"))[0])
        keys.append(key)
        labels.append(f"{key['variant']}\n{dataset_label(key['dataset'])}, {size}")
    figure, axes = panels(2, 2, 4.4, 0.8 + max(0.4, 0.09 * len(methods)) * len(keys), sharey=True)
    for panel, metric in zip(axes, ("m_contra", "counterfactual"), strict=True):
        series = [
            (method_look(m, results.label(m)), where(table, method=m, metric=metric))
            for m in methods
        ]
        dot_rows(panel, keys, series)
        panel.set_xlabel(f"{metric_label(metric)}, mean over the sizes (%)")
    chances = [where(table, metric="m_contra", **key)["chance"].mean() for key in keys]
    edges = [band - 0.5 for band in range(len(keys) + 1)]
    axes[0].stairs(chances, edges, orientation="horizontal", baseline=None, **CHANCE)
    axes[0].set_yticks(range(len(keys)), labels)
    return with_legend(figure)
