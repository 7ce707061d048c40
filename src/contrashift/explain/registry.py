"""Explainers by name."""

from collections.abc import Mapping
from dataclasses import replace

from contrashift.errors import InputError
from contrashift.explain.contra import contra, contra_rating
from contrashift.explain.influence import influence
from contrashift.explain.margin import margin
from contrashift.explain.method import Method, one_by_one
from contrashift.explain.own import load_function, own_method
from contrashift.explain.random import random_order
from contrashift.explain.replay import replay
from contrashift.explain.similarity import similarity

METHODS = {
    method.name: method
    for method in (
        Method("contra", contra, grid="model", liked_first=True),
        Method("contra-rating", contra_rating, grid="model", liked_first=True),
        Method("random", one_by_one(random_order), is_random=True),
        Method("similarity", one_by_one(similarity), grid="similarity", liked_first=True),
        Method("influence", one_by_one(influence), grid="influence"),
        Method("margin", one_by_one(margin)),
        Method("replay", one_by_one(replay), needs_training_record=True),
    )
}
CONTRA_RANKINGS = ("contra", "contra-rating")
DEFAULT_METHOD = "replay"
LIKED_SUFFIX = "-liked"


def find_method(name: str, own: Mapping[str, str] | None = None) -> Method:
    """`NAME-liked` is NAME with liked items first. `own` maps names to `file.py:function`."""
    own = own or {}
    if name in METHODS:
        return METHODS[name]
    if name in own:
        return own_method(name, load_function(own[name]))
    plain = name.removesuffix(LIKED_SUFFIX)
    if plain in METHODS or plain in own:
        return replace(find_method(plain, own), name=name, liked_first=True)
    raise InputError(f"unknown method {name!r}; choose from {', '.join([*METHODS, *own])}")
