"""Draw figures from result tables. Each PNG is named for its figure."""

from pathlib import Path

from step import run_step

from contrashift.report.results import Results
from reproduction.report.drawing import draw_figures


def main(tables: list[Path], pngs: list[Path]) -> None:
    draw_figures(Results.of_files(tables), pngs)


if __name__ == "__main__":
    run_step(main)
