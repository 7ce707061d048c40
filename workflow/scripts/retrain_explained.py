"""Retrain without each explanation, for every `parts`th scored user."""

from pathlib import Path

from contrashift.data.ratings import Ratings
from contrashift.models.registry import load_model
from contrashift.studies.contra.explanations import explanation_removals, load_explanations
from contrashift.studies.contra.outcomes import retrain, save_outcomes
from contrashift.studies.contra.users import StudyUsers
from scripts.step import run_step


def main(
    ratings: Path,
    model: Path,
    users: Path,
    explanations: Path,
    sizes: list[int],
    fresh_seeds: bool,
    part: int,
    parts: int,
    outcomes: Path,
    threads: int,
) -> None:
    base, by_method = load_model(model, Ratings.load(ratings)), load_explanations(explanations)
    removals = []
    for index, user in list(enumerate(StudyUsers.load(users).scored))[part - 1 :: parts]:
        picks = [each.picks[index, 0] for each in by_method.values()]
        removals += explanation_removals(base, user, picks, sizes, fresh_seeds)
    save_outcomes(outcomes, retrain(base, removals, threads), base, "explanations")


if __name__ == "__main__":
    run_step(main)
