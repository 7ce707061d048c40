"""What each retraining lacks: the paper's random subsets, and the controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from contrashift import formats
from contrashift.arrays import Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.seeds import derive_seed, random_stream

_BASE_SEED = -1
_NOTHING = np.empty(0, dtype=np.int64)

# A user's controls are numbered in this order, and every later number is a placebo.
SINGLE_CONTROLS = ("nothing_removed", "new_seed")


@dataclass(frozen=True)
class Removal:
    """A user's `number`th retraining: the positions removed, and a seed if not the base model's."""

    user: int
    number: int
    removed: Ints
    seed: int | None = None


@dataclass(frozen=True)
class Sampler:
    """Each draw is seeded by the data set, the user and the number, and by nothing else."""

    ratings: Ratings
    dataset: str
    removed_fraction: float
    fresh_seeds: bool

    def subset(self, user: int, number: int) -> Removal:
        stream = random_stream("subset", *self._names(user, number))
        removed = stream.choice(self.ratings.history(user), self._size(user), replace=False)
        return Removal(user, number, np.sort(removed), self._seed("subset", user, number))

    def control(self, user: int, number: int) -> Removal:
        if control_name(number) == "nothing_removed":
            return Removal(user, number, _NOTHING)
        if control_name(number) == "new_seed":
            return Removal(user, number, _NOTHING, derive_seed("new", *self._names(user, number)))
        return self._placebo(user, number)

    def _placebo(self, user: int, number: int) -> Removal:
        """As many ratings as a subset has, from another user who has more than that."""
        stream, size = random_stream("placebo", *self._names(user, number)), self._size(user)
        others = np.flatnonzero(np.diff(self.ratings.user_starts) > size)
        others = others[others != user]
        if not len(others):
            raise InputError(f"the placebo control needs a second user with over {size} ratings")
        removed = stream.choice(self.ratings.history(stream.choice(others)), size, replace=False)
        return Removal(user, number, np.sort(removed), self._seed("placebo", user, number))

    def _size(self, user: int) -> int:
        return max(1, round(len(self.ratings.history(user)) / (1 / self.removed_fraction)))

    def _seed(self, kind: str, user: int, number: int) -> int | None:
        return derive_seed("fresh", kind, *self._names(user, number)) if self.fresh_seeds else None

    def _names(self, user: int, number: int) -> tuple[str, str, int]:
        return self.dataset, self.ratings.user_ids[user], number


def control_name(number: int) -> str:
    return SINGLE_CONTROLS[number] if number < len(SINGLE_CONTROLS) else "placebo"


def save_removals(path: Path, removals: Sequence[Removal], series: str) -> None:
    formats.REMOVALS.save(path, {"series": series}, pack_removals(removals))


def load_removals(path: Path) -> tuple[list[Removal], str]:
    header, arrays = formats.REMOVALS.load(path)
    return unpack_removals(arrays), header["series"]


def pack_removals(removals: Sequence[Removal]) -> dict[str, Ints]:
    return {
        "users": np.array([each.user for each in removals]),
        "numbers": np.array([each.number for each in removals]),
        "seeds": np.array([_BASE_SEED if each.seed is None else each.seed for each in removals]),
        "removed": np.concatenate([each.removed for each in removals]),
        "ends": np.cumsum([len(each.removed) for each in removals]),
    }


def unpack_removals(arrays: Mapping[str, np.ndarray]) -> list[Removal]:
    users, numbers, seeds = (arrays[name].tolist() for name in ("users", "numbers", "seeds"))
    removed = np.split(arrays["removed"], arrays["ends"][:-1])
    return [
        Removal(user, number, positions, None if seed == _BASE_SEED else seed)
        for user, number, positions, seed in zip(users, numbers, removed, seeds, strict=True)
    ]
