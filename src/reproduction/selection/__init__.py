"""Choosing a model's settings on a validation split: a module for each family that does so."""

import importlib
from types import ModuleType

from contrashift.models.registry import family_of


def selection_of(model: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{family_of(model).name}")
