"""How retrainings are arranged: in series, in groups that share a model, and in shards."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import Self

import numpy as np

from contrashift.seeds import random_stream

SHARD_PATTERN = r"(users|groups)(\d+)-(\d+)_numbers(\d+)-(\d+)"
SERIES_PATTERN = r"(subsets|controls)(-fresh-seeds)?(?:-by(\d+)-of-users(\d+)-(\d+))?"

# A retraining's place in its series: the index of its user or group, and its number.
Slot = tuple[int, int]


@dataclass(frozen=True)
class Shard:
    """A rectangle of retrainings: a range of users or groups, by a range of numbers."""

    indices: range
    numbers: range
    unit: str = "users"

    @classmethod
    def parse(cls, name: str) -> Self | None:
        match = re.fullmatch(SHARD_PATTERN, name)
        if not match:
            return None
        first, last, first_number, last_number = map(int, match.groups()[1:])
        indices, numbers = range(first, last + 1), range(first_number, last_number + 1)
        return cls(indices, numbers, match[1])

    @property
    def name(self) -> str:
        indices, numbers = self.indices, self.numbers
        return f"{self.unit}{indices[0]}-{indices[-1]}_numbers{numbers[0]}-{numbers[-1]}"

    def __len__(self) -> int:
        return len(self.indices) * len(self.numbers)

    def slots(self) -> Iterator[Slot]:
        return product(self.indices, self.numbers)

    def split(self, size: int) -> list[Self]:
        """Cut off a first shard of at most `size` retrainings. The rest follows it in the list."""
        if len(self.numbers) <= size:
            rows = size // len(self.numbers)
            parts = [(self.indices[:rows], self.numbers), (self.indices[rows:], self.numbers)]
        else:
            row, others = self.indices[:1], self.indices[1:]
            parts = [(row, self.numbers[:size]), (row, self.numbers[size:]), (others, self.numbers)]
        return [replace(self, indices=i, numbers=n) for i, n in parts if i]

    def fits(self, series: "Series") -> bool:
        if series.pool is None:
            return self.unit == "users"
        return self.unit == "groups" and self.indices.stop <= series.group_count

    def overlaps(self, other: "Shard") -> bool:
        sides = ((self.indices, other.indices), (self.numbers, other.numbers))
        return all(max(a.start, b.start) < min(a.stop, b.stop) for a, b in sides)


@dataclass(frozen=True)
class Series:
    """Retrainings of one kind, numbered for each user. Its name is their folder's."""

    kind: str
    fresh_seeds: bool = False
    # The users at these indices share retrainings, at most this many at once.
    group_size: int = 1
    pool: range | None = None

    @classmethod
    def parse(cls, name: str) -> Self:
        match = re.fullmatch(SERIES_PATTERN, name)
        assert match, name
        kind, fresh, size, first, last = match.groups()
        sharing = (int(size), range(int(first), int(last) + 1)) if size else ()
        return cls(kind, bool(fresh), *sharing)

    @property
    def name(self) -> str:
        name = f"{self.kind}-fresh-seeds" if self.fresh_seeds else self.kind
        if self.pool is None:
            return name
        return f"{name}-by{self.group_size}-of-users{self.pool[0]}-{self.pool[-1]}"

    @property
    def group_count(self) -> int:
        return -(-len(self.pool or ()) // self.group_size)

    def retrainings(self, shard: Shard) -> Iterator[tuple[list[int], int]]:
        """For each of the shard's retrainings, the indices of its users and its number."""
        if self.pool is None:
            return (([index], number) for index, number in shard.slots())
        # Outcomes of one model are not quite independent, so each number has groups of its own.
        drawn = {n: draw_groups(self.pool, self.group_size, self.kind, n) for n in shard.numbers}
        return ((drawn[n][index], n) for index, n in shard.slots())


@dataclass(frozen=True)
class Block:
    """The first `count` retrainings of a series, for the users at `indices`."""

    series: Series
    indices: range
    count: int

    @property
    def whole(self) -> Shard:
        if self.series.pool is None:
            return Shard(self.indices, range(self.count))
        return Shard(range(self.series.group_count), range(self.count), "groups")


def gaps(shard: Shard, present: Container[Slot]) -> list[Shard]:
    """The part of `shard` that is not `present`, as a few shards."""

    def missing_numbers(index: int) -> list[range]:
        runs = groupby(shard.numbers, lambda number: (index, number) in present)
        missing = [list(run) for is_present, run in runs if not is_present]
        return [range(run[0], run[-1] + 1) for run in missing]

    found = []
    for missing, alike in groupby(shard.indices, missing_numbers):
        indices = list(alike)
        rows = range(indices[0], indices[-1] + 1)
        found += [Shard(rows, numbers, shard.unit) for numbers in missing]
    return found


def draw_groups(members: Sequence[int], size: int, *names: str | int) -> list[list[int]]:
    """Split the members at random into the fewest groups of at most `size`, as even as can be."""
    order = random_stream("groups", *names).permutation(members)
    return [sorted(group.tolist()) for group in np.array_split(order, -(-len(members) // size))]
