"""Completes the config with defaults, and names the first wrong key or value in one line."""

import copy
import difflib
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from contrashift.errors import InputError
from contrashift.explain.own import ENTRY_SCHEMA
from contrashift.explain.registry import built_in_methods
from contrashift.models.family import Option
from contrashift.models.own import FAMILY as OWN
from contrashift.models.registry import families
from planning.freshness import ROOT

_VERSION = 1


@contextmanager
def config_errors() -> Iterator[None]:
    """Turn an `InputError` into one line on the screen, in place of Snakemake's traceback."""
    try:
        yield
    except InputError as error:
        sys.exit(f"config error: {error}")


def complete_config(config: dict[str, Any]) -> None:
    """Add what is left out, and refuse what is wrong.

    Text becomes a number, a flag or null where one is wanted, since nested `--config` gives text.
    """
    sections = {family.name: family.options for family in families().values()}
    grids = {family.name: family.nudges for family in (*families().values(), OWN) if family.nudges}
    grids |= {name: method.grid for name, method in built_in_methods().items() if method.grid}
    # As a module of another workflow, this one is given that workflow's keys alone.
    _fill(config, _read(ROOT / "config.yaml"))
    _fill(config, {**_defaults(sections), "tuning": _defaults(grids)})
    schema = _schema(sections, grids)
    config.update(_with_types(config, schema))
    # Not in config.yaml, from which an old overlay would inherit a later version.
    version = config.setdefault("config_version", 1)
    if isinstance(version, int) and version > _VERSION:
        raise InputError(f"config_version {version} is later than {_VERSION}: upgrade contrashift")
    if error := jsonschema.exceptions.best_match(_Validator(schema).iter_errors(config)):
        raise InputError(_describe(error))
    if config["name"].lower() == "published":
        raise InputError("name: results/published holds the committed results; choose another name")


# JSON Schema takes 3.0 for an integer, which `range` does not, and finds NaN within any bounds.
_Validator = jsonschema.validators.extend(
    jsonschema.Draft202012Validator,
    type_checker=jsonschema.Draft202012Validator.TYPE_CHECKER.redefine_many(
        {
            "integer": lambda _, value: type(value) is int,
            "number": lambda _, value: type(value) in (int, float) and math.isfinite(value),
        }
    ),
)

Declared = Mapping[str, Mapping[str, Option]]


def _read(path: Path) -> dict[str, Any]:
    return yaml.safe_load(path.read_text("utf-8"))


def _defaults(sections: Declared) -> dict[str, Any]:
    return {name: {k: each.default for k, each in own.items()} for name, own in sections.items()}


def _fill(config: dict[str, Any], defaults: Mapping[str, Any]) -> None:
    for key, default in defaults.items():
        if isinstance(config.setdefault(key, copy.deepcopy(default)), dict) and isinstance(
            default, dict
        ):
            _fill(config[key], default)


def _schema(sections: Declared, grids: Declared) -> dict[str, Any]:
    def closed(keys: Mapping[str, Any]) -> dict[str, Any]:
        return {"type": "object", "properties": dict(keys), "additionalProperties": False}

    def allowed(options: Mapping[str, Option]) -> dict[str, Any]:
        return {key: option.allowed for key, option in options.items()}

    keys = _read(ROOT / "workflow/schemas/config.yaml") | _read(
        ROOT / "workflow/schemas/completion.yaml"
    )
    for name, options in sections.items():
        keys[name] = closed(allowed(options) | keys.get(name, {}).get("properties", {}))
    # In place, since each experiment's `tuning` is this same object.
    keys["tuning"] |= closed({name: closed(allowed(grid)) for name, grid in grids.items()})
    keys["explainers"]["additionalProperties"] = ENTRY_SCHEMA
    return closed(keys)


def _with_types(value: Any, schema: Any) -> Any:
    if not isinstance(schema, Mapping):
        return value
    if isinstance(value, Mapping):
        known, other = schema.get("properties", {}), schema.get("additionalProperties")
        return {key: _with_types(item, known.get(key, other)) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_types(item, schema.get("items")) for item in value]
    wanted = schema.get("type", [])
    if value == "null" and "null" in wanted:
        return None
    if not isinstance(value, str) or "string" in wanted:
        return value
    if "boolean" in wanted:
        return {"true": True, "false": False}.get(value.lower(), value)
    try:
        return float(value) if "number" in wanted else int(value) if "integer" in wanted else value
    except ValueError:
        return value


def _describe(error: Any) -> str:
    path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in error.absolute_path)
    if error.validator != "additionalProperties":
        return f"{path.lstrip('.')}: {error.message}"
    known = list(error.schema.get("properties", {}))
    key = next(str(key) for key in error.instance if key not in known)
    close = difflib.get_close_matches(key, known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"the keys here are {', '.join(known)}"
    return f"unknown key {f'{path}.{key}'.lstrip('.')!r}; {hint}"
