"""A study's trained models on disk: the explained one, and those of its judge.

A model is kept if its data, its settings and its family's version are those asked for.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.evaluation.design import judge_seeds_of
from contrashift.evaluation.judges import Judge, MeanOfSeeds, ignores_seed, judge_seed
from contrashift.models.base import Model
from contrashift.models.own import Fit, OwnSettings
from contrashift.models.registry import family_of, load_model, save_model, train_model
from contrashift.storage import skipped_if_unreadable

MODEL_FILE = "model.npz"


def stored_model(
    folder: Path, model: str | Fit, ratings: Ratings, settings: Mapping[str, Any]
) -> Model:
    """The folder's model if it matches, and otherwise a new one, which replaces it.

    It always trains, since only that gives the complete settings and data to compare. A stored
    model that matches is still preferred, since another CPU may round differently.
    """
    trained, path = train_model(model, ratings, settings), folder / MODEL_FILE
    if path.exists():
        with skipped_if_unreadable():
            header = formats.MODEL.load(path)[0]
            found = [header[key] for key in ("name", "settings", "ratings")]
            asked = [trained.name, dict(trained.settings), trained.ratings.fingerprint]
            version = family_of(trained.name, trained.settings).version
            if found == asked and header.get("version", 1) == version:
                stored = load_model(path, ratings)
                # An own model is fitted again wherever it is used, so it must give today's scores.
                is_own = isinstance(trained.settings, OwnSettings)
                if not is_own or stored.fingerprint == trained.fingerprint:
                    return stored
    save_model(trained, path)
    return trained


def stored_with_judge(
    folder: Path, model: str | Fit, ratings: Ratings, settings: Mapping[str, Any]
) -> tuple[Model, Judge]:
    """`stored_model`, and the judge that the folder is named for, whose models are kept alike."""
    trained, members = stored_model(folder, model, ratings, settings), []
    for number, own in enumerate(model_folders(folder)[1:]):
        seed = judge_seed(trained.settings["seed"], number)
        members.append(stored_model(own, model, ratings, {**settings, "seed": seed}))
        if ignores_seed(trained, members[-1]):
            raise InputError(
                f"{trained.name} gives the same scores from another seed, so it is its own fair "
                "judge: leave `judge_seeds` at 0 for it"
            )
    return trained, MeanOfSeeds(members) if members else trained


def load_with_judge(folder: Path, ratings: Ratings) -> tuple[Model, Judge]:
    model, *members = (load_model(own / MODEL_FILE, ratings) for own in model_folders(folder))
    return model, MeanOfSeeds(members) if members else model


def model_folders(folder: Path) -> list[Path]:
    """The folder of an explained model, and those of its judge's models."""
    return [folder, *(folder / "judge" / str(number) for number in range(judge_seeds_of(folder)))]
