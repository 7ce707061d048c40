"""Complete a user × item × context tensor, and check the theorems on it."""

import logging

import pandas as pd

from step import Job, step

from contrashift.tables import write_table
from reproduction.completion.methods import Fitter
from reproduction.completion.theorems import check_theorems
from reproduction.completion.three_way import (
    AXES,
    planted_tensor,
    read_depaulmovie,
    three_way_errors,
)

_ABSENT = "not run: needs depaulmovie/ratings.txt in the folder that data_folder names"


@step()
def main(job: Job) -> None:
    errors, theorems = job.output("errors"), job.output("theorems")
    is_planted = job.wildcards["dataset"] != "depaulmovie"
    if not (is_planted or job.inputs["source"]):
        logging.warning("DePaulMovie is %s", _ABSENT)
        write_table(pd.DataFrame({"note": [_ABSENT]}), errors)
        write_table(pd.DataFrame(columns=["note"]), theorems)
        return
    tensor = planted_tensor() if is_planted else read_depaulmovie(job.input("source"))
    fraction, repeats = job.settings["tensor_fraction"], job.settings["repeats"]
    methods = job.settings["methods"]
    write_table(three_way_errors(tensor, fraction, repeats, methods["seed"]), errors)
    write_table(check_theorems(tensor, AXES, Fitter(**methods)), theorems)
