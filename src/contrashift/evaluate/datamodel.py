"""The linear datamodeling score: the rank correlation of predicted and retrained scores.

The methods meet the evaluation's subsets here alone, after their explanations are fixed.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Bools, Floats
from contrashift.evaluate.statistics import mean_with_interval
from contrashift.evaluate.study import Study
from contrashift.explain.case import Case
from contrashift.explain.influence import influence
from contrashift.explain.margin import margin
from contrashift.explain.registry import LIKED_SUFFIX
from contrashift.models.probe import Probe

_COLUMNS = ["method", "target", "prediction", "value", "ci_low", "ci_high", "users", "subsets"]

# What is predicted, how, and the predicted change for each subset.
Predictions = Iterator[tuple[str, str, Floats]]


def datamodel(study: Study, probe: Probe, options: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """The rows of datamodel.csv, for those of the tuned methods that predict anything."""
    correlations: dict[tuple[str, str, str], list[float]] = {}
    predictors = _predictors(options)
    for user, trials, outcomes in zip(study.users, study.trials, study.subsets, strict=True):
        case = Case(study.model, probe, user)
        retrained = _targets(np.array([outcome.base_scores for outcome in outcomes]))
        for method, own_options in predictors.items():
            for target, how, predicted in _PREDICT[method](case, trials.removed, **own_options):
                correlation = rank_correlation(predicted, retrained[target])
                correlations.setdefault((method, target, how), []).append(correlation)
    rows = [
        (*key, *mean_with_interval(np.array(each)).values(), len(each), len(study.subsets[0]))
        for key, each in correlations.items()
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def rank_correlation(a: Floats, b: Floats) -> float:
    """Spearman's; NaN where either is constant."""
    return float(pd.DataFrame({"a": a, "b": b}).corr(method="spearman").to_numpy()[0, 1])


def _predictors(options: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Liking changes no prediction, so NAME-liked counts only where NAME is not in the run."""
    found = {}
    for method in _PREDICT:
        tuned = options.get(method, options.get(method + LIKED_SUFFIX))
        if tuned is not None:
            found[method] = {k: v for k, v in tuned.items() if k not in ("liked_by", "liked_stars")}
    return found


def _targets(scores: Floats) -> dict[str, Floats]:
    """`scores` has a column for the recommendation and one for the runner-up."""
    return {"score": scores[:, 0], "lead": scores[:, 0] - scores[:, 1]}


def _by_influence(case: Case, removed: Bools, **options: Any) -> Predictions:
    yield "score", "sum", -(removed @ influence(case, **options).weights)


def _by_margin(case: Case, removed: Bools, **options: Any) -> Predictions:
    yield "lead", "sum", -(removed @ margin(case, **options).weights)


def _by_replay(case: Case, removed: Bools) -> Predictions:
    replay, items = case.probe.replay(case.user), np.append(case.item, case.rivals(1))
    singles = replay.scores(~np.eye(len(case.history), dtype=bool), items) - case.scores[items]
    for how, scores in (("sum", removed @ singles), ("whole", replay.scores(~removed, items))):
        for target, predicted in _targets(scores).items():
            yield target, how, predicted


_PREDICT: dict[str, Callable[..., Predictions]] = {
    "influence": _by_influence,
    "margin": _by_margin,
    "replay": _by_replay,
}
