"""Describe a data set, check the theorems on it, and describe each method's top-N lists."""

from step import Job, step

from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings
from contrashift.tables import write_table
from reproduction.completion.methods import Fitter
from reproduction.completion.tables import describe_lists, describe_matrix
from reproduction.completion.theorems import check_theorems


@step()
def main(job: Job) -> None:
    matrix = Tensor.from_ratings(Ratings.load(job.input("ratings")))
    fitter = Fitter(**job.settings["methods"])
    write_table(describe_matrix(matrix), job.output("description"))
    write_table(check_theorems(matrix, ("user", "item"), fitter), job.output("theorems"))
    write_table(describe_lists(matrix, fitter), job.output("lists"))
