"""Explainers by name, with their variants NAME-lead and NAME-liked."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, get_args

from contrashift.discovery import declared
from contrashift.errors import InputError
from contrashift.explain.case import Case, Ranking
from contrashift.explain.method import Method, Origin, summed_weights
from contrashift.explain.own import Entry, load_own_method
from contrashift.models.family import values_to_try
from contrashift.own_code import is_reference, split_reference

CONTRA_RANKINGS = ("contra", "contra-rating")
DEFAULT_METHOD = "replay"
# Where retraining is exact most leads are narrow, so the score makes the better explanation.
DEFAULT_EXACT_METHOD = "leave-one-out"
LIKED_SUFFIX = "-liked"
LEAD_SUFFIX = "-lead"


class MethodName(NamedTuple):
    """The parts of NAME, NAME-lead, NAME-liked or NAME-lead-liked."""

    plain: str
    lead: bool
    liked: bool

    @property
    def suffixes(self) -> str:
        return (LEAD_SUFFIX if self.lead else "") + (LIKED_SUFFIX if self.liked else "")

    @property
    def without_liking(self) -> str:
        return self.plain + self._replace(liked=False).suffixes

    def label(self, plain_label: str) -> str:
        label = f"{plain_label}, on the lead" if self.lead else plain_label
        return f"{label}, liked first" if self.liked else label


def split_name(name: str) -> MethodName:
    without_liked = name.removesuffix(LIKED_SUFFIX)
    plain = without_liked.removesuffix(LEAD_SUFFIX)
    return MethodName(plain, plain != without_liked, without_liked != name)


@functools.cache
def built_in_methods() -> dict[str, Method]:
    found = declared("contrashift.explain", "METHOD")
    found += [each for several in declared("contrashift.explain", "METHODS") for each in several]
    found.sort(key=lambda method: (get_args(Origin).index(method.origin), method.name))
    return {method.name: method for method in found}


def built_in_method(name: str) -> Method | None:
    """The built-in method that a name stands for, without its suffixes; None for a user's own."""
    return built_in_methods().get(split_name(name).plain)


def default_benchmark_methods() -> list[str]:
    """The names of all built-in methods, with NAME-lead for each that explains a score."""
    names = []
    for name, method in built_in_methods().items():
        names += [name, name + LEAD_SUFFIX] if method.explains_score else [name]
    return names


def find_method(name: str, own: Mapping[str, Entry] | None = None) -> Method:
    """The method of a built-in name, a name in `own` or `file.py:function`, with any suffixes.

    `NAME-lead` explains the lead over the rivals, and `NAME-liked` puts liked items first.
    """
    built_in, own = built_in_methods(), own or {}
    if name in built_in:
        return built_in[name]
    if name in own:
        return load_own_method(name, own[name])
    parts = split_name(name)
    if parts.without_liking in own:
        parts = MethodName(parts.without_liking, lead=False, liked=parts.liked)
    plain = parts.plain
    if plain != name and (plain in built_in or plain in own or is_reference(plain)):
        method = find_method(plain, own)
        if parts.lead and not method.explains_score:
            able = ", ".join(each.name for each in built_in.values() if each.explains_score)
            reason = (
                "takes account of the rivals already" if method.has_rivals else "explains no score"
            )
            raise InputError(
                f"there is no {name}: {plain} {reason}; {LEAD_SUFFIX} goes with {able}"
            )
        return replace(
            _on_the_lead(method) if parts.lead else method,
            name=method.name + parts.suffixes,
            label=parts.label(method.label),
            liked_first=method.liked_first or parts.liked,
        )
    if is_reference(name):
        return load_own_method(split_reference(name)[1], name)
    raise InputError(f"unknown method {name!r}; choose from {', '.join([*built_in, *own])}")


def _on_the_lead(method: Method) -> Method:
    """NAME-lead: a method that explains a score, asked about the lead over the rivals instead."""

    def explain(
        cases: Sequence[Case], comebacks_first: bool = True, **options: Any
    ) -> list[Ranking]:
        rankings = method.explain([replace(case, about_lead=True) for case in cases], **options)
        return [*map(_comebacks_first, cases, rankings)] if comebacks_first else rankings

    return replace(
        method,
        explain=explain,
        predict=summed_weights(explain, "lead") if method.predict else None,
        # Naming them first helps at the top of a list, and can hurt where many rivals must pass.
        returning_grid={"comebacks_first": values_to_try([True, False], {"type": "boolean"})},
        has_rivals=True,
        explains_score=False,
        least_access="scores",
    )


def _comebacks_first(case: Case, ranking: Ranking) -> Ranking:
    """Where removed items may return, name first those that are ahead of the item, best first.

    That takes scores alone, so it serves methods whose weights are on no scale of scores too.
    """
    ahead = case.scores[case.history[case.returning]] > case.standings[case.item]
    first = case.returning[ahead & case.preferred[case.returning]]
    return ranking.starting_with(first)
