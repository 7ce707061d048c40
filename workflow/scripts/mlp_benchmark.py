"""Time the MLP's retraining against the plain torch loop."""

from pathlib import Path

import pandas as pd

from contrashift.benchmarks.mlp import benchmark_retraining
from contrashift.data.ratings import Ratings
from contrashift.models.mlp.settings import Settings
from contrashift.tables import write_table
from scripts.step import run_step


def main(
    ratings: list[Path], factors: list[int], epochs: int, batch_size: int, table: Path
) -> None:
    """`ratings` and `factors` have one entry for each case."""
    rows = [
        benchmark_retraining(
            path.stem, Ratings.load(path), Settings(size, epochs=epochs, batch_size=batch_size)
        )
        for path, size in zip(ratings, factors, strict=True)
    ]
    write_table(pd.DataFrame(rows), table)


if __name__ == "__main__":
    run_step(main)
