"""Draw the completion paper's figures from its tables."""

from pathlib import Path

from contrashift.studies.completion.figures.draw import draw_completion_figures
from scripts.step import run_step


def main(tables: Path, figures: Path) -> None:
    draw_completion_figures(tables, figures)


if __name__ == "__main__":
    run_step(main)
