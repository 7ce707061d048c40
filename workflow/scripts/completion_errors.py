"""Measure each method's error on random splits with one training fraction."""

from pathlib import Path

from step import run_step

from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings
from contrashift.evaluation.completion.errors import split_errors
from contrashift.evaluation.completion.methods import Methods
from contrashift.tables import write_table


def main(ratings: Path, fraction: float, repeats: int, methods: dict, splits: Path) -> None:
    matrix = Tensor.from_ratings(Ratings.load(ratings))
    write_table(split_errors(matrix, fraction, repeats, Methods(**methods)), splits)


if __name__ == "__main__":
    run_step(main)
