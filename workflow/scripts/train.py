"""Train a base model, with the settings chosen on a validation split if its family has such."""

from pathlib import Path
from typing import Any

from step import run_step

from contrashift import formats
from contrashift.data.ratings import Ratings
from contrashift.models.fit_check import warn_of_poor_fit
from contrashift.models.registry import save_model, train_model


def main(
    ratings: Path, name: str, settings: dict[str, Any], choice: list[Path], saved: Path
) -> None:
    for path in choice:
        settings |= formats.CHOICE.load_json(path)["settings"]
    model = train_model(name, Ratings.load(ratings), settings)
    warn_of_poor_fit(model)
    save_model(model, saved)


if __name__ == "__main__":
    run_step(main)
