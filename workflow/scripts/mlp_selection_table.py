"""Tabulate the MLP's grid for each data set, with the cell that was chosen."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from contrashift.models.mlp.selection import Curve, best_curve
from contrashift.tables import write_table
from scripts.step import run_step


def main(curves: list[Path], datasets: list[str], eligible: list[str], table: Path) -> None:
    """`curves` come data set after data set, each named after its cell."""
    count = len(curves) // len(datasets)
    rows = [
        {"dataset": dataset, **row}
        for number, dataset in enumerate(datasets)
        for row in _rows(curves[number * count : (number + 1) * count], eligible)
    ]
    write_table(pd.DataFrame(rows), table)


def _rows(paths: list[Path], eligible: list[str]) -> Iterator[dict[str, Any]]:
    curves = {path.stem: Curve.load(path) for path in paths}
    chosen = best_curve([curves[cell] for cell in eligible])
    for cell, curve in curves.items():
        yield {
            "factors": curve.settings.factors,
            "learning_rate": curve.settings.learning_rate,
            "epochs": curve.best_epochs,
            "epochs_tried": len(curve.rmse),
            "validation_rmse": curve.best_rmse if curve.rmse else None,
            "eligible": cell in eligible,
            "chosen": curve is chosen,
        }


if __name__ == "__main__":
    run_step(main)
