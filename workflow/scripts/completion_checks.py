"""Describe a data set, check the theorems on it, and describe each method's top-N lists."""

from step import Job, run_step

from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings
from contrashift.evaluation.completion.lists import describe_lists
from contrashift.evaluation.completion.methods import Methods
from contrashift.tables import write_table
from reproduction.completion.description import describe_matrix
from reproduction.completion.theorems import check_theorems


def main(job: Job) -> None:
    matrix = Tensor.from_ratings(Ratings.load(job.input("ratings")))
    methods = Methods(**job.settings["methods"])
    write_table(describe_matrix(matrix), job.output("description"))
    write_table(check_theorems(matrix, ("user", "item"), methods), job.output("theorems"))
    write_table(describe_lists(matrix, methods), job.output("lists"))


if __name__ == "__main__":
    run_step(main)
