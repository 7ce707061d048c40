"""Draw a study's tuning users and scored users."""

from pathlib import Path

from contrashift.data.ratings import Ratings
from contrashift.studies.contra.users import StudyUsers, draw_users
from scripts.step import run_step


def main(
    ratings: Path, dataset: str, min_ratings: int, tuning: int, scored: int, users: Path
) -> None:
    drawn = draw_users(Ratings.load(ratings), dataset, min_ratings, tuning + scored).tolist()
    StudyUsers(drawn[:tuning], drawn[tuning:]).save(users)


if __name__ == "__main__":
    run_step(main)
