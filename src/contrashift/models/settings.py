"""The typed settings of a model: their defaults, their checks and their stored form."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self

from contrashift.errors import InputError
from contrashift.models.family import COUNT, Option

# The JSON Schemas of settings that several families have.
NOT_NEGATIVE: dict[str, Any] = {"type": "number", "minimum": 0}
FACTORS = COUNT | {"maximum": 2048}
EPOCHS = COUNT | {"maximum": 10**6}
SEED = COUNT | {"minimum": 0, "maximum": 2**32 - 1}


def setting(
    default: Any, allowed: Mapping[str, Any], shapes_results: bool = True, in_config: bool = True
) -> Any:
    """Declare a field of `Settings` that users may set, by default also in the config."""
    option = Option(default, allowed, shapes_results)
    return field(default=default, metadata={"option": option, "in_config": in_config})


@dataclass(frozen=True, eq=False)
class Settings(Mapping[str, Any]):
    """All that is needed to train a model again. Each family has its own subclass.

    Code that serves every family reads it as a mapping: that of `stored`. Only `checked` checks,
    so that a stored model opens even if it was trained under looser limits.
    """

    @classmethod
    def checked(cls, model: str, given: Mapping[str, Any]) -> Self:
        """The settings that a user gave for `model`, with the defaults of all others."""
        known = {each.name: each.metadata["option"] for each in fields(cls) if each.metadata}
        if unknown := sorted(given.keys() - known.keys()):
            raise InputError(f"{model} has no setting {unknown[0]}: it takes {', '.join(known)}")
        return cls(**{name: _checked(name, given[name], known[name].allowed) for name in given})

    @classmethod
    def options(cls) -> dict[str, Option]:
        """The family's section of the config."""
        return {f.name: f.metadata["option"] for f in fields(cls) if f.metadata.get("in_config")}

    def stored(self) -> dict[str, Any]:
        """The JSON in a model's file. Its fingerprint hashes this, so a change discards shards."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __getitem__(self, name: str) -> Any:
        return self.stored()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.stored())

    def __len__(self) -> int:
        return len(self.stored())


def _checked(name: str, value: Any, allowed: Mapping[str, Any]) -> Any:
    """The value as a plain Python one, if the schema allows it."""
    if choices := allowed.get("enum"):
        if value not in choices:
            raise InputError(f"{name} must be {' or '.join(choices)}, not {value!r}")
        return value
    types: Sequence[str] = allowed["type"]
    if value is None and "null" in types:
        return None
    is_whole = "integer" in types
    is_number = isinstance(value, Integral if is_whole else Real) and not isinstance(value, bool)
    number: Any = value if is_number else math.nan
    low, high = allowed.get("minimum", 0), allowed.get("maximum", math.inf)
    if low <= number <= high and allowed.get("exclusiveMinimum", -math.inf) < number < math.inf:
        return int(number) if is_whole else float(number)
    if high < math.inf:
        wanted = f"a {'whole ' * is_whole}number from {low} to {high:,}"
    elif is_whole:
        wanted = f"a whole number of at least {low}"
    else:
        wanted = "a positive number" if "exclusiveMinimum" in allowed else "0 or a positive number"
    raise InputError(f"{name} must be {wanted}, not {value!r}")
