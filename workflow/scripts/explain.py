"""Explain each scored user's recommendation with every method. No retraining is read."""

from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.data.ratings import Ratings
from contrashift.explain.registry import find_method
from contrashift.models.registry import load_model
from contrashift.studies.contra.explanations import explain_users, save_explanations
from contrashift.studies.contra.users import StudyUsers
from scripts.step import run_step


def main(
    ratings: Path,
    model: Path,
    users: Path,
    tuned: Path,
    methods: dict[str, Any],
    size: int,
    explanations: Path,
) -> None:
    base, scored = load_model(model, Ratings.load(ratings)), StudyUsers.load(users).scored
    options = formats.TUNED.load_json(tuned)["options"]
    by_method = {
        name: explain_users(base, find_method(name, methods["own"]), scored, size, options[name])
        for name in methods["names"]
    }
    save_explanations(explanations, by_method)


if __name__ == "__main__":
    run_step(main)
