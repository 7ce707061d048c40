"""Time the SVD engine and its peers on one data set."""

from pathlib import Path
from typing import Any

import pandas as pd

from contrashift.benchmarks.svd import svd_rows
from contrashift.data.ratings import Ratings
from contrashift.tables import write_table
from scripts.step import run_step


def main(
    ratings: Path,
    dataset: str,
    models: list[dict[str, Any]],
    repeats: int,
    threads: int,
    table: Path,
) -> None:
    data = Ratings.load(ratings)
    rows = [
        row
        for each in models
        for row in svd_rows(data, dataset, each["model"], each["factors"], repeats, threads)
    ]
    write_table(pd.DataFrame(rows), table)


if __name__ == "__main__":
    run_step(main)
