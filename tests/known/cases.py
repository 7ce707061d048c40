"""The small computations whose results stand for the behaviour of each branch."""

import functools
from dataclasses import replace

import numpy as np

from contrashift import benchmark
from contrashift.completion.tensor import Tensor
from contrashift.data.planted import planted_ratings
from contrashift.explain.registry import default_benchmark_methods, find_method
from contrashift.models.registry import families, probe_model, train_model
from reproduction.completion.methods import Fitter
from reproduction.completion.shift import ShiftStudy
from reproduction.completion.tables import describe_lists, split_errors
from reproduction.completion.theorems import recommenders_of
from reproduction.completion.three_way import planted_tensor, three_way_errors

STARS = planted_ratings(users=60, items=70)
CLICKS = replace(STARS, values=np.ones(len(STARS)), kind="clicks")
MATRIX = Tensor.from_ratings(STARS)
COMPLETERS = Fitter(svd_factors=4, puresvd_rank=5, seed=0)
USER = 3


@functools.cache
def trained(name):
    """For few epochs, since a long training of a network magnifies a CPU's rounding."""
    family = families()[name]
    data = STARS if "ratings" in family.kinds else CLICKS
    settings = {"svd": {"learning_rate": 0.03}, "mlp": {"epochs": 3}}.get(family.name, {})
    model = train_model(name, data, settings)
    return model, probe_model(model)


def explainer_weights(model_name, method_name):
    """With removed items barred, and then free to return. None if the method does not apply."""
    method, (model, probe) = find_method(method_name), trained(model_name)
    if method.why_not(model, probe):
        return None
    readings = (False, True) if method.has_rivals else (False,)
    rankings = [method.rank(model, probe, USER, removed_may_return=each) for each in readings]
    return np.concatenate([each.weights for each in rankings])


@functools.cache
def tiny_study(removed_may_return):
    return benchmark(
        STARS,
        "svd",
        ["contra", "contra-rating", "random", "similarity", "influence", "blind"],
        users=20,
        tuning_users=15,
        subsets=30,
        replicates=2,
        sizes=[1, 3],
        learning_rate=0.03,
        removed_may_return=removed_may_return,
        allow_noise=True,
    ).tables


def study_values(removed_may_return, table):
    return numbers(tiny_study(removed_may_return)[table], "value")


def numbers(table, *columns):
    return table[list(columns)].to_numpy(float, na_value=np.nan).ravel()


def estimates(method):
    return COMPLETERS.fit(method, MATRIX).estimate((np.arange(20), np.arange(20)[::-1]))


def shift_counts():
    study = ShiftStudy(replace(STARS, values=_lowered(STARS)), COMPLETERS, amount=1, top_n=[5])
    by_user, _ = study.run([USER])
    return numbers(by_user, "users_changed", "sets_changed")


def _lowered(ratings):
    """Only a user who gave no five stars can shift by one."""
    return np.where(ratings.users == USER, np.minimum(ratings.values, 4), ratings.values)


STUDY = {
    **{
        f"{method} on {model}": functools.partial(explainer_weights, model, method)
        for model in families()
        for method in default_benchmark_methods()
    },
    **{
        f"{table} of a study, {reading}": functools.partial(study_values, may_return, table)
        for reading, may_return in (("barred", False), ("as printed", True))
        for table in ("explanations", "controls", "masking", "tuning", "pooled")
    },
    "comebacks of a study": functools.partial(study_values, True, "comebacks"),
    "intervals of a study": lambda: numbers(tiny_study(False)["summary"], "ci_low", "ci_high"),
}
COMPLETION = {
    **{f"estimates of {m}": functools.partial(estimates, m) for m in recommenders_of(MATRIX)},
    "errors": lambda: numbers(split_errors(MATRIX, 0.8, 2, COMPLETERS), "rmse", "mae", "tested"),
    "lists": lambda: numbers(
        describe_lists(MATRIX, COMPLETERS), "distinct_lists", "distinct_items"
    ),
    "shift": shift_counts,
    "three axes": lambda: numbers(three_way_errors(planted_tensor(), 0.8, 2, 0), "value"),
}
CASES = {"study": STUDY, "completion": COMPLETION}
