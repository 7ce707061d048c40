"""Checks of the arguments that the library's functions take."""

from numbers import Integral
from typing import Any

from contrashift.errors import InputError


def check_count(name: str, count: object, least: int = 1) -> None:
    if not isinstance(count, Integral) or int(count) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {count!r}")


def given_settings(**settings: Any) -> dict[str, Any]:
    """The settings that are not None. For the others, each model has its own default."""
    return {name: value for name, value in settings.items() if value is not None}
