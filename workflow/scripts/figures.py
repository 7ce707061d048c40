"""Draw Contra+ figures from result tables."""

from pathlib import Path

from contrashift.report.results import Results
from contrashift.studies.contra.figures.draw import draw_figures
from scripts.step import run_step


def main(tables: list[Path], figures: list[Path]) -> None:
    draw_figures(Results.of_files(tables), figures)


if __name__ == "__main__":
    run_step(main)
