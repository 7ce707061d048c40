"""Reads a series of retrainings back from its shards: each exactly once, or not at all."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

from contrashift.errors import InputError
from contrashift.models.base import Model
from contrashift.storage import LaterVersionError
from contrashift.studies.contra.outcomes import Outcome, load_outcomes
from contrashift.studies.contra.shard import Shard


def gather_outcomes(
    folder: Path, model: Model, users: Sequence[int], first_place: int, count: int
) -> list[list[Outcome]]:
    """The first `count` outcomes of each user. `first_place` is `users[0]`'s in the study's order.

    The folder is named for its series. Shards of other users alone are not opened.
    """
    wanted = Shard(range(first_place, first_place + len(users)), range(count))
    found: dict[tuple[int, int], tuple[Outcome, Path]] = {}
    user_at = dict(zip(wanted.places, users, strict=True))
    for path, shard in _shard_files(folder, wanted):
        for outcome in _load_shard(path, shard, model, user_at):
            key = (outcome.removal.user, outcome.removal.number)
            if key in found:
                raise InputError(f"{path} repeats retrainings of {found[key][1]}: delete one")
            found[key] = (outcome, path)
    _refuse_missing(folder, wanted, users, set(found))
    return [[found[user, number][0] for number in range(count)] for user in users]


def _shard_files(folder: Path, wanted: Shard) -> Iterator[tuple[Path, Shard]]:
    for path in sorted(folder.glob("[!.]*.npz")):
        shard = Shard.parse(path.stem)
        if shard is None:
            raise InputError(f"{path} is foreign: no shard has such a name; delete it")
        if shard.overlaps(wanted):
            yield path, shard


def _load_shard(
    path: Path, shard: Shard, model: Model, user_at: Mapping[int, int]
) -> list[Outcome]:
    """Planning trusts a shard's name, so a shard must hold just what its name says."""
    try:
        outcomes = load_outcomes(path, model, path.parent.name)
    except LaterVersionError:
        raise
    except InputError as error:
        raise InputError(f"{error}; delete it and run again") from error
    named = product(shard.places, shard.numbers)
    if len(outcomes) != len(shard) or not all(
        each.removal.number == number and each.removal.user == user_at.get(place, each.removal.user)
        for each, (place, number) in zip(outcomes, named, strict=True)
    ):
        raise InputError(
            f"{path} is foreign: it holds other retrainings than its name says; "
            "delete it and run again"
        )
    return outcomes


def _refuse_missing(
    folder: Path, wanted: Shard, users: Sequence[int], found: set[tuple[int, int]]
) -> None:
    pairs = product(zip(wanted.places, users, strict=True), wanted.numbers)
    missing = [(place, number) for (place, user), number in pairs if (user, number) not in found]
    if missing:
        places, numbers = zip(*missing, strict=True)
        span = Shard(range(min(places), max(places) + 1), range(min(numbers), max(numbers) + 1))
        raise InputError(f"{len(missing)} retrainings are missing from {folder}, in {span.name}")
