"""Checks the config against its schema, and names the first wrong key or value in one line."""

import difflib
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from contrashift.errors import InputError

_SCHEMAS = Path(__file__).resolve().parents[1] / "schemas"
_VERSION = 1


@contextmanager
def config_errors() -> Iterator[None]:
    """End with one line, not with Snakemake's traceback."""
    try:
        yield
    except InputError as error:
        sys.exit(f"config error: {error}")


def check_config(config: dict[str, Any]) -> None:
    """Refuse a wrong config. Numbers given as text, as nested `--config` does, become numbers."""
    schema = _schema()
    config.update(_with_types(config, schema))
    # Not in config.yaml, from which an old overlay would inherit a later version.
    version = config.setdefault("config_version", 1)
    if isinstance(version, int) and version > _VERSION:
        raise InputError(f"config_version {version} is later than {_VERSION}: upgrade contrashift")
    errors = _Validator(schema).iter_errors(config)
    if error := jsonschema.exceptions.best_match(errors):
        raise InputError(_describe(error))
    if config["name"].lower() == "published":
        raise InputError("name: results/published holds the committed results; choose another name")


# JSON Schema takes 3.0 for an integer, and `range` does not.
_Validator = jsonschema.validators.extend(
    jsonschema.Draft202012Validator,
    type_checker=jsonschema.Draft202012Validator.TYPE_CHECKER.redefine(
        "integer", lambda _, value: type(value) is int
    ),
)


def _schema() -> dict[str, Any]:
    """Each schema file gives some of the top-level keys."""
    properties: dict[str, Any] = {}
    for path in sorted(_SCHEMAS.glob("*.yaml")):
        properties |= yaml.load(path.read_text("utf-8"), yaml.SafeLoader)
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _with_types(value: Any, schema: Any) -> Any:
    if not isinstance(schema, Mapping):
        return value
    if isinstance(value, Mapping):
        known, other = schema.get("properties", {}), schema.get("additionalProperties")
        return {key: _with_types(item, known.get(key, other)) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_types(item, schema.get("items")) for item in value]
    wanted = schema.get("type", [])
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
