"""Time one of our engines beside its peers."""

import os
import sys
from collections.abc import Iterator
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from step import Job, step

from contrashift.data.ratings import Ratings
from contrashift.models.mlp import MlpSettings
from contrashift.tables import write_table
from reproduction.benchmarks.bpr import bpr_rows
from reproduction.benchmarks.completion import benchmark_fit, benchmark_synthetic
from reproduction.benchmarks.ease import ease_rows, large_data_rows
from reproduction.benchmarks.explainers import influence_rows, long_history_rows
from reproduction.benchmarks.mlp import benchmark_retraining, benchmark_smooth
from reproduction.benchmarks.svd import svd_rows


def _rows(
    task: str, data: dict[str, Ratings], settings: dict[str, Any], threads: int
) -> Iterator[Any]:
    if task == "mlp":
        for case in settings["cases"]:
            sizes = {key: settings[key] for key in ("epochs", "batch_size")}
            given = (case["dataset"], data[case["dataset"]], MlpSettings(case["factors"], **sizes))
            yield from (benchmark_retraining(*given), benchmark_smooth(*given))
    elif task == "svd":
        for name, ratings in data.items():
            for each in settings["models"]:
                yield from svd_rows(
                    ratings, name, each["model"], each["factors"], settings["repeats"], threads
                )
    elif task == "ease":
        for name, ratings in data.items():
            yield from ease_rows(ratings, name, settings["repeats"])
        for size in settings["synthetic_ratings"]:
            yield from large_data_rows(size, settings["repeats"])
    elif task == "bpr":
        for name, ratings in data.items():
            yield from bpr_rows(ratings, name, settings["repeats"])
    elif task == "explainers":
        for name, ratings in data.items():
            yield from influence_rows(ratings, name, "svd", 32, settings["repeats"])
        yield from long_history_rows(settings["repeats"])
    elif task == "completion":
        for name, ratings in data.items():
            yield from benchmark_fit(name, ratings, settings["repeats"])
        for size in settings["synthetic_ratings"]:
            yield from benchmark_synthetic(size, settings["repeats"])


@step()
def main(job: Job) -> None:
    # For the libraries that are yet to be loaded, and then for those that are.
    os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "RAYON")})
    # Some benchmarks start a new Python, and the library need not be installed.
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    data = {path.stem: Ratings.load(path) for path in job.inputs["prepared"]}
    task = job.wildcards["task"]
    with threadpool_limits(1):
        rows = _rows(task, data, job.settings["tasks"][task], job.threads)
        write_table(pd.DataFrame(rows), job.output("table"))
