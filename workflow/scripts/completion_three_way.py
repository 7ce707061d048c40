"""Complete a user × item × context tensor, and check the theorems on it."""

import logging
from pathlib import Path

import pandas as pd

from step import run_step

from contrashift.evaluation.completion.methods import Methods
from contrashift.tables import write_table
from reproduction.completion.theorems import check_theorems
from reproduction.completion.three_way import (
    AXES,
    planted_tensor,
    read_depaulmovie,
    three_way_errors,
)

_ABSENT = "not run: needs depaulmovie/ratings.txt in the folder that data_folder names"


def main(
    dataset: str,
    source: list[Path],
    tensor_fraction: float,
    repeats: int,
    methods: dict,
    errors: Path,
    theorems: Path,
) -> None:
    if dataset == "depaulmovie" and not source:
        logging.warning(_ABSENT)
        write_table(pd.DataFrame({"note": [_ABSENT]}), errors)
        write_table(pd.DataFrame(columns=["note"]), theorems)
        return
    tensor = read_depaulmovie(source[0]) if dataset == "depaulmovie" else planted_tensor()
    write_table(three_way_errors(tensor, tensor_fraction, repeats, methods["seed"]), errors)
    write_table(check_theorems(tensor, AXES, Methods(**methods)), theorems)


if __name__ == "__main__":
    run_step(main)
