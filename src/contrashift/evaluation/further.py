"""What a leaderboard shows beside the scores: transfer.csv and datamodel.csv."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Floats
from contrashift.evaluation.judges import Lists, ignores_seed
from contrashift.evaluation.statistics import CORRELATION, bootstrap_mean, rank_correlation
from contrashift.evaluation.steps import Steps
from contrashift.evaluation.study import Rows, Study, Tables
from contrashift.explain.case import Case
from contrashift.explain.method import Method
from contrashift.explain.registry import split_name
from contrashift.models.base import Model
from contrashift.models.registry import probe_model
from contrashift.progress import progress
from contrashift.seeds import derive_seed

_COLUMNS = ["method", "target", "prediction", "value", "ci_low", "ci_high", "users", "subsets"]


def method_tables(steps: Steps, studies: Mapping[str, Study]) -> Tables:
    """transfer.csv for each variant, unless the model has no seed; datamodel.csv for the first."""
    tuned, first = steps.tuned, steps.design.first_variant
    methods = [method for method in steps.design.find_methods() if method.name in tuned[first]]
    other, lists = from_another_seed(steps.model), steps.lists
    rows: dict[str, dict[str, Rows]] = {
        name: {"transfer": transfer(study, other, methods, tuned[name], lists) if other else []}
        for name, study in studies.items()
    }
    rows[first]["datamodel"] = datamodel(studies[first], methods, tuned[first], lists)
    return steps.tables(rows)


def from_another_seed(model: Model) -> Model | None:
    """The model trained again from another seed, or None if its training ignores the seed."""
    seed = derive_seed("transfer", model.settings["seed"])
    other = model.train(model.name, model.ratings, {**model.settings, "seed": seed})
    return None if ignores_seed(model, other) else other


def transfer(
    study: Study,
    other: Model,
    methods: Sequence[Method],
    options: Mapping[str, Mapping[str, Any]],
    lists: Lists,
) -> Iterator[dict[str, Any]]:
    """The rows of transfer.csv, in percent. `options` holds each method's tuned ones."""
    probe, size = probe_model(other), max(study.design.sizes)
    questions = [
        Case(other, probe, user, asked=int(outcomes[0].base_items[0]), listed=lists.get(user))
        for user, outcomes in zip(study.users, study.subsets, strict=True)
    ]
    same = [Case(other, probe, case.user).item == case.item for case in questions]
    for method in progress(methods, doing="explaining under another seed", unit="methods"):
        asked = [replace(case, **study.variant.rank_keywords(method)) for case in questions]
        cases, own = method.with_liking(asked, **options[method.name])
        picks, shared, chances = study.explanations[method.name].picks[:, 0, :size], [], []
        for case, ranking, ours in zip(cases, method.explain(cases, **own), picks, strict=True):
            shared.append(np.isin(ours, ranking.order[:size]).mean())
            chances.append(_chance_of_being_named(case, size)[ours].mean())
        for metric, values in {"same_recommendation": same, "overlap": shared}.items():
            yield {
                "method": method.name,
                "size": size,
                "metric": metric,
                **bootstrap_mean(100.0 * np.array(values)),
                "users": len(values),
                "chance": 100 * np.mean(chances) if metric == "overlap" else np.nan,
            }


def _chance_of_being_named(case: Case, size: int) -> Floats:
    """For each rating, under a random order that puts the preferred ones first."""
    preferred, others = case.preferred.sum(), (~case.preferred).sum()
    of_others = max(size - preferred, 0) / max(others, 1)
    return np.where(case.preferred, size / max(preferred, size), of_others)


def datamodel(
    study: Study, methods: Sequence[Method], options: Mapping[str, Mapping[str, Any]], lists: Lists
) -> pd.DataFrame:
    """The linear datamodeling score: the rank correlation of predicted and retrained scores.

    Methods see the scored subsets only here, after their explanations are fixed.
    """
    probe, correlations = probe_model(study.model), defaultdict(list)
    # Liking changes no prediction, so NAME-liked counts only where NAME is not in the run.
    predictors: dict[str, Method] = {}
    for method in sorted(methods, key=lambda each: split_name(each.name).liked):
        predictors.setdefault(split_name(method.name).without_liking, method)
    for name, method in progress(predictors.items(), doing="predicting scores", unit="methods"):
        if method.predict is None:
            continue
        own = {k: v for k, v in options[method.name].items() if not k.startswith("liked_")}
        for user, trials, outcomes in zip(study.users, study.trials, study.subsets, strict=True):
            item, runner_up = np.array([outcome.base_scores for outcome in outcomes]).T
            retrained = {"score": item, "lead": item - runner_up}
            case = Case(study.model, probe, user, listed=lists.get(user))
            predictions = method.predict(case, trials.removed, **own)
            for (target, how), values in predictions.items():
                correlations[name, target, how].append(rank_correlation(values, retrained[target]))
    subsets = len(study.subsets[0])
    rows = [
        (*key, *bootstrap_mean(np.array(own), CORRELATION).values(), len(own), subsets)
        for key, own in correlations.items()
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)
