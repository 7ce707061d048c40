"""Turns a step's `main` into a command: one flag a parameter, parsed by its annotation."""

import argparse
import inspect
import json
import logging
import sys
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

from contrashift.errors import ContrashiftError


def run_step(main: Callable[..., None]) -> None:
    """Paths, numbers and text are plain; `list[Path]` takes many words; all else is JSON."""
    parser = argparse.ArgumentParser(description=inspect.getdoc(sys.modules[main.__module__]))
    for name, parameter in inspect.signature(main).parameters.items():
        required = parameter.default is inspect.Parameter.empty
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            required=required,
            default=None if required else parameter.default,
            **_parsing(parameter.annotation),
        )
    logging.basicConfig(format="%(message)s")
    logging.getLogger("contrashift").setLevel(logging.INFO)
    try:
        main(**vars(parser.parse_args()))
    except (ContrashiftError, OSError) as error:
        sys.exit(f"error: {error}")


def _parsing(annotation: Any) -> dict[str, Any]:
    if annotation in (Path, int, float, str):
        return {"type": annotation}
    if typing.get_origin(annotation) is list and typing.get_args(annotation) == (Path,):
        return {"type": Path, "nargs": "*"}
    return {"type": json.loads}
