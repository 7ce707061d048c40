"""Figures that we add: comebacks, smallest explanations and sensitivity."""

from matplotlib.figure import Figure

from contrashift.report.names import dataset_label, model_label
from contrashift.report.pooling import Pooled
from contrashift.report.results import groups, records, where
from contrashift.report.style import CHANCE, method_colour, method_look, with_legend
from reproduction.contra.figures.parts import (
    dot_rows,
    main_forms,
    nothing_to_draw,
    panels,
    plain_look,
    setting_title,
    studies_in,
    whiskers,
)
from reproduction.contra.paper import SVD
from reproduction.contra.readings import Key, on_papers_data
from reproduction.names import data_in_words, metric_label

_COMPARED = {"contra": "Contra+", "influence": "Influence\nfunctions"}
# In points. The figure is six inches wide, and this stays legible when a phone halves it.
_LARGE = 15
_VARIANT = ("dataset", "variant")
_AT_MOST = {
    1: ("o", "white"),
    2: ("s", "0.8"),
    3: ("^", "0.6"),
    5: ("D", "0.3"),
    10: ("o", "black"),
}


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


def smallest(results: Pooled) -> Figure:
    if not len(table := results["smallest_summary"]):
        return nothing_to_draw("This needs a record of the training, and no judge_seeds.")
    studies = studies_in(results, table)
    figure, (axes,) = panels(1, 1, 7.5, 0.6 + 0.55 * max(len(studies), 2))
    series = [
        (plain_look(f"At most {n}", *marks), where(table, metric=f"at_most_{n}"))
        for n, marks in _AT_MOST.items()
    ]
    dot_rows(axes, studies, series)
    axes.set_yticks(range(len(studies)), [setting_title(results, study) for study in studies])
    axes.set(xlabel="Users with a confirmed explanation this small (%)", xlim=(-2, 102))
    return with_legend(figure)


def sensitivity(results: Pooled) -> Figure:
    table = results["sensitivity_summary"]
    methods = main_forms(table)
    firsts = [records(rows)[0] for _, rows in groups(where(table, metric="m_contra"), *_VARIANT)]
    keys = [{column: row[column] for column in _VARIANT} for row in firsts]
    base, labels = _size(firsts[0]), []
    for row in firsts:
        size = "" if _size(row) == base else f"{_size(row)}, "
        labels.append(f"{row['variant']}\n{size}{row['users'] - row['users_left_out']} in M_contra")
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
    figure.suptitle(
        f"{model_label(firsts[0]['model'])} on {base}\n"
        "Each name says what it changes in the base, which bars removed items"
    )
    return with_legend(figure)


def _size(row: Key) -> str:
    return f"{dataset_label(row['dataset'])}, {row['users']} users × {row['subsets']} subsets"
