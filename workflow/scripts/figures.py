"""Draw figures from result tables. Each PNG is named for its figure."""

from pathlib import Path

from step import run_step

from reproduction.report.drawing import draw_figures
from reproduction.tables import Tables


def main(tables: list[Path], pngs: list[Path]) -> None:
    draw_figures(Tables.of_files(tables), pngs)


if __name__ == "__main__":
    run_step(main)
