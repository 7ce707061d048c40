"""Models by name. A family's engines are imported only when used, so SVD never needs torch."""

import functools
import importlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.data.ratings import Kind, Ratings
from contrashift.discovery import declared
from contrashift.errors import InputError
from contrashift.models import own
from contrashift.models.base import Model
from contrashift.models.family import Family, Option
from contrashift.models.own import own_model_settings
from contrashift.models.probe import Probe
from contrashift.own_code import is_reference, split_reference

_NO_SETTINGS: Mapping[str, Any] = {}
# In a model's file, the names of the ratings' arrays start with this.
_HELD = "ratings."
_HINT = "save it with its ratings (train --with-ratings, or with_ratings=True)"


@functools.cache
def families() -> dict[str, Family]:
    """Each built-in model's family, by model name. Those tuned on validation data come last."""
    found = declared("contrashift.models", "FAMILY", among_packages=True)
    found.sort(key=lambda family: family.tuned_on_validation)
    return {model: family for family in found for model in family.labels}


def family_of(model_name: str, settings: Mapping[str, Any] = _NO_SETTINGS) -> Family:
    # In JSON, as in a stored header, only this key shows that the settings are `OwnSettings`.
    if "fit" in settings:
        return own.FAMILY
    if model_name not in families():
        raise InputError(f"unknown model {model_name!r}; choose from {', '.join(families())}")
    return families()[model_name]


def check_kind(model_name: str, kind: Kind, settings: Mapping[str, Any] = _NO_SETTINGS) -> None:
    """Refuse data that the model cannot be trained on, and name the models that can."""
    if kind in family_of(model_name, settings).kinds:
        return
    others = [name for name, family in families().items() if kind in family.kinds]
    choice = f"choose a model that takes {kind}: {', '.join([*others, 'or one of your own'])}"
    if kind == "clicks":
        raise InputError(f"{model_name} needs ratings, and these data are clicks; {choice}")
    raise InputError(
        f"{model_name} needs clicks, and these data are ratings; read them as clicks, with "
        f"--clicks or --clicks-from R (clicks or clicks_from in Python and the config), or {choice}"
    )


def predicts_ratings(model: Model) -> bool:
    """Whether a model's scores estimate ratings. Otherwise only their order has a meaning."""
    family = family_of(model.name, model.settings)
    return family.predicts_ratings and model.ratings.kind == "ratings" and not model.only_ranks


def named_model(model: str | own.Fit) -> tuple[str, dict[str, Any]]:
    """The name and the fixed settings of a built-in model, `file.py:function` or a function."""
    if callable(model):
        return getattr(model, "__name__", "own"), own_model_settings(model)
    if not is_reference(model):
        return model, {}
    path, function = split_reference(model)
    return path.stem if function == "fit" else function, own_model_settings(model)


def train_model(
    model: str | own.Fit,
    ratings: Ratings,
    settings: Mapping[str, Any],
    *,
    rescale: bool = True,
    retrainable: bool = True,
) -> Model:
    """Train a built-in model or a user's own. Settings that are left out take their defaults.

    With `rescale=False` the ratings keep their values, even if the family would move them to 1-5.
    With `retrainable=False`, a user's `fit` is called once, and need not repeat itself.
    """
    name, fixed = named_model(model)
    settings = _with_checked_device(name, family_of(name, {**fixed, **settings}), settings)
    if fixed and (unknown := sorted(settings.keys() - {"seed"})):
        raise InputError(f"{unknown[0]} is not a setting of your own model: set it in its function")
    settings = {**fixed, **settings}
    check_kind(name, ratings.kind, settings)
    data = family_of(name, settings).training_data(ratings, settings, rescale)
    kind = _module("model", name, settings).MODEL
    return (kind.train if retrainable else kind.train_once)(name, data, settings)


def _with_checked_device(name: str, family: Family, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings without a `device` of "cpu", since most families have no such setting."""
    settings = {key: given[key] for key in given if (key, given[key]) != ("device", "cpu")}
    if "device" in settings and "cuda" not in family.devices:
        others = [model for model, each in families().items() if "cuda" in each.devices]
        raise InputError(
            f"{name} takes no device but cpu, not {given['device']!r}; "
            f"the models for cuda are {', '.join(others)}"
        )
    return settings


def probe_model(model: Model) -> Probe:
    """A new probe of the model. It caches its work, so make one and pass it around."""
    return _module("probe", model.name, model.settings).PROBE(model)


def nudge_grid(model: Model) -> Mapping[str, Option]:
    """Contra+'s grid for a model: those of its family's options that its nudge takes."""
    taken = probe_model(model).nudge_defaults()
    nudges = family_of(model.name, model.settings).nudges
    return {name: option for name, option in nudges.items() if name in taken}


def save_model(model: Model, path: Path, with_ratings: Ratings | None = None) -> None:
    settings, arrays = dict(model.settings), dict(model.parameters)
    header = {"name": model.name, "settings": settings, "ratings": model.ratings.fingerprint}
    if with_ratings is not None:
        # The other non-clicks name people and items that the model was never trained on.
        header["held_ratings"], columns = replace(with_ratings, other_non_clicks=None).stored()
        arrays |= {_HELD + name: column for name, column in columns.items()}
    version = family_of(model.name, model.settings).version
    formats.MODEL.save(path, header | {"version": version}, arrays)


def load_model(path: Path, ratings: Ratings) -> Model:
    return open_model(path, ratings)[0]


def open_model(path: Path, ratings: Ratings | None) -> tuple[Model, Ratings]:
    """A saved model and its ratings: those that its file holds, or else the ones given."""
    header, parameters = formats.MODEL.load(path)
    if "held_ratings" in header:
        held = [name for name in parameters if name.startswith(_HELD)]
        columns = {name.removeprefix(_HELD): parameters.pop(name) for name in held}
        ratings = Ratings.from_stored(header["held_ratings"], columns)
    if ratings is None:
        raise InputError(f"{path} holds no ratings: give those that it was trained on, or {_HINT}")
    name, settings = header["name"], header["settings"]
    check_kind(name, ratings.kind, settings)
    family = family_of(name, settings)
    data = family.training_data(ratings, settings)
    # A stored model may come from a release that rescaled other ratings than this one does.
    is_as_today = data.fingerprint == header["ratings"]
    trained_on = data if is_as_today else ratings.as_trained(header["ratings"])
    if trained_on is None:
        raise InputError(
            f"{path} was trained on other ratings than the ones given; for a changed file, {_HINT}"
        )
    typed = (family.settings or dict)(**settings)
    return _module("model", name, settings).MODEL(name, trained_on, typed, parameters), ratings


def _module(part: str, name: str, settings: Mapping[str, Any]) -> Any:
    """The `model` or the `probe` module of a model's family."""
    return importlib.import_module(f"contrashift.models.{family_of(name, settings).name}.{part}")
