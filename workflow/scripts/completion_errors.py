"""Measure each method's error on random splits with one training fraction."""

from step import Job, run_step

from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings
from contrashift.evaluation.completion.errors import split_errors
from contrashift.evaluation.completion.methods import Methods
from contrashift.tables import write_table


def main(job: Job) -> None:
    matrix = Tensor.from_ratings(Ratings.load(job.input("ratings")))
    fraction, methods = float(job.wildcards["fraction"]), Methods(**job.settings["methods"])
    errors = split_errors(matrix, fraction, job.settings["repeats"], methods)
    write_table(errors, job.output("splits"))


if __name__ == "__main__":
    run_step(main)
