"""What a leaderboard shows beside the scores: transfer.csv and datamodel.csv."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from contrashift.evaluation.judges import Lists
from contrashift.evaluation.statistics import CORRELATION, bootstrap_mean, rank_correlation
from contrashift.evaluation.steps import Steps
from contrashift.evaluation.study import Rows, Study, Tables
from contrashift.evaluation.transfer import from_another_seed, transfer
from contrashift.explain.case import Case
from contrashift.explain.method import Method
from contrashift.explain.registry import split_name
from contrashift.models.registry import probe_model
from contrashift.progress import progress

# Further analyses retrain users alone, which is too slow for all the users of a wide study.
_USERS_OF_A_WIDE_STUDY = 100
_COLUMNS = ["method", "target", "prediction", "value", "ci_low", "ci_high", "users", "subsets"]


def further_studies(steps: Steps) -> dict[str, Study]:
    """Each variant's study, cut to the users that further analyses take."""
    count = _USERS_OF_A_WIDE_STUDY if steps.design.shares_retrainings else steps.design.users
    return {variant: study.first_users(count) for variant, study in steps.studies.items()}


def method_tables(steps: Steps) -> Tables:
    """transfer.csv for each variant, unless the model has no seed; datamodel.csv for the first."""
    studies, tuned, first = further_studies(steps), steps.tuned, steps.design.first_variant
    methods = [method for method in steps.design.find_methods() if method.name in tuned[first]]
    other, lists = from_another_seed(steps.model), steps.lists
    rows: dict[str, dict[str, Rows]] = {
        name: {"transfer": transfer(study, other, methods, tuned[name], lists) if other else []}
        for name, study in studies.items()
    }
    rows[first]["datamodel"] = datamodel(studies[first], methods, tuned[first], lists)
    return steps.tables(rows)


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
