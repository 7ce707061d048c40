"""Measure each method's error on random splits with one training fraction."""

from step import Job, step

from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings
from contrashift.tables import write_table
from reproduction.completion.methods import Fitter
from reproduction.completion.tables import split_errors


@step()
def main(job: Job) -> None:
    matrix = Tensor.from_ratings(Ratings.load(job.input("ratings")))
    fraction, fitter = float(job.wildcards["fraction"]), Fitter(**job.settings["methods"])
    errors = split_errors(matrix, fraction, job.settings["repeats"], fitter)
    write_table(errors, job.output("splits"))
