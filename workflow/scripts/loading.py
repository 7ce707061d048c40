"""Loads a finished study, for the steps that score and analyse it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from contrashift.models.base import Model
from contrashift.studies.contra.explanations import load_explanations
from contrashift.studies.contra.gather import gather_outcomes
from contrashift.studies.contra.outcomes import load_outcomes
from contrashift.studies.contra.study import Study
from contrashift.studies.contra.users import StudyUsers


def load_study(
    model: Model,
    users: StudyUsers,
    explanations: Path,
    subsets: Path,
    counterfactuals: Sequence[Path],
    metric: Mapping[str, Any],
) -> Study:
    """Without its controls, which only scoring waits for."""
    return Study(
        model=model,
        users=users.scored,
        sizes=metric["sizes"],
        indicator=metric["indicator"],
        removed_may_return=metric["removed_may_return"],
        explanations=load_explanations(explanations),
        subsets=gather_outcomes(subsets, model, users.scored, len(users.tuning), metric["subsets"]),
        controls=[],
        counterfactuals=[
            each for path in counterfactuals for each in load_outcomes(path, model, "explanations")
        ],
    )
