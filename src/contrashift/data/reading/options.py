"""The options that say how a file is read."""

import math
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from numbers import Real
from typing import Literal, TypedDict, get_args

from contrashift.errors import InputError

Duplicates = Literal["last", "first", "mean", "error"]
Lines = Literal["users", "baskets"]

SEPARATORS = {"::": "::", "tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions`, as the keyword arguments of a reader."""

    axes: Sequence[str | int] | None
    value: str | int | None
    time: str | int | None
    separator: str | None
    header: bool | None
    decimal: str | None
    encoding: str | None
    duplicates: Duplicates
    matrix: bool | None
    lines: Lines | None
    unrated: float | str | None
    clicks: bool | None
    clicks_from: float | None
    scale: Sequence[float] | None


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_ratings`, checked. Columns are given by name or counted from 1."""

    axes: Sequence[str | int] | None = None
    value: str | int | None = None
    time: str | int | None = None
    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    duplicates: Duplicates = "last"
    matrix: bool | None = None
    lines: Lines | None = None
    unrated: float | str | None = None
    clicks: bool | None = None
    clicks_from: float | None = None
    scale: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.duplicates not in get_args(Duplicates):
            rules = ", ".join(get_args(Duplicates))
            raise InputError(f"duplicates must be one of {rules}, not {self.duplicates!r}")
        if self.lines not in (None, *get_args(Lines)):
            raise InputError(f"lines must be users or baskets, not {self.lines!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.axes is not None and (isinstance(self.axes, str) or len(self.axes) < 2):
            raise InputError(f"axes must list at least two columns, not {self.axes!r}")
        if "rating" in self.axis_names:
            raise InputError("an axis cannot be called 'rating': give its column's number")
        if self.separator == "" or set(self.separator or "") & set('"\r\n'):
            raise InputError(f"{self.separator!r} cannot be the separator")
        if self.clicks_from is not None and not _is_number(self.clicks_from):
            raise InputError(f"clicks_from must be a number, not {self.clicks_from!r}")
        if self.clicks_from is not None and self.clicks is False:
            raise InputError("clicks_from asks for clicks, and clicks=False (--no-clicks) for none")
        if self.scale is not None and not _is_range(self.scale):
            raise InputError(f"scale must be the lowest and the highest rating, not {self.scale!r}")

    @property
    def needs_values(self) -> bool:
        """Whether an option is about the column of values, so that there must be one."""
        given = (self.value, self.unrated, self.clicks_from, self.scale)
        return self.clicks is False or any(option is not None for option in given)

    @property
    def wants_clicks(self) -> bool:
        return bool(self.clicks) or self.clicks_from is not None

    @property
    def axis_names(self) -> list[str]:
        return [str(axis) for axis in self.axes or ("user", "item")]

    @property
    def separators(self) -> list[str]:
        """The separators to try, the likeliest first."""
        if self.separator is None:
            return list(SEPARATORS.values())
        return [{**SEPARATORS, "\\t": "\t"}.get(self.separator, self.separator)]


def _is_range(ends: Sequence[float]) -> bool:
    is_pair = isinstance(ends, Sized) and len(ends) == 2 and all(map(_is_number, ends))
    return is_pair and ends[0] < ends[1]


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
