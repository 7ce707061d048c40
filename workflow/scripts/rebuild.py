"""Rebuild every figure, claims.csv and the report of results/published from its tables."""

from pathlib import Path

from contrashift.report.publishing.rebuild import rebuild
from scripts.step import run_step


def main(published: Path = Path("results/published")) -> None:
    rebuild(published)


if __name__ == "__main__":
    run_step(main)
