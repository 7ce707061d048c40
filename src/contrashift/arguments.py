"""Checks of the numbers that the library's functions take."""

import math
from numbers import Integral, Real
from typing import Any

from contrashift.errors import InputError


def check_count(name: str, count: object, least: int = 1) -> None:
    if not isinstance(count, Integral) or int(count) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {count!r}")


def given_settings(**settings: Any) -> dict[str, Any]:
    """Without those that are None, for which each model has its own default."""
    given = {name: value for name, value in settings.items() if value is not None}
    for name in given.keys() & {"learning_rate", "regularisation"}:
        given[name] = _checked_rate(name, given[name])
    return given


def _checked_rate(name: str, value: Any) -> float:
    may_be_0 = name == "regularisation"
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or not (value or may_be_0):
        allowed = "0 or a positive number" if may_be_0 else "a positive number"
        raise InputError(f"{name} must be {allowed}, not {value!r}")
    return float(value)
