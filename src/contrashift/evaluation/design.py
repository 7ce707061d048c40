"""The design of a study: its size, protocol and methods. Planning imports this, so no pandas."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self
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
JUDGE_COLUMNS = ["judge_seeds", "masking_only"]
VARIANT_COLUMNS = ["as_printed", "shares_retrainings", "list_length", *JUDGE_COLUMNS]
# The columns that name a study, in each of its tables.
STUDY = ["dataset", "model", "factors", "seed", "variant", *VARIANT_COLUMNS]
# The keys that concern only the controls and checks. They move no method's score.
CONTROL_KEYS = ("placebos", "users_alone", "allow_noise")

_VARIANT_NAME = r"(main|as-printed)(?:-judge([1-9]\d*))?(-masking)?(-wide)?(?:-top([2-9]|10))?"
_END_OF_KEY = r"-seed\d+(?:-judge(\d+))?(-replicate\d+)?(?:-wide)?$"


@dataclass(frozen=True)
class Variant:
    """One way to score a study. A change means that the recommendation leaves the list."""

    removed_may_return: bool = False
    list_length: int = 1
    # The Contra+ paper's own protocol: removed items may return, whatever the config says.
    as_printed: bool = False
    shares_retrainings: bool = False
    judge_seeds: int = 0
    masking_only: bool = False

    @classmethod
    def parse(cls, name: str) -> Self | None:
        """The experiments' variant of this name. Any other name is of the sensitivity study."""
        if not (match := re.fullmatch(_VARIANT_NAME, name)):
            return None
        start, seeds, masking, wide, top = match.groups()
        printed = start != MAIN
        return cls(printed, int(top or 1), printed, bool(wide), int(seeds or 0), bool(masking))

    @property
    def name(self) -> str:
        name = "as-printed" if self.as_printed else MAIN
        name += f"-judge{self.judge_seeds}" if self.judge_seeds else ""
        name += "-masking" if self.masking_only else ""
        name += "-wide" if self.shares_retrainings else ""
        return name if self.list_length == 1 else f"{name}-top{self.list_length}"

    @property
    def columns(self) -> dict[str, bool | int]:
        return {column: getattr(self, column) for column in VARIANT_COLUMNS}

    def rank_keywords(self, method: Method) -> dict[str, Any]:
        """The keywords for `Method.rank`. Only a method that looks at the rivals needs any."""
        keys = ("removed_may_return", "list_length") if method.has_rivals else ()
        return {key: getattr(self, key) for key in keys}


@dataclass(frozen=True)
class Design:
    """A study's settings. The fields are the config's keys, which config.yaml describes.

    A user's *index* is their place in one seeded order: first the tuning users, then the scored.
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
    # The judge is the mean of so many models from other seeds; with 0, the explained model itself.
    judge_seeds: int = 0
    # Whether removed ratings are only hidden from the trained model. The workflow has no such key.
    masking_only: bool = False
    explainers: Mapping[str, Any] = field(default_factory=dict)
    # By method or family: the options to tune over, in place of the default grid.
    tuning: Mapping[str, Mapping[str, Sequence[Any]]] = field(default_factory=dict)
    # A variant of the sensitivity study has a name of its own, and is scored in that one way.
    variant: str = MAIN
    # Which repetition of the study this is. Each draws its own users and subsets.
    replicate: int = 1

    @property
    def shares_retrainings(self) -> bool:
        return self.users_per_retraining > 1

    @property
    def variants(self) -> dict[str, Variant]:
        """The ways in which this study is scored, by the name that the tables give each."""
        facts = {key: getattr(self, key) for key in ("shares_retrainings", *JUDGE_COLUMNS)}
        main = Variant(self.removed_may_return, **facts)
        if self.variant != MAIN:
            return {self.variant: main}
        variants = [replace(main, list_length=length) for length in self.top]
        if self.as_printed:
            variants.append(replace(main, removed_may_return=True, as_printed=True))
        return {each.name: each for each in variants}

    @property
    def first_variant(self) -> str:
        """The variant that is named in tables whose rows hold for all variants."""
        return next(iter(self.variants))

    def for_explaining(self) -> dict[str, Any]:
        """The fields that tuning and explaining depend on."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in CONTROL_KEYS}

    def model_folder(self, root: Path, model_key: str) -> Path:
        """The folder of a model and its retrainings, which all studies of the model share."""
        return root / "models" / _folder_name(self.dataset) / _folder_name(model_key)

    def study_folder(self, root: Path, model_key: str) -> Path:
        if self.variant != MAIN:
            name = f"{model_key}_{self.variant}"
        else:
            name = f"{model_key}-wide" if self.shares_retrainings else model_key
        return root / "studies" / _folder_name(self.dataset) / _folder_name(name)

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
        """The retrainings of one part of the study. `alone` is for the check on sharing."""
        everyone = self.tuning_users + self.users
        if part == "alone":
            # Too few tuning users would form smaller groups than the scored users do.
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
        parts: list[Part] = ["tuning", "scored"]
        # The controls measure the noise of training.
        parts += [] if self.masking_only else ["controls"]
        return [*parts, "alone"] if self.checks_sharing else parts

    @property
    def checks_sharing(self) -> bool:
        return self.shares_retrainings and self.replicate == 1


def model_key(
    name: str, family: Family, settings: Mapping[str, Any], replicate: int = 1, judge_seeds: int = 0
) -> str:
    """The name of a model's folder, from the first replicate's `settings`.

    Shards are named for users' indices, so replicates, whose users differ, must not share one.
    """
    if "factors" in family.options and not family.tuned_on_validation:
        name = f"{name}-{(family.defaults | dict(settings))['factors']}"
    key = f"{name}-seed{settings['seed']}" + (f"-judge{judge_seeds}" if judge_seeds else "")
    return key if replicate == 1 else f"{key}-replicate{replicate}"


def is_later_replicate(study_folder: Path) -> bool:
    return bool((match := re.search(_END_OF_KEY, study_folder.name)) and match[2])


def judge_seeds_of(model_folder: Path) -> int:
    """The number of models in the judge, which `model_key` has put in the folder's name."""
    return int(match[1] or 0) if (match := re.search(_END_OF_KEY, model_folder.name)) else 0


def replicate_settings(settings: Mapping[str, Any], replicate: int) -> dict[str, Any]:
    """The settings with a replicate's seed. It is hashed, so seeds 0 and 1 share no replicate."""
    if replicate == 1:
        return dict(settings)
    return {**settings, "seed": derive_seed("replicate", settings["seed"], replicate) // 2}


def _folder_name(name: str) -> str:
    """The name quoted, so that it cannot lead out of the parent folder."""
    return quote(name, safe="") if name.strip(".") else f"_{name}"
