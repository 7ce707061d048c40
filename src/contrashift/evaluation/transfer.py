"""How much of an explanation is named again for a model that is trained from another seed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from contrashift.arrays import Floats
from contrashift.evaluation.judges import Lists, ignores_seed
from contrashift.evaluation.statistics import bootstrap_mean
from contrashift.evaluation.study import Study
from contrashift.explain.case import Case
from contrashift.explain.method import Method
from contrashift.models.base import Model
from contrashift.models.registry import probe_model
from contrashift.progress import progress
from contrashift.seeds import derive_seed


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
        own = dict(options[method.name])
        liked_by, stars = own.pop("liked_by", "rating"), own.pop("liked_stars", 4.0)
        keywords = {"liked_by": liked_by if method.liked_first else None, "liked_stars": stars}
        keywords |= study.variant.rank_keywords(method)
        cases = [replace(case, **keywords) for case in questions]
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
