"""A shard: some users, by their place in the study's order, and some of each one's removals."""

import re
from dataclasses import dataclass
from typing import Self

SHARD_PATTERN = r"users(\d+)-(\d+)_numbers(\d+)-(\d+)"


@dataclass(frozen=True)
class Shard:
    places: range
    numbers: range

    @classmethod
    def parse(cls, name: str) -> Self | None:
        match = re.fullmatch(SHARD_PATTERN, name)
        if not match:
            return None
        first_place, last_place, first_number, last_number = map(int, match.groups())
        return cls(range(first_place, last_place + 1), range(first_number, last_number + 1))

    @property
    def name(self) -> str:
        places, numbers = self.places, self.numbers
        return f"users{places[0]}-{places[-1]}_numbers{numbers[0]}-{numbers[-1]}"

    def __len__(self) -> int:
        return len(self.places) * len(self.numbers)

    def overlaps(self, other: "Shard") -> bool:
        return _overlap(self.places, other.places) and _overlap(self.numbers, other.numbers)


def _overlap(a: range, b: range) -> bool:
    return max(a.start, b.start) < min(a.stop, b.stop)
