"""What no verdict needs: time, the ceiling, datamodeling and smallest explanations."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from contrashift.report.names import method_label
from contrashift.report.pooling import Pooled
from contrashift.report.results import groups, where
from contrashift.report.style import CHANCE, method_look, with_legend
from reproduction.contra.figures.overviews import drawn_boards
from reproduction.contra.figures.parts import (
    dot_rows,
    main_forms,
    nothing_to_draw,
    panels,
    plain_look,
    studies_in,
    study_title,
    whiskers,
)
from reproduction.contra.readings import Key

_BESIDE_CEILING = ("contra", "contra-rating", "influence", "margin", "replay")
_CEILINGS = {
    "held_out_half": plain_look("Chosen on half of the subsets", "o", "white"),
    "in_sample": plain_look("In-sample bound", "o"),
}
_TARGETS = {"score": "The recommendation's score", "lead": "Its lead over the runner-up"}
_AT_MOST = {
    1: ("o", "white"),
    2: ("s", "0.8"),
    3: ("^", "0.6"),
    5: ("D", "0.3"),
    10: ("o", "black"),
}


def quality_against_time(results: Pooled) -> Figure:
    studies = drawn_boards(results)
    figure, axes = panels(len(studies), 3 if len(studies) > 4 else 2, 3.7, 3, sharey=True)
    for panel, study in zip(axes, studies, strict=True):
        quality = results.rows("summary", metric="m_contra", **study)
        rows = quality.merge(results.rows("timings", **study)[["method", "median_seconds"]])
        rows["ms"] = (1000 * rows["median_seconds"]).clip(lower=1e-3)
        for key, row in groups(where(rows, method=main_forms(rows)), "method"):
            look = method_look(key["method"], results.label(key["method"]))
            panel.errorbar(row["ms"], row["value"], whiskers(row), ls="", lw=1, ms=5, **look)
        panel.axhline(rows["chance"].mean(), **CHANCE)
        panel.set_xlim(rows["ms"].min() / 4, rows["ms"].max() * 4)
        panel.set(
            title=study_title(results, study, sized=True), xscale="log", xlabel="ms an explanation"
        )
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_locator(NullLocator())
    figure.supylabel("Mean M_contra (%)", size="medium")
    return with_legend(figure)


def _study_rows(
    results: Pooled, table: str, count: int, dots: int
) -> tuple[Figure, list[Axes], list[Key]]:
    """`count` panels side by side, with a band for each study that has room for `dots` dots."""
    studies = studies_in(results, results[table])
    height = 0.6 + max(0.55, 0.1 * dots) * max(len(studies), 2)
    figure, axes = panels(count, count, 3.2 + 3.4 / count, height, sharey=True)
    axes[0].set_yticks(range(len(studies)), [study_title(results, s) for s in studies])
    return figure, axes, studies


def ceiling(results: Pooled) -> Figure:
    sizes = sorted(set(results["ceiling"]["size"].agg(["min", "max"])))
    figure, axes, studies = _study_rows(results, "ceiling", len(sizes), len(_BESIDE_CEILING) + 2)
    for panel, size in zip(axes, sizes, strict=True):
        # The ceiling is the first replicate's, and bounds only that one's scores.
        scores = results.first.rows("explanations", metric="m_contra", size=size)
        series = [(method_look(m), where(scores, method=m)) for m in _BESIDE_CEILING]
        for estimate, look in _CEILINGS.items():
            series.append((look, results.rows("ceiling", estimate=estimate, size=size)))
        dot_rows(panel, studies, series)
        panel.axvline(scores["chance"].mean(), **CHANCE)
        panel.set(xlabel=f"M_contra at size {size} (%)", xlim=(0, None))
    return with_legend(figure)


def datamodel(results: Pooled) -> Figure:
    if not (methods := main_forms(results["datamodel"])):
        return nothing_to_draw("No method of this run predicts a score.")
    figure, axes, studies = _study_rows(results, "datamodel", len(_TARGETS), len(methods))
    for panel, (target, title) in zip(axes, _TARGETS.items(), strict=True):
        series = []
        shown = results.rows("datamodel", target=target, method=methods)
        for key, rows in groups(shown, "method", "prediction"):
            look = dict(method_look(key["method"]))
            if key["prediction"] == "whole":
                label = f"{method_label(key['method'])}, whole subset at once"
                look |= {"label": label, "markeredgecolor": "black", "marker": "o"}
            series.append((look, rows))
        dot_rows(panel, studies, series)
        panel.axvline(0, **CHANCE)
        panel.set(title=title, xlabel="Rank correlation", xlim=(None, 1.03))
    return with_legend(figure)


def smallest(results: Pooled) -> Figure:
    if not len(table := results["smallest_summary"]):
        return nothing_to_draw("This needs a record of the training, and no judge_seeds.")
    figure, (axes,), studies = _study_rows(results, "smallest_summary", 1, len(_AT_MOST))
    series = [
        (plain_look(f"At most {n}", *marks), where(table, metric=f"at_most_{n}"))
        for n, marks in _AT_MOST.items()
    ]
    dot_rows(axes, studies, series)
    axes.set(xlabel="Users with a confirmed explanation this small (%)", xlim=(-2, 102))
    return with_legend(figure)
