"""What a user's own explainer is handed: read-only data, and no way to retrain.

The stand-ins hold functions, so none of their attributes is the model. That keeps an explainer from
using the judge, or changing its data, by mistake. It is no sandbox against one that means to.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from types import MappingProxyType
from typing import Any, get_args

import numpy as np

from contrashift.arrays import Bools, Floats, Ints, read_only
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.explain.case import Case
from contrashift.explain.masking import masked_scores
from contrashift.explain.method import ACCESS, EXACT_REPLAY, Access
from contrashift.models.base import Model
from contrashift.models.probe import Need, Probe

# The methods of a probe that go with a need, beside the one of its name.
_COMPANIONS: dict[Need, tuple[str, ...]] = {
    "item_embeddings": ("embeddings_of",),
    "user_gradients": ("user_parameters",),
    "loss": ("penalty", "user_penalties"),
    "traced_gains": ("traced_gains_of",),
}
# What is handed out of the objects that these return.
_PARTS = {
    "curvature": ("score_gradient", "product", "precondition", "loss_slopes"),
    "replay": ("scores",),
    "loss": ("negatives", "user_terms", "pairs", "curvature_root"),
}


def guarded(case: Case, access: Access) -> Case:
    """The case with stand-ins for the model and the probe, which allow no more than `access`."""
    model, probe = _stand_ins(case.model, case.probe, access)
    handed = replace(case, model=model, probe=probe, liked_by=None)
    for array in (handed.history, handed.ratings):
        array.flags.writeable = False
    return handed


@functools.lru_cache(maxsize=1)
def _stand_ins(model: Model, probe: Probe, access: Access) -> tuple[Any, Any]:
    """A restricted model and probe. All users share them, so an explainer can cache by model."""
    allowed = get_args(Access)[: get_args(Access).index(access) + 1]
    refused = {
        need: f'to call probe.{need}, an explainer must list "{need}" in its `needs`'
        for need, level in ACCESS.items()
        if level not in allowed
    }
    if probe.replays_exactly:
        refused["replay"] = f"on {model.name}, {EXACT_REPLAY}"

    def scores(user: int, p_u: Floats | None = None) -> Floats:
        if p_u is not None and "user_gradients" in refused:
            raise InputError('to replace p_u, an explainer must list "user_gradients" in `needs`')
        return read_only(model.scores(user, p_u).copy())

    def masked(user: int, kept: Bools, items: Ints) -> Floats:
        return masked_scores(Case(model, probe, user), np.asarray(kept, bool), np.asarray(items))

    calls: dict[str, Any] = {}
    for need in ACCESS:
        for name in (need, *_COMPANIONS.get(need, ())):
            function = masked if need == "masked_scores" else getattr(probe, name)
            calls[name] = (
                _refusing(refused[need])
                if need in refused
                else _handing_out(function, _PARTS.get(name, ()))
            )
    # One copy of this large table serves every user.
    calls["item_embeddings"] = functools.cache(calls["item_embeddings"])
    calls["offers"] = lambda need: need not in refused and not probe.lacks([need])
    stand_in = _Namespace(
        name=model.name,
        ratings=_read_only_copy(model.ratings),
        settings=MappingProxyType({key: model.settings[key] for key in ("factors", "seed")}),
        scores=scores,
    )
    return stand_in, _Namespace(**calls)


class _Namespace:
    """A hashable set of attributes, whose error for a missing one lists those that it has."""

    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"an explainer is not given {name!r}, only {', '.join(vars(self))}")


def _refusing(reason: str) -> Callable[..., Any]:
    def refuse(*arguments: Any, **options: Any) -> Any:
        raise InputError(reason)

    return refuse


def _handing_out(function: Callable[..., Any], parts: tuple[str, ...] = ()) -> Callable[..., Any]:
    """Wrap a function to return read-only copies of arrays, and of an object only `parts`."""

    def call(*arguments: Any, **options: Any) -> Any:
        result = function(*arguments, **options)
        if parts:
            return _Namespace(**{part: _handing_out(getattr(result, part)) for part in parts})
        # A copy, since torch writes to an array whatever its flags say.
        return read_only(result.copy()) if isinstance(result, np.ndarray) else result

    return call


@functools.lru_cache(maxsize=1)
def _read_only_copy(ratings: Ratings) -> Ratings:
    """A read-only copy of the ratings. Some libraries write to an array despite its flags."""
    copy = ratings.select(np.arange(len(ratings)))
    for array in (copy.users, copy.items, copy.values, copy.times, copy.by_user, copy.user_starts):
        if array is not None:
            array.flags.writeable = False
    return copy
