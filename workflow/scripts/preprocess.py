"""Write the planted data set as prepared ratings."""

from pathlib import Path

from contrashift.data.planted import planted_ratings
from scripts.step import run_step


def main(ratings: Path) -> None:
    planted_ratings().save(ratings)


if __name__ == "__main__":
    run_step(main)
