"""Models by name. A family's engines are imported only when used, so SVD never needs torch."""

import functools
import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.data.ratings import Ratings
from contrashift.discovery import declared
from contrashift.errors import InputError
from contrashift.models.base import Model
from contrashift.models.family import Family
from contrashift.models.probe import Probe


@functools.cache
def families() -> dict[str, Family]:
    """By model name. Those whose settings are given come first, as SVD does in the paper."""
    found = declared("contrashift.models", "FAMILY", among_packages=True)
    found.sort(key=lambda family: family.is_selected)
    return {model: family for family in found for model in family.labels}


def family_of(model_name: str) -> Family:
    if model_name not in families():
        raise InputError(f"unknown model {model_name!r}; choose from {', '.join(families())}")
    return families()[model_name]


def module_name(model_name: str, part: str) -> str:
    return f"contrashift.models.{family_of(model_name).name}.{part}"


def train_model(name: str, ratings: Ratings, settings: Mapping[str, Any]) -> Model:
    return _model_class(name).train(name, ratings.for_training(), settings)


def probe_model(model: Model) -> Probe:
    """A probe keeps what it has worked out, so make one a model and pass it around."""
    return importlib.import_module(module_name(model.name, "probe")).PROBE(model)


def save_model(model: Model, path: Path) -> None:
    header = {"name": model.name, "settings": model.settings, "ratings": model.ratings.fingerprint}
    formats.MODEL.save(path, header, model.parameters)


def load_model(path: Path, ratings: Ratings) -> Model:
    header, parameters = formats.MODEL.load(path)
    ratings = ratings.for_training()
    if header["ratings"] != ratings.fingerprint:
        raise InputError(f"{path} was trained on other ratings than the ones given")
    return _model_class(header["name"])(header["name"], ratings, header["settings"], parameters)


def _model_class(name: str) -> type[Model]:
    return importlib.import_module(module_name(name, "model")).MODEL
