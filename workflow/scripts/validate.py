"""Train one cell of a family's grid, and keep its validation RMSE."""

from importlib import import_module
from pathlib import Path
from typing import Any

from step import run_step

from contrashift.data.ratings import Ratings
from contrashift.models.registry import module_name


def main(
    ratings: Path,
    model: str,
    options: dict[str, Any],
    factors: int,
    learning_rate: float,
    curve: Path,
) -> None:
    selection = import_module(module_name(model, "selection"))
    selection.validate(model, Ratings.load(ratings), options, factors, learning_rate).save(curve)


if __name__ == "__main__":
    run_step(main)
