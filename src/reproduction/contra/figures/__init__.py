"""The Contra+ figures: which a run has, what draws each, and what the page says under it."""

from collections.abc import Iterator

from contrashift.evaluation.design import Variant
from contrashift.models.registry import families
from reproduction.catalogue import Contents, Entry
from reproduction.contra.paper import BIASED_SVD, MLP, RELU_MLP, SVD

_HERE = "reproduction.contra.figures"
_BARRED = "_barred"
_BARS = (
    "M_contra above and the counterfactual metric below, by explanation size; higher is better. "
    "Whiskers are 95% intervals, over replicates or else over users. The dashed line is chance, "
    "and the dotted one the placebo: how often removing other users' ratings changes the "
    "recommendation. Blind is our control, which never looks at the recommendation."
)
_COMPARISONS = {
    "figure_2": "Figure 2: SVD on ML-1M, by latent dimension",
    "figure_3": "Figure 3: SVD on the other data sets",
    "figure_4": "Figure 4: the MLP",
    "other_models": "The same for other models",
}
_OTHER_MODELS = {
    "figure_2_biased": "Figure 2 again, for SVD with biases",
    "figure_3_biased": "Figure 3 again, for SVD with biases",
    "figure_4_relu": "Figure 4 again, for an ordinary ReLU network",
}
_AS_CONFIGURED = ", as configured (by default, removed items are barred)"
_OUR_RECIPE = " The paper leaves the MLP's training open; the smooth recipe is ours."


def comparison_figure(study: tuple[str, str, str], contents: Contents) -> str:
    """The figure that has a study's bars. It gets the plain name if there is no other reading."""
    name = _comparison(study, contents)
    beside = [each for each in contents.studies if _comparison(each, contents) == name]
    has_printed = any(_variant(each).as_printed for each in beside)
    return name + _BARRED if has_printed and not _variant(study).as_printed else name


def _variant(study: tuple[str, str, str]) -> Variant:
    return Variant.parse(study[2]) or Variant()


def _comparison(study: tuple[str, str, str], contents: Contents) -> str:
    dataset, model, _ = study
    if _variant(study).judge_seeds:
        # The paper's figures are of the paper's judge. The leaderboard has this study.
        return "methods"
    if model in (SVD, BIASED_SVD):
        return f"figure_{2 if dataset == 'ml-1m' else 3}{'_biased' * (model == BIASED_SVD)}"
    if model == RELU_MLP and any(each == MLP for _, each, _ in contents.studies):
        return "figure_4_relu"
    return "figure_4" if model in (MLP, RELU_MLP) else "other_models"


def entries(contents: Contents) -> Iterator[tuple[str, Entry]]:
    """The figures that a run with these contents can have, in the order of the page."""
    models = {model for _, model, _ in contents.studies}
    compared = {
        comparison_figure(study, contents)
        for study in contents.studies
        if _variant(study).list_length == 1
    }
    yield "answer", _FIGURES["answer"]
    yield "figure_1", _FIGURES["figure_1"]
    titles = _COMPARISONS | _OTHER_MODELS
    # A verdict's other readings are one choice away, so another model is not also drawn barred.
    titles |= {name + _BARRED: title + _AS_CONFIGURED for name, title in _COMPARISONS.items()}
    for name, title in titles.items():
        if name in compared:
            section = "contra" if name in _COMPARISONS else "readings"
            caption = _BARS + _OUR_RECIPE if name == "figure_4" and MLP in models else _BARS
            drawer = f"{_HERE}.comparison:comparison"
            yield name, Entry(section, title, caption, "explanations", drawer, [name])
    has_gamma = any("gamma" in families()[m].nudges for m in models if m in families())
    of_svd = [_variant(study) for study in contents.studies if study[1] == SVD]
    has_printed_svd = any(each.as_printed and not each.judge_seeds for each in of_svd)
    is_absent = {
        "crossover": not has_printed_svd,
        "grid": not has_gamma,
        "noise": not models & {MLP, RELU_MLP},
    }
    for name, entry in _FIGURES.items():
        if name not in ("answer", "figure_1") and not is_absent.get(name):
            yield name, entry


_FIGURES = {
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
        "recommendation changed. The paper's counterfactual ratio is the top row's, and its "
        "contrapositive ratio the left column's.",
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
    "grid": Entry(
        "contra",
        "Appendix A.1: Contra+ over γ and S",
        "Mean M_contra of the scored users (at most 200 of a wide study) in every cell, so the "
        "best cell flatters. The box is the one that the held-out users chose. In a crossed cell "
        "ε = 0 for most users, and the explanation ignores the recommended item.",
        "grid",
        f"{_HERE}.options:gamma_and_target",
    ),
    "mlp_steps": Entry(
        "contra",
        "Appendix A.2: Contra+ on the MLP over k and η",
        "Mean M_contra of the scored users, within the paper's grid and beyond it. The box is "
        "the cell that the first replicate's held-out users chose. In a crossed cell, most users' "
        "scores stay at 4 or more.",
        "mlp_sensitivity",
        f"{_HERE}.options:steps_and_eta",
    ),
    "noise": Entry(
        "controls",
        "Can a removal be told from noise on the MLP?",
        "How often a retraining changes the recommendation, with removed items barred if the run "
        "has that reading. Where removing other users' ratings does so as often as removing the "
        "user's own, the evaluation measures luck.",
        "controls",
        f"{_HERE}.overviews:noise",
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
    "methods": Entry(
        "methods",
        "The leaderboard",
        "Means over the sizes, with 95% intervals. In a study, all methods are tuned on the same "
        "users. An empty row is a method that the study left out, or its model cannot serve.",
        "summary",
        f"{_HERE}.overviews:every_method",
    ),
    "ceiling": Entry(
        "further",
        "How good could any explainer be?",
        "M_contra beside two explanations picked from the retrainings themselves: chosen on half "
        "of a user's subsets and scored on the rest, or chosen and scored on all. No method can "
        "exceed the second on the same users; the first is noisy, and a method can.",
        "ceiling",
        f"{_HERE}.further:ceiling",
        target="further",
    ),
    "datamodel": Entry(
        "further",
        "The linear datamodeling score",
        "The rank correlation, over a user's subsets, of predicted and retrained values.",
        "datamodel",
        f"{_HERE}.further:datamodel",
        target="further",
    ),
    "smallest": Entry(
        "further",
        "The smallest explanation",
        "The share of users whose recommendation changed, by real retraining, once at most this "
        "many ratings were removed. The search is greedy, so a smaller set may exist.",
        "smallest_summary",
        f"{_HERE}.further:smallest",
        target="further",
    ),
    "time": Entry(
        "timings",
        "Quality against time",
        "Mean M_contra over the sizes against the median CPU time of one explanation. Work that "
        "is done once a model is not counted; tables/timings.csv has it.",
        "timings",
        f"{_HERE}.further:quality_against_time",
    ),
}
