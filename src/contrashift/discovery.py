"""Finds the methods and families that modules declare, so that no list of them is kept."""

import importlib
import pkgutil
from typing import Any


def declared(package: str, name: str, among_packages: bool = False) -> list[Any]:
    """The value of `name` in each module of `package` that has one, or else in each subpackage."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}.")
    modules = [importlib.import_module(m.name) for m in found if m.ispkg == among_packages]
    return [getattr(module, name) for module in modules if hasattr(module, name)]
