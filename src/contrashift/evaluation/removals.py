"""Which users are studied, and what each retraining removes: random subsets, and the controls."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from contrashift.arrays import Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.evaluation.shards import Series, Shard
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


# The removals that share one retraining and its seed, each for a different user.
Group = Sequence[Removal]


def draw_users(
    ratings: Ratings, dataset: str, min_ratings: int, count: int, replicate: int = 1
) -> list[int]:
    """The first `count` users with enough ratings, and with two unrated items to choose between.

    The order is seeded, so asking for more only adds to it.
    """
    order = random_stream("users", *_draw_names(dataset, replicate)).permutation(ratings.n_users)
    lengths = np.diff(ratings.user_starts)[order]
    eligible = order[(lengths >= min_ratings) & (lengths <= ratings.n_items - 2)]
    if len(eligible) < count:
        raise InputError(
            f"{dataset} has {len(eligible)} users with at least {min_ratings} {ratings.kind} and "
            "two items left to recommend, which is fewer than the run needs: lower `users` and "
            "`tuning_users` to that many in all, or lower `min_ratings`"
        )
    return eligible[:count].tolist()


@dataclass(frozen=True)
class Sampler:
    """Draws removals, each seeded only by the data set, the replicate, the user and its number."""

    ratings: Ratings
    dataset: str
    removed_fraction: float
    fresh_seeds: bool
    replicate: int = 1

    def subset(self, user: int, number: int) -> Removal:
        return self.subsets([user], number)[0]

    def groups(self, series: Series, shard: Shard, users: Sequence[int]) -> list[Group]:
        """What each retraining of a shard removes. `users` are in the order of `draw_users`."""
        draw = self.subsets if series.kind == "subsets" else self.controls
        return [draw([users[i] for i in indices], n) for indices, n in series.retrainings(shard)]

    def subsets(self, users: Sequence[int], number: int) -> Group:
        seed, group = self._seed("subset", users[0], number), []
        for user in users:
            stream = random_stream("subset", *self._names(user, number))
            removed = stream.choice(self.ratings.history(user), self._size(user), replace=False)
            group.append(Removal(user, number, np.sort(removed), seed))
        return group

    def controls(self, users: Sequence[int], number: int) -> Group:
        if control_name(number) == "placebo":
            return list(self._placebos(users, number))
        is_new = control_name(number) == "new_seed"
        seed = derive_seed("new", *self._names(users[0], number)) if is_new else None
        return [Removal(user, number, _NOTHING, seed) for user in users]

    def _placebos(self, users: Sequence[int], number: int) -> Iterator[Removal]:
        """For each user, remove a subset's number of ratings from someone outside the group."""
        available = np.diff(self.ratings.user_starts)  # ratings by user; 0 once a user is taken
        available[list(users)] = 0
        for user in users:
            stream, size = random_stream("placebo", *self._names(user, number)), self._size(user)
            others = np.flatnonzero(available > size)
            if not len(others):
                cure = ": lower `users_per_retraining`" if len(users) > 1 else ""
                raise InputError(
                    f"the placebo control needs another user with over {size} ratings{cure}"
                )
            other = stream.choice(others)
            available[other] = 0
            removed = stream.choice(self.ratings.history(other), size, replace=False)
            yield Removal(user, number, np.sort(removed), self._seed("placebo", users[0], number))

    def _size(self, user: int) -> int:
        return max(1, round(len(self.ratings.history(user)) / (1 / self.removed_fraction)))

    def _seed(self, kind: str, user: int, number: int) -> int | None:
        return derive_seed("fresh", kind, *self._names(user, number)) if self.fresh_seeds else None

    def _names(self, user: int, number: int) -> tuple[str | int, ...]:
        return *_draw_names(self.dataset, self.replicate), self.ratings.user_ids[user], number


def _draw_names(dataset: str, replicate: int) -> tuple[str | int, ...]:
    return (dataset,) if replicate == 1 else (dataset, "replicate", replicate)


def control_name(number: int) -> str:
    return SINGLE_CONTROLS[number] if number < len(SINGLE_CONTROLS) else "placebo"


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
