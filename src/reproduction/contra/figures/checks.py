"""Whether the comparison can be trusted: the controls, and other readings of the paper."""

from matplotlib.figure import Figure

from contrashift.evaluation.design import VARIANTS
from contrashift.report.names import CONTROLS, dataset_label, metric_label, size_label, study_label
from contrashift.report.results import Results, groups, records, where
from contrashift.report.style import CHANCE, method_look, with_legend
from reproduction.contra.figures.parts import dot_rows, main_forms, panels, plain_look
from reproduction.contra.paper import MLP, RELU_MLP
from reproduction.contra.readings import headline_studies


def noise(results: Results) -> Figure:
    """Under the reading that all of the MLP's studies have."""
    every = headline_studies(results, ["may_return"])
    studies = [
        s for s in every if s["model"] in (MLP, RELU_MLP) and not VARIANTS[s["variant"]].as_printed
    ]
    studies = studies or [s for s in every if s["model"] in (MLP, RELU_MLP)]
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


def sensitivity(results: Results) -> Figure:
    table = results["sensitivity_summary"]
    methods = main_forms(table)
    keys, labels = [], []
    for key, rows in groups(table, "dataset", "variant"):
        size = size_label(records(where(rows, metric="m_contra"))[0])
        keys.append(key)
        labels.append(f"{key['variant']}\n{dataset_label(key['dataset'])}, {size}")
    figure, axes = panels(2, 2, 4.4, 0.8 + max(0.4, 0.09 * len(methods)) * len(keys), sharey=True)
    for panel, metric in zip(axes, ("m_contra", "counterfactual"), strict=True):
        series = [(method_look(m), where(table, method=m, metric=metric)) for m in methods]
        dot_rows(panel, keys, series)
        panel.set_xlabel(f"{metric_label(metric)}, mean over the sizes (%)")
    chances = [where(table, metric="m_contra", **key)["chance"].mean() for key in keys]
    edges = [band - 0.5 for band in range(len(keys) + 1)]
    axes[0].stairs(chances, edges, orientation="horizontal", baseline=None, **CHANCE)
    axes[0].set_yticks(range(len(keys)), labels)
    return with_legend(figure)
