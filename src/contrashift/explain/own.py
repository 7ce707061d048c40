"""A user's own explainer: a function from a `Case` to one weight for each rating of the history."""

import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from contrashift.errors import InputError
from contrashift.explain.case import Case, Ranking
from contrashift.explain.method import Method, one_by_one


def own_method(name: str, function: Callable[[Case], Any]) -> Method:
    def explain(case: Case) -> Ranking:
        returned = function(case)
        try:
            weights = np.asarray(returned, dtype=float)
        except (TypeError, ValueError):
            weights = np.empty(0)
        if weights.shape != case.history.shape or not np.isfinite(weights).all():
            raise InputError(
                f"the explainer {name!r} must return one finite number for each of the user's "
                f"{len(case.history)} ratings, and returned {returned!r:.80}"
            )
        return Ranking.by_weight(case, weights)

    return Method(name, one_by_one(explain), label=name)


def load_own_method(name: str, reference: str) -> Method:
    return own_method(name, load_function(reference))


def split_reference(reference: str) -> tuple[Path, str]:
    """The file and the function's name in `path/to/file.py:function`."""
    file, _, function = reference.rpartition(":")
    path = Path(file).expanduser()
    if not path.is_file():
        raise InputError(f"the explainer {reference!r} names a file that does not exist: {file}")
    return path, function


def load_function(reference: str) -> Callable[[Case], Any]:
    path, name = split_reference(reference)
    spec = importlib.util.spec_from_file_location(f"own_explainer_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise InputError(f"{path} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not callable(getattr(module, name, None)):
        raise InputError(f"{path} has no function {name!r}")
    return getattr(module, name)
