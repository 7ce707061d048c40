"""One study, in full: its size, its protocol and its methods. Planning imports this: no pandas."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from contrashift.data.ratings import Ratings
from contrashift.evaluation.removals import SINGLE_CONTROLS, Sampler, draw_users
from contrashift.evaluation.shards import Block, Series
from contrashift.explain.method import Method
from contrashift.explain.registry import find_method
from contrashift.models.family import Family
from contrashift.seeds import derive_seed

Indicator = Literal["count", "literal"]
Part = Literal["tuning", "scored", "controls", "alone"]

MAIN = "main"
# An outcome keeps this many of the best items, so no longer list can be scored.
LONGEST_LIST = 10
# The tables' columns that spell out `variant`.
VARIANT_COLUMNS = ["as_printed", "shares_retrainings", "list_length"]
# The keys that concern only the controls and checks. They move no method's score.
CONTROL_KEYS = ("placebos", "users_alone", "allow_noise")


@dataclass(frozen=True)
class Reading:
    """What counts as a change: that the recommendation leaves the `top` items."""

    removed_may_return: bool = False
    top: int = 1

    def as_told(self, method: Method) -> dict[str, Any]:
        """The keywords of `Method.rank`. Readings that give the same ones share its rankings."""
        told = self if method.has_rivals else Reading()
        return {"removed_may_return": told.removed_may_return, "list_length": told.top}


@dataclass(frozen=True)
class Variant:
    """What the column `variant` says of an experiment's rows."""

    # Whether removed items may return whatever the protocol says, as the Contra+ paper prints it.
    as_printed: bool
    shares_retrainings: bool
    top: int = 1

    @property
    def name(self) -> str:
        name = "as-printed" if self.as_printed else MAIN
        name += "-wide" if self.shares_retrainings else ""
        return name if self.top == 1 else f"{name}-top{self.top}"

    @property
    def columns(self) -> dict[str, bool | int]:
        facts = (self.as_printed, self.shares_retrainings, self.top)
        return dict(zip(VARIANT_COLUMNS, facts, strict=True))


# Any other name is that of a variant of the sensitivity study.
VARIANTS = {
    each.name: each
    for shares in (False, True)
    for each in (
        *(Variant(False, shares, top) for top in range(1, LONGEST_LIST + 1)),
        Variant(True, shares),
    )
}


@dataclass(frozen=True)
class Design:
    """The fields are the config's keys, and config.yaml says what each means.

    Users are known by their *index* in one seeded order: first the tuning users, then the scored.
    """

    dataset: str
    methods: Sequence[str]
    users: int = 100
    tuning_users: int = 20
    subsets: int = 100
    sizes: Sequence[int] = (1, 2, 3, 5)
    top: Sequence[int] = (1,)
    users_per_retraining: int = 1
    users_alone: int = 20
    min_ratings: int = 20
    removed_fraction: float = 0.1
    placebos: int = 10
    liked_stars: float = 4
    liked_by: Sequence[str] = ("rating", "score")
    indicator: Indicator = "count"
    removed_may_return: bool = False
    fresh_seeds: bool = False
    as_printed: bool = True
    allow_noise: bool = False
    explainers: Mapping[str, Any] = field(default_factory=dict)
    # By method or family: values to try in place of the method's own, or the family's nudges.
    tuning: Mapping[str, Mapping[str, Sequence[Any]]] = field(default_factory=dict)
    # A variant of the sensitivity study has a name of its own, and only that reading.
    variant: str = MAIN
    # Which repetition of the study this is. Each draws its own users and subsets.
    replicate: int = 1

    @property
    def shares_retrainings(self) -> bool:
        return self.users_per_retraining > 1

    @property
    def variants(self) -> dict[str, Variant]:
        """The ways in which this study is scored, by the name that the tables give each."""
        shares = self.shares_retrainings
        if self.variant != MAIN:
            return {self.variant: Variant(False, shares)}
        variants = [Variant(False, shares, length) for length in self.top]
        if self.as_printed:
            variants.append(Variant(True, shares))
        return {each.name: each for each in variants}

    @property
    def readings(self) -> dict[str, Reading]:
        """What counts as a change in each variant."""
        return {
            name: Reading(each.as_printed or self.removed_may_return, each.top)
            for name, each in self.variants.items()
        }

    def for_explaining(self) -> dict[str, Any]:
        """The fields that tuning and explaining depend on."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in CONTROL_KEYS}

    def model_folder(self, root: Path, model_key: str) -> Path:
        """Studies of one model share it, and so its retrainings."""
        return root / "models" / _one_part(self.dataset) / _one_part(model_key)

    def study_folder(self, root: Path, model_key: str) -> Path:
        if self.variant != MAIN:
            name = f"{model_key}_{self.variant}"
        else:
            name = f"{model_key}-wide" if self.shares_retrainings else model_key
        return root / "studies" / _one_part(self.dataset) / _one_part(name)

    def draw_users(self, ratings: Ratings) -> list[int]:
        """The tuning users, and then the scored."""
        count = self.tuning_users + self.users
        return draw_users(ratings, self.dataset, self.min_ratings, count, self.replicate)

    def sampler(self, ratings: Ratings) -> Sampler:
        return Sampler(
            ratings, self.dataset, self.removed_fraction, self.fresh_seeds, self.replicate
        )

    def find_methods(self) -> list[Method]:
        return [find_method(name, self.explainers) for name in self.methods]

    def block(self, part: Part) -> Block:
        """The retrainings of one part of the study. `alone` is the check on sharing."""
        everyone = self.tuning_users + self.users
        if part == "alone":
            # The first users may be retrained alone already; too few would form smaller groups.
            first = 0 if self.tuning_users >= self.users_per_retraining else self.tuning_users
            indices = range(first, min(first + self.users_alone, everyone))
            return Block(Series("subsets", self.fresh_seeds), indices, self.subsets)
        indices = (
            range(self.tuning_users) if part == "tuning" else range(self.tuning_users, everyone)
        )
        sharing = (self.users_per_retraining, indices) if self.shares_retrainings else ()
        if part == "controls":
            count = len(SINGLE_CONTROLS) + self.placebos
            return Block(Series("controls", self.fresh_seeds, *sharing), indices, count)
        return Block(Series("subsets", self.fresh_seeds, *sharing), indices, self.subsets)

    @property
    def parts(self) -> list[Part]:
        parts: list[Part] = ["tuning", "scored", "controls"]
        return [*parts, "alone"] if self.checks_sharing else parts

    @property
    def checks_sharing(self) -> bool:
        return self.shares_retrainings and self.replicate == 1


def model_key(name: str, family: Family, settings: Mapping[str, Any], replicate: int = 1) -> str:
    """Names a model's folder, from the first replicate's `settings`.

    Shards are named for users' indices, so replicates, whose users differ, must not share one.
    """
    if "factors" in family.options and not family.tuned_on_validation:
        name = f"{name}-{(family.defaults | dict(settings))['factors']}"
    key = f"{name}-seed{settings['seed']}"
    return key if replicate == 1 else f"{key}-replicate{replicate}"


def is_later_replicate(study_folder: Path) -> bool:
    return bool(re.search(r"-seed\d+-replicate\d+(-wide)?$", study_folder.name))


def replicate_settings(settings: Mapping[str, Any], replicate: int) -> dict[str, Any]:
    """A later replicate's seed is hashed, so that studies of seeds 0 and 1 share no model."""
    if replicate == 1:
        return dict(settings)
    return {**settings, "seed": derive_seed("replicate", settings["seed"], replicate) // 2}


def _one_part(name: str) -> str:
    """A user's name for their data must not lead out of the folder."""
    return quote(name, safe="") if name.strip(".") else f"_{name}"
