"""Which figures a run has, and what the page says under each. Planning imports this: no pandas."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from contrashift.report.names import dataset_label

# What is kept of a sensitivity variant's tables, each as `sensitivity_<name>`.
VARIANT_TABLES = ("explanations", "summary", "comparisons", "controls", "user_scores", "protocol")


@dataclass(frozen=True)
class Entry:
    section: str
    title: str
    caption: str
    # The table that the figure is drawn from, and the Snakemake target that makes both.
    table: str
    target: str = "explanations"


_BARS = (
    "M_contra above and the counterfactual metric below, by explanation size; higher is better. "
    "Whiskers are 95% bootstrap intervals over users. The dashed line is chance, and the dotted "
    "one the placebo: how often removing another user's ratings changes the recommendation."
)
_COMPARISONS = {
    "figure_2": "Figure 2: SVD on ML-1M, by latent dimension",
    "figure_2_biased": "Figure 2 again, for SVD with biases",
    "figure_3": "Figure 3: SVD on the other data sets",
    "figure_3_biased": "Figure 3 again, for SVD with biases",
    "figure_4": "Figure 4: the MLP",
}
FIGURES = {
    "figure_1": Entry(
        "contra",
        "Figure 1: the two-by-two table, with real counts",
        "Every retrained subset, by whether it held any item of the explanation and whether the "
        "recommendation changed. The paper's counterfactual ratio is the top row's, and its "
        "contrapositive ratio the left column's.",
        "contingency",
    ),
    **{name: Entry("contra", title, _BARS, "explanations") for name, title in _COMPARISONS.items()},
    "grid": Entry(
        "contra",
        "Appendix A.1: Contra+ over γ and S",
        "Mean M_contra of the scored users in every cell, so the best cell flatters. The box is "
        "the cell that the held-out users chose. In a crossed cell ε = 0 for most users, and the "
        "explanation ignores the recommended item.",
        "grid",
    ),
    "mlp_steps": Entry(
        "contra",
        "Appendix A.2: Contra+ on the MLP over k and η",
        "Mean M_contra of the scored users, within the paper's grid and beyond it. The box is "
        "the cell that the held-out users chose. In a crossed cell, most users' scores stay at 4 "
        "or more.",
        "mlp_sensitivity",
    ),
    "controls": Entry(
        "controls",
        "The controls",
        "How often a retraining changes the recommendation. With nothing removed it must never. "
        "The placebo removes another user's ratings, and is the noise floor. A new seed shows how "
        "much of a recommendation is luck.",
        "controls",
    ),
    "sensitivity": Entry(
        "controls",
        "Does the verdict depend on how the paper is read?",
        "Each variant is named for what it changes in the base. One on another data set changes "
        "that data set's SVD study. Means over the sizes, with 95% intervals.",
        "sensitivity_summary",
        "sensitivity",
    ),
    "ceiling": Entry(
        "beyond",
        "How good could any explainer be?",
        "M_contra beside two explanations picked from the retrainings themselves: chosen on half "
        "of a user's subsets and scored on the rest, or chosen and scored on all. No method can "
        "exceed the second; the first is noisy, and a method can.",
        "ceiling",
    ),
    "datamodel": Entry(
        "beyond",
        "The linear datamodeling score",
        "The rank correlation, over a user's subsets, of predicted and retrained values.",
        "datamodel",
    ),
    "transfer": Entry(
        "beyond",
        "What carries over to a model from another seed",
        "An explanation explains one trained model. Left: the share of its items that also "
        "explain the same item in another. Right: how often removing it lowers that item's rank "
        "there, measured on the first users only.",
        "transfer",
    ),
    "smallest": Entry(
        "beyond",
        "The smallest explanation",
        "The share of users whose recommendation changed, by real retraining, once at most this "
        "many ratings were removed. The search is greedy, so a smaller set may exist.",
        "smallest_summary",
    ),
    "time": Entry(
        "timings",
        "Quality against time",
        "Mean M_contra over the sizes against the median CPU time of one explanation. Work that "
        "is done once a model is not counted; the table gives it.",
        "timings",
    ),
}
_COMPLETION = {
    "completion_rmse": ("RMSE", "Error on held-out ratings against the training fraction."),
    "completion_mae": ("MAE", "Mean absolute error against the training fraction."),
    "shift_one": ("one user shifts", "Other users whose top-N list changes as a result."),
    "shift_all": (
        "each eligible user shifts",
        "The same for every user tried, with a control and UC's mirror experiment.",
    ),
}
_FIRST_ERROR_FIGURE = {"ml-100k": 1, "ml-1m": 3, "ml-10m": 5}


def comparison_figure(dataset: str, model: str) -> str:
    if model == "mlp":
        return "figure_4"
    return f"figure_{2 if dataset == 'ml-1m' else 3}{'_biased' * (model == 'svd-biased')}"


def figure_names(settings: Iterable[tuple[str, str]], tables: Collection[str]) -> list[str]:
    """The Contra+ figures that these tables give, for studies of these data sets and models."""
    compared = {comparison_figure(*setting) for setting in settings}
    absent = set(_COMPARISONS) - compared | (set() if compared - {"figure_4"} else {"grid"})
    return [name for name, entry in FIGURES.items() if entry.table in tables and name not in absent]


def describe_figure(name: str) -> Entry:
    if name in FIGURES:
        return FIGURES[name]
    kind = next(kind for kind in _COMPLETION if name.startswith(f"{kind}_"))
    dataset, (what, caption) = name.removeprefix(f"{kind}_"), _COMPLETION[kind]
    first, is_shift = _FIRST_ERROR_FIGURE.get(dataset), kind.startswith("shift")
    if is_shift:
        number = "Figure 7" if dataset == "ml-1m" else "As Figure 7"
    else:
        number = f"Figure {first + (what == 'MAE')}" if first else "As Figures 1 to 6"
    title = f"{number}: {dataset_label(dataset)}, {what}"
    return Entry("completion", title, caption, "shift" if is_shift else "completion", "completion")
