"""The Contra+ figures: which a run has, what draws each, and what the page says under it."""

from collections.abc import Iterator

from contrashift.evaluation.design import Variant
from reproduction.catalogue import Contents, Entry
from reproduction.contra.paper import BIASED_SVD, MLP, RELU_MLP, SVD

_HERE = "reproduction.contra.figures"
_BARS = (
    "M_contra above and the counterfactual metric below, by explanation size; higher is better. "
    "Whiskers are 95% intervals, over replicates or else over users. The dashed line is chance, "
    "and the dotted one the placebo: how often removing other users' ratings changes the "
    "recommendation. Blind is our control, which never looks at the recommendation."
)
COMPARISONS = {
    "figure_2": "Figure 2: SVD on ML-1M, by latent dimension",
    "figure_3": "Figure 3: SVD on the other data sets",
    "figure_4": "Figure 4: the MLP",
    "figure_2_biased": "Figure 2 again, for SVD with biases",
    "figure_3_biased": "Figure 3 again, for SVD with biases",
    "figure_4_relu": "Figure 4 again, for an ordinary ReLU network",
}
_OUR_RECIPE = " The paper leaves the MLP's training open; the smooth recipe is ours."


def comparison_figure(study: tuple[str, str, str], contents: Contents) -> str | None:
    """The figure that has a study's bars; None for a model, judge or list that the paper lacks."""
    dataset, model, _ = study
    if _variant(study).judge_seeds or _variant(study).list_length > 1:
        return None
    if model in (SVD, BIASED_SVD):
        return f"figure_{2 if dataset == 'ml-1m' else 3}{'_biased' * (model == BIASED_SVD)}"
    if model == RELU_MLP and any(each == MLP for _, each, _ in contents.studies):
        return "figure_4_relu"
    return "figure_4" if model in (MLP, RELU_MLP) else None


def _variant(study: tuple[str, str, str]) -> Variant:
    return Variant.parse(study[2]) or Variant()


def entries(contents: Contents) -> Iterator[tuple[str, Entry]]:
    """The figures that a run with these contents can have, in the order of the page."""
    has_smooth_mlp = any(model == MLP for _, model, _ in contents.studies)
    compared = {comparison_figure(study, contents) for study in contents.studies}
    yield "answer", FIGURES["answer"]
    yield "figure_1", FIGURES["figure_1"]
    for name, title in COMPARISONS.items():
        if name in compared:
            section = "readings" if name.endswith(("_biased", "_relu")) else "contra"
            caption = _BARS + _OUR_RECIPE if name == "figure_4" and has_smooth_mlp else _BARS
            drawer = f"{_HERE}.comparison:comparison"
            yield name, Entry(section, title, caption, "explanations", drawer, [name])
    of_svd = [_variant(study) for study in contents.studies if study[1] == SVD]
    if any(each.as_printed and not each.judge_seeds for each in of_svd):
        yield "crossover", FIGURES["crossover"]
    yield "sensitivity", FIGURES["sensitivity"]
    if len({bool(_variant(study).judge_seeds) for study in contents.studies}) > 1:
        yield "methods_judged", FIGURES["methods_judged"]
    for name in ("methods", "smallest"):
        yield name, FIGURES[name]


FIGURES = {
    "answer": Entry(
        "answer",
        "The share of successes that are a removed item being recommended back",
        "An explanation succeeds if retraining without it changes the recommendation. The bars "
        "take all sizes together, and the whiskers are 95% intervals.",
        "comparisons",
        f"{_HERE}.overviews:comebacks",
    ),
    "figure_1": Entry(
        "contra",
        "Figure 1: the two-by-two table, with real counts",
        "Every retrained subset, by whether it held any item of the explanation and whether the "
        "recommendation changed. The paper draws its counterfactual ratio as the top row's, and "
        "its contrapositive ratio as the left column's. Neither is the metric of that name: the "
        "counterfactual metric removes the whole explanation, and M_contra counts its items.",
        "contingency",
        f"{_HERE}.comparison:two_by_two",
    ),
    "crossover": Entry(
        "contra",
        "Contra+ against influence on SVD, by explanation size",
        "The counterfactual metric of Figures 2 and 3, under both readings. Whiskers are 95% "
        "intervals. Blind is our control, which never looks at the recommendation.",
        "explanations",
        f"{_HERE}.comparison:crossover",
    ),
    "sensitivity": Entry(
        "controls",
        "Does the verdict depend on how the paper is read?",
        "Each variant is named for what it changes in the base, which bars removed items. Means "
        "over the sizes, with 95% intervals.",
        "sensitivity_summary",
        f"{_HERE}.overviews:sensitivity",
        target="sensitivity",
    ),
    "methods_judged": Entry(
        "methods",
        "The leaderboard, judged by other seeds",
        "The judge is the mean of models from seeds that no method sees.",
        "summary",
        f"{_HERE}.leaderboard:every_method",
        [True],
    ),
    "methods": Entry(
        "methods",
        "The leaderboard",
        "Means over the sizes, with 95% intervals. In a study, all methods are tuned on the same "
        "users. An empty row is a method that the study left out, or its model cannot serve.",
        "summary",
        f"{_HERE}.leaderboard:every_method",
    ),
    "smallest": Entry(
        "further",
        "The smallest explanation",
        "The share of users whose recommendation changed, by real retraining, once at most this "
        "many ratings were removed. The search is greedy, so a smaller set may exist.",
        "smallest_summary",
        f"{_HERE}.overviews:smallest",
        target="further",
    ),
}
