"""Time the completion's fit against pyfixest and SciPy, at equal accuracy."""

from pathlib import Path

import pandas as pd

from contrashift.benchmarks.completion import benchmark_fit, benchmark_synthetic
from contrashift.data.ratings import Ratings
from contrashift.tables import write_table
from scripts.step import run_step


def main(ratings: list[Path], synthetic: list[int], repeats: int, table: Path) -> None:
    rows = [
        row for path in ratings for row in benchmark_fit(path.stem, Ratings.load(path), repeats)
    ]
    rows += [row for size in synthetic for row in benchmark_synthetic(size, repeats)]
    write_table(pd.DataFrame(rows), table)


if __name__ == "__main__":
    run_step(main)
