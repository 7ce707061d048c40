"""Write the settings of the MLP's cell with the lowest validation RMSE."""

from dataclasses import asdict, replace
from pathlib import Path

from contrashift import formats
from contrashift.models.mlp.selection import Curve, best_curve
from scripts.step import run_step


def main(curves: list[Path], device: str, choice: Path) -> None:
    best = best_curve([Curve.load(path) for path in curves])
    settings = asdict(replace(best.settings, epochs=best.best_epochs, device=device))
    del settings["seed"]
    formats.CHOICE.save_json(choice, {"settings": settings})


if __name__ == "__main__":
    run_step(main)
