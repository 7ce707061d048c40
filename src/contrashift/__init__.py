"""Explanations of recommendations that survive retraining, and shift-consistent completion.

The names in `__all__` are the public interface. Each is imported when first used, so that the
command and the workflow's steps start quickly.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from contrashift.api.audit import audit
    from contrashift.api.benchmark import benchmark
    from contrashift.api.benchmark_result import Benchmark
    from contrashift.api.evaluation import evaluate
    from contrashift.api.explanation import Explanation
    from contrashift.api.recommender import Recommender
    from contrashift.api.training import from_surprise, train
    from contrashift.completion.api import Completion, complete
    from contrashift.data.ratings import Ratings
    from contrashift.data.reading.reader import read_entries, read_ratings
    from contrashift.errors import ContrashiftError, ConvergenceError, InputError
    from contrashift.explain.case import Case

__all__ = [
    "Benchmark",
    "Case",
    "Completion",
    "ContrashiftError",
    "ConvergenceError",
    "Explanation",
    "InputError",
    "Ratings",
    "Recommender",
    "audit",
    "benchmark",
    "complete",
    "evaluate",
    "from_surprise",
    "read_entries",
    "read_ratings",
    "train",
]

_HOMES = {
    "api.audit": ("audit",),
    "api.benchmark": ("benchmark",),
    "api.benchmark_result": ("Benchmark",),
    "api.evaluation": ("evaluate",),
    "api.explanation": ("Explanation",),
    "api.recommender": ("Recommender",),
    "api.training": ("from_surprise", "train"),
    "completion.api": ("Completion", "complete"),
    "data.ratings": ("Ratings",),
    "data.reading.reader": ("read_entries", "read_ratings"),
    "errors": ("ContrashiftError", "ConvergenceError", "InputError"),
    "explain.case": ("Case",),
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"contrashift.{home}"), name)
        raise AttributeError(f"module 'contrashift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
