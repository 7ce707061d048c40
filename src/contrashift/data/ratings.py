"""Ratings with frozen ids: a removal never renumbers a user or an item."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from contrashift import formats
from contrashift.arrays import Bools, Floats, Ints
from contrashift.errors import InputError

# Surprise's learning rate suits ratings of about this size, and diverges far above it.
_LARGEST_TRAINABLE = 10.0

# A click says only that the user chose the item. Its value is 1.
Kind = Literal["ratings", "clicks"]


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Users' ratings or clicks, in file order. Ids are numbered as they appear, as in Surprise.

    A *position* indexes `users`, `items`, `values` and `times`. A *row* indexes the ids and titles.
    `times` are seconds, and NaN where an entry has none. `non_clicks` holds a user's row and an
    item's row for each rating that was too low to be a click, or was labelled as none. Where
    the user or the item has no click, and so no row, the pair is in `other_non_clicks` instead.
    """

    users: Ints
    items: Ints
    values: Floats
    user_ids: tuple[str, ...]
    item_ids: tuple[str, ...]
    titles: tuple[str | None, ...] | None = None
    declared_scale: tuple[float, float] | None = None
    kind: Kind = "ratings"
    times: Floats | None = None
    non_clicks: Ints | None = None
    other_non_clicks: "Ratings | None" = None

    def __post_init__(self) -> None:
        # Kernels are compiled for exactly these types.
        for name, dtype in (("users", np.int32), ("items", np.int32), ("values", np.float64)):
            object.__setattr__(self, name, np.require(getattr(self, name), dtype, ["C", "W"]))

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"Ratings({len(self)} {self.kind}, {self.n_users} users, {self.n_items} items)"

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @cached_property
    def by_user(self) -> Ints:
        """Every position, user after user, and each user's in file order."""
        return np.argsort(self.users, kind="stable")

    @cached_property
    def user_starts(self) -> Ints:
        """Where each user's positions start in `by_user`, with the end as a last entry."""
        return np.concatenate([[0], np.cumsum(np.bincount(self.users, minlength=self.n_users))])

    @cached_property
    def user_extremes(self) -> tuple[Floats, Floats]:
        """Each user's lowest and highest rating; ∞ and −∞ for a user who has none."""
        low, high = np.full(self.n_users, np.inf), np.full(self.n_users, -np.inf)
        np.minimum.at(low, self.users, self.values)
        np.maximum.at(high, self.users, self.values)
        return low, high

    def as_clicks(self) -> "Ratings":
        return replace(self, values=np.ones(len(self)), kind="clicks", declared_scale=None)

    def select(self, positions: Ints | Bools | slice) -> Self:
        """The ratings at these positions, with the same rows for all users and items."""
        columns = {name: column[positions] for name, column in self._columns.items()}
        return replace(self, **columns)

    def history(self, user: int) -> Ints:
        """The positions of one user's ratings, in file order."""
        return self.by_user[self.user_starts[user] : self.user_starts[user + 1]]

    def seen_items(self, user: int) -> Ints:
        """The rows of all the items that a user has rated, even those that count as no click."""
        rated = self.items[self.history(user)]
        if self.non_clicks is None:
            return rated
        users, items = self._sorted_non_clicks
        start, end = np.searchsorted(users, np.array([user, user + 1], users.dtype))
        return np.concatenate([rated, items[start:end]])

    def user_row(self, user_id: object) -> int:
        try:
            return self.user_rows[str(user_id)]
        except KeyError:
            examples = ", ".join(map(repr, self.user_ids[:3]))
            if str(user_id) in self.item_ids and not str(user_id).isdecimal():
                examples += ". It is an item's id: if the item stands first, set axes to 2,1"
            raise InputError(f"unknown user {str(user_id)!r}; ids look like {examples}") from None

    def title(self, item: int) -> str | None:
        return self.titles[item] if self.titles else None

    @property
    def scale(self) -> tuple[float, float]:
        """The declared scale, or else the lowest and the highest rating."""
        return self.declared_scale or self._range

    def from_stars(self, stars: float) -> float:
        """Convert a value from the papers' scale of 1 to 5 to this scale."""
        low, high = self.scale
        return low + (stars - 1) * (high - low) / 4

    def for_training(self) -> Self:
        """These ratings, moved onto 1 to 5 if their range is too large or small to train on."""
        plain = replace(self, declared_scale=None) if self.declared_scale else self
        if not self._needs_rescaling:
            return plain
        low, high = self._range
        return replace(plain, values=1 + 4 * (self.values - low) / ((high - low) or 1))

    def as_trained(self, fingerprint: str) -> Self | None:
        """These ratings as a saved model saw them. Version 0.1 did not rescale 0 to 1."""
        return next((r for r in (self.for_training(), self) if r.fingerprint == fingerprint), None)

    def from_training(self, score: float, trained_on: Self | None = None) -> float:
        """The score of a model trained on `for_training()`, or `trained_on`, on this scale."""
        if not self._needs_rescaling or (trained_on and trained_on._range == self._range):
            return score
        low, high = self._range
        return low + (score - 1) * ((high - low) or 4) / 4

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the ids, the values and their order: all that a built-in model trains on."""
        digest = hashlib.sha256(json.dumps([self.user_ids, self.item_ids]).encode())
        for column in (self.users, self.items, self.values):
            digest.update(column.data)
        return digest.hexdigest()

    def save(self, path: str | Path) -> None:
        formats.RATINGS.save(Path(path), *self.stored())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_stored(*formats.RATINGS.load(Path(path)))

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The header and the arrays that a file holds."""
        header: dict[str, Any] = {"user_ids": self.user_ids, "item_ids": self.item_ids}
        header["titles"] = self.titles
        scale = {"scale": self.declared_scale} if self.declared_scale else {}
        kind = {"kind": self.kind} if self.kind == "clicks" else {}
        non_clicks = {} if self.non_clicks is None else {"non_clicks": self.non_clicks}
        if others := self.other_non_clicks:
            header["other_ids"] = others.user_ids, others.item_ids
            non_clicks["other_non_clicks"] = np.array([others.users, others.items])
        return header | scale | kind, self._columns | non_clicks

    @classmethod
    def from_stored(cls, header: dict[str, Any], columns: dict[str, Any]) -> Self:
        if "other_ids" in header:
            (users, items), ids = columns["other_non_clicks"], map(tuple, header["other_ids"])
            others = Ratings(users, items, np.zeros(len(users)), next(ids), next(ids))
            columns = columns | {"other_non_clicks": others}
        return cls(
            **columns,
            user_ids=tuple(header["user_ids"]),
            item_ids=tuple(header["item_ids"]),
            titles=tuple(header["titles"]) if header["titles"] else None,
            declared_scale=tuple(header["scale"]) if "scale" in header else None,
            kind=header.get("kind", "ratings"),
        )

    @property
    def _columns(self) -> dict[str, Any]:
        times = {} if self.times is None else {"times": self.times}
        return {"users": self.users, "items": self.items, "values": self.values, **times}

    @cached_property
    def _sorted_non_clicks(self) -> Ints:
        pairs = np.asarray(self.non_clicks, np.int32)
        return np.ascontiguousarray(pairs[pairs[:, 0].argsort(kind="stable")].T)

    @cached_property
    def _range(self) -> tuple[float, float]:
        return float(self.values.min()), float(self.values.max())

    @property
    def _needs_rescaling(self) -> bool:
        low, high = self._range
        return max(-low, high) > _LARGEST_TRAINABLE or 0 < high - low < 1 or (low, high) == (0, 1)

    @cached_property
    def user_rows(self) -> dict[str, int]:
        return {user_id: row for row, user_id in enumerate(self.user_ids)}


def require_ratings(kind: Kind, needed_by: str) -> None:
    if kind == "clicks":
        raise InputError(
            f"{needed_by} needs ratings, and these are clicks, which say only what each user chose"
        )


def number_by_appearance(labels: np.ndarray) -> tuple[Ints, tuple[str, ...]]:
    """Each label's row, and each row's label as text."""
    distinct, first, rows = np.unique(labels, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[rows], tuple(str(label) for label in distinct[order])
