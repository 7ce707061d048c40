"""Train one cell of the MLP's grid, and keep its validation RMSE after each epoch."""

from pathlib import Path

from contrashift.data.ratings import Ratings
from contrashift.models.mlp.selection import validation_curve
from contrashift.models.mlp.settings import Settings
from scripts.step import run_step


def main(
    ratings: Path,
    factors: int,
    learning_rate: float,
    batch_size: int,
    max_epochs: int,
    seed: int,
    share: float,
    patience: int,
    curve: Path,
) -> None:
    settings = Settings(factors, seed, learning_rate, max_epochs, batch_size)
    validation_curve(Ratings.load(ratings), settings, share, patience).save(curve)


if __name__ == "__main__":
    run_step(main)
