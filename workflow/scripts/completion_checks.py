"""Describe a data set, check the theorems on it, and describe each method's top-N lists."""

from pathlib import Path

from step import run_step

from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings
from contrashift.evaluation.completion.lists import describe_lists
from contrashift.evaluation.completion.methods import Methods
from contrashift.tables import write_table
from reproduction.completion.description import describe_matrix
from reproduction.completion.theorems import check_theorems


def main(ratings: Path, methods: dict, description: Path, theorems: Path, lists: Path) -> None:
    matrix = Tensor.from_ratings(Ratings.load(ratings))
    write_table(describe_matrix(matrix), description)
    write_table(check_theorems(matrix, ("user", "item"), Methods(**methods)), theorems)
    write_table(describe_lists(matrix, Methods(**methods)), lists)


if __name__ == "__main__":
    run_step(main)
