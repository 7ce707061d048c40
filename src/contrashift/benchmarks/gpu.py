"""Check the GPU engines against the CPU's, time them, and add their rows to benchmarks.csv."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from contrashift.data.datasets import DATASETS
from contrashift.data.prepare import count
from contrashift.data.ratings import Ratings
from contrashift.data.reading.reader import read_ratings
from contrashift.errors import ContrashiftError, InputError
from contrashift.models.devices import require_cuda
from contrashift.tables import read_table, write_table

_ROW_KEY = ["task", "dataset", "setting", "peer"]
_MODELS = ("svd", "svd-biased", "mlp", "mlp-smooth")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        require_cuda()
        from contrashift.kernels.cuda import card

        print(f"Checking on {card().name}", flush=True)
        _earlier_rows(arguments.output)
        data = [_named_ratings(path) for path in arguments.ratings]
        failures = sum(_check_models(dataset, ratings, arguments) for dataset, ratings in data)
    except (ContrashiftError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(f"Failed checks: {failures}" if failures else f"All passed: see {arguments.output}")
    return int(failures > 0)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m contrashift.benchmarks.gpu", description=__doc__)
    add = parser.add_argument
    add("ratings", nargs="+", type=Path, help="files of ratings, or the workflow's .npz files")
    add("--output", type=Path, default=Path("benchmarks.csv"), help="its other rows are kept")
    add("--retrainings", type=int, default=10_000, help="how many to time (default: %(default)s)")
    add("--factors", type=int, default=32, help="(default: %(default)s)")
    add("--epochs", type=int, help="(default: each model's own)")
    return parser


def _named_ratings(path: Path) -> tuple[str, Ratings]:
    """A file's ratings and their name, which for a known data set is that of its other rows."""
    ratings = Ratings.load(path) if path.suffix == ".npz" else read_ratings(path)
    known = (name for name, dataset in DATASETS.items() if dataset.counts == count(ratings))
    return next(known, path.stem), ratings


def _check_models(dataset: str, ratings: Ratings, arguments: argparse.Namespace) -> int:
    """Count the models that fail a check. Each that passes gets a row, which is written at once."""
    from contrashift.benchmarks.gpu_checks import checked_row

    given = {key: getattr(arguments, key) for key in ("factors", "epochs")}
    settings = {key: value for key, value in given.items() if value is not None}
    failures = 0
    for name in _MODELS:
        try:
            row = checked_row(ratings, dataset, name, settings, arguments.retrainings)
        except ContrashiftError as error:
            print(f"{name} on {dataset}: FAILED: {error}", flush=True)
            failures += 1
            continue
        _add_row(row, arguments.output)
        speed = f"{10_000 * row['seconds']:.0f} s for 10,000, {row['ratio']:.3g} times one core"
        print(f"{name} on {dataset}: passed; {speed} ({row['setting']})", flush=True)
    return failures


def _earlier_rows(path: Path) -> list[pd.DataFrame]:
    if not path.exists():
        return []
    try:
        table = read_table(path)
    except ValueError:
        table = pd.DataFrame()
    if not set(_ROW_KEY) <= set(table.columns):
        raise InputError(f"{path} exists and is no table of benchmarks: choose another --output")
    return [table]


def _add_row(row: dict[str, Any], path: Path) -> None:
    table = pd.concat([*_earlier_rows(path), pd.DataFrame([row])], ignore_index=True)
    write_table(table.drop_duplicates(_ROW_KEY, keep="last"), path)


if __name__ == "__main__":
    sys.exit(main())
