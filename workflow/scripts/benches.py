"""Loads the users on which options are tried, for the steps that tune and that map the grid."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from contrashift.models.base import Model
from contrashift.models.registry import probe_model
from contrashift.studies.contra.gather import gather_outcomes
from contrashift.studies.contra.metrics import Trials
from contrashift.studies.contra.tuning import Bench


def load_bench(
    model: Model, subsets: Path, users: Sequence[int], first_place: int, metric: dict[str, Any]
) -> Bench:
    outcomes = gather_outcomes(subsets, model, users, first_place, metric["subsets"])
    trials = [Trials.of(model.ratings, each, metric["removed_may_return"]) for each in outcomes]
    return Bench(model, probe_model(model), users, trials, metric["sizes"], metric["indicator"])
