"""Explainers by name."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import get_args

from contrashift.discovery import declared
from contrashift.errors import InputError
from contrashift.explain.method import Method, Origin
from contrashift.explain.own import Entry, load_own_method
from contrashift.own_code import is_reference, split_reference

CONTRA_RANKINGS = ("contra", "contra-rating")
DEFAULT_METHOD = "replay"
LIKED_SUFFIX = "-liked"


@functools.cache
def built_in_methods() -> dict[str, Method]:
    found = declared("contrashift.explain", "METHOD")
    found += [each for several in declared("contrashift.explain", "METHODS") for each in several]
    found.sort(key=lambda method: get_args(Origin).index(method.origin))
    return {method.name: method for method in found}


def find_method(name: str, own: Mapping[str, Entry] | None = None) -> Method:
    """A built-in name, one of `own`, or `file.py:function`. `NAME-liked` puts liked items first."""
    built_in, own = built_in_methods(), own or {}
    if name in built_in:
        return built_in[name]
    if name in own:
        return load_own_method(name, own[name])
    plain = name.removesuffix(LIKED_SUFFIX)
    if plain != name and (plain in built_in or plain in own or is_reference(plain)):
        method = find_method(plain, own)
        name, label = method.name + LIKED_SUFFIX, f"{method.label}, liked first"
        return replace(method, name=name, label=label, liked_first=True)
    if is_reference(name):
        return load_own_method(split_reference(name)[1], name)
    raise InputError(f"unknown method {name!r}; choose from {', '.join([*built_in, *own])}")
