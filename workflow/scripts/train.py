"""Train a base model, with the settings chosen on a validation split if its family has such."""

from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.data.ratings import Ratings
from contrashift.models.registry import save_model, train_model
from scripts.step import run_step


def main(
    ratings: Path, name: str, settings: dict[str, Any], choice: list[Path], model: Path
) -> None:
    for path in choice:
        settings |= formats.CHOICE.load_json(path)["settings"]
    save_model(train_model(name, Ratings.load(ratings), settings), model)


if __name__ == "__main__":
    run_step(main)
