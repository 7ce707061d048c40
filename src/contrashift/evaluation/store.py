"""Retrainings on disk. What a file says about itself decides whether it is reused.

An outcome is reused if it comes from that very model and removed the same ratings.
"""

import hashlib
import json
import time
import uuid
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.evaluation.judges import Judge, Masking
from contrashift.evaluation.outcomes import (
    Outcome,
    pack_outcomes,
    require_repeatable,
    retrain,
    unpack_outcomes,
)
from contrashift.evaluation.removals import Group
from contrashift.evaluation.shards import Series, Shard, gaps
from contrashift.models.base import Model
from contrashift.models.own import OwnSettings
from contrashift.models.registry import family_of
from contrashift.own_code import imports_digest
from contrashift.progress import progress
from contrashift.storage import skipped_if_unreadable

# The outcomes of one retraining, one for each user who shares it.
Retrained = list[Outcome]
# Stored retrainings, each with its file and the key that it is looked up by.
_Stored = Iterator[tuple[Path, Hashable, Retrained]]

_EXPLANATIONS = "explanations"
# A GPU trains thousands of models in the time of one, so a small batch would not be quicker.
_FIRST_BATCH_ON_A_GPU = 10_000
# Headers that early releases wrote lack these keys.
_FIRST_CODE = {"version": 1, "imports": None}
# What an own model can read beyond the ratings' fingerprint. Before this key was stored, models
# could read no such data, so a file that lacks it fits whatever the data now hold.
_EXTRA_DATA = "times and non-clicks"


class Store:
    """The retrainings of one model, or of the `judge` that stands in for it.

    With `save_every` seconds, work is saved in batches of about that length as it is done.
    Otherwise each call saves once. `used` collects the files that hold what was asked for.
    """

    def __init__(
        self,
        folder: Path,
        model: Model,
        judge: Judge | None = None,
        *,
        threads: int = 1,
        save_every: float | None = None,
    ) -> None:
        self.folder, self.model, self.judge, self.threads = folder, model, judge or model, threads
        self.source = {"model": self.judge.fingerprint, **_code_of(model)}
        if isinstance(model.settings, OwnSettings):
            self.source[_EXTRA_DATA] = _digest_of_extra_data(model.ratings)
        self.used: set[Path] = set()
        self._save_every, self._is_masking = save_every, isinstance(judge, Masking)
        self._is_checked = self._is_masking
        first_batch = _FIRST_BATCH_ON_A_GPU if model.settings.get("device") == "cuda" else threads
        self._batch_size = first_batch if save_every else 2**62

    def shard(
        self, series: Series, shard: Shard, groups: Sequence[Group], compute: bool = False
    ) -> list[Retrained]:
        """The outcomes of `groups`, which are the shard's retrainings in order."""
        folder = self.folder / "outcomes" / series.name
        wanted = dict(zip(shard.slots(), groups, strict=True))
        found = self._find(wanted, self._stored_slots(folder, series, shard), folder, compute)
        missing = gaps(shard, found)
        with self._progress(series.kind, len(wanted), len(found)) as bar:
            while missing:
                piece, *rest = missing.pop(0).split(self._batch_size)
                missing[:0] = rest
                done = self._retrain([wanted[slot] for slot in piece.slots()])
                self._save(folder / f"{piece.name}.npz", series.name, done)
                found.update(zip(piece.slots(), done, strict=True))
                bar.update(len(done))
        return [found[slot] for slot in wanted]

    def any_removals(
        self,
        folder: Path,
        groups: Sequence[Group],
        compute: bool = False,
        kind: str = _EXPLANATIONS,
    ) -> list[Retrained]:
        """The outcomes of `groups`, found by what they remove. Their numbers must differ."""
        wanted = {_key(group): group for group in groups}
        found = self._find(wanted, self._stored_groups(folder), folder, compute)
        missing = [key for key in wanted if key not in found]
        for batch in self._batches(kind, missing, len(found)) if compute else ():
            done = self._retrain([wanted[key] for key in batch])
            self._save(folder / f"{digest([self.source, batch])}.npz", _EXPLANATIONS, done)
            found.update(zip(batch, done, strict=True))
        return [found[_key(group)] for group in groups]

    def _find(
        self, wanted: Mapping[Any, Group], stored: _Stored, folder: Path, compute: bool
    ) -> dict[Any, Retrained]:
        """The stored outcomes that removed just what is wanted. Unless `compute`, all must be."""
        found = {}
        for path, key, outcomes in stored:
            if key in wanted and key not in found and _key_of(outcomes) == _key(wanted[key]):
                found[key] = outcomes
                self.used.add(path)
        if len(found) < len(wanted) and not compute:
            raise InputError(
                f"{len(wanted) - len(found)} retrainings are missing from {folder}, or are of "
                "another model or other removals: run again to compute them"
            )
        return found

    def _stored_groups(self, folder: Path) -> _Stored:
        for path in sorted(folder.glob("[!.]*.npz")):
            for _, shared in groupby(self._load(path), lambda each: each.removal.number):
                outcomes = list(shared)
                yield path, _key_of(outcomes), outcomes

    def _stored_slots(self, folder: Path, series: Series, wanted: Shard) -> _Stored:
        """A file's name says which retrainings it claims to hold, so few files are opened."""
        for path in sorted(folder.glob("[!.]*.npz")):
            shard = Shard.parse(path.stem)
            if shard and shard.fits(series) and shard.overlaps(wanted):
                outcomes = iter(self._load(path))
                for slot, (users, _) in zip(shard.slots(), series.retrainings(shard), strict=True):
                    yield path, slot, list(islice(outcomes, len(users)))

    def _load(self, path: Path) -> list[Outcome]:
        with skipped_if_unreadable():
            header, arrays = formats.OUTCOMES.load(path)
            is_of_folder = header["series"] in (path.parent.name, _EXPLANATIONS)
            found = {"model": header["model"]} | {
                key: header.get(key, first) for key, first in _FIRST_CODE.items()
            }
            if _EXTRA_DATA in self.source:
                found[_EXTRA_DATA] = header.get(_EXTRA_DATA, self.source[_EXTRA_DATA])
            if is_of_folder and found == self.source:
                return unpack_outcomes(arrays)
        return []

    def _save(self, path: Path, series: str, done: Sequence[Retrained]) -> None:
        formats.OUTCOMES.save(
            path, self.source | {"series": series}, pack_outcomes([*chain(*done)])
        )
        self.used.add(path)

    def _retrain(self, groups: Sequence[Group]) -> list[Retrained]:
        if not self._is_checked:
            require_repeatable(self.judge, groups[0][0].user)
            self._is_checked = True
        with self._batch(len(groups)):
            outcomes = iter(retrain(self.judge, groups, self.threads))
        return [list(islice(outcomes, len(group))) for group in groups]

    def _batches(self, kind: str, keys: Sequence[Any], reused: int = 0) -> Iterator[list[Any]]:
        rest = iter(keys)
        with self._progress(kind, reused + len(keys), reused) as bar:
            while batch := list(islice(rest, self._batch_size)):
                yield batch
                bar.update(len(batch))

    def _progress(self, kind: str, total: int, reused: int) -> Any:
        doing, unit = ("masking", "masks") if self._is_masking else ("retraining", "models")
        return progress(doing=f"{doing} ({kind})", unit=unit, total=total, reused=reused)

    @contextmanager
    def _batch(self, count: int) -> Iterator[None]:
        """Time a batch, and double the size of later ones while they are quick."""
        started = time.monotonic()
        yield
        settings = self.model.settings
        if settings.get("digest") and imports_digest(settings["fit"]) != self.source["imports"]:
            raise InputError(
                f"a module that {settings['fit']} imports was edited during the run: run again"
            )
        is_quick = self._save_every and time.monotonic() - started < self._save_every / 2
        if is_quick and 2 * count > self._batch_size:
            self._batch_size *= 2


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:16]


def _code_of(model: Model) -> dict[str, Any]:
    """The versions of the code that retrains a model, which its fingerprint does not cover."""
    settings, imports = model.settings, None
    if isinstance(settings, OwnSettings):
        # A function that came from no file cannot be recognised again, so nothing of it is reused.
        imports = imports_digest(settings.fit) if settings.digest else uuid.uuid4().hex
    return {"version": family_of(model.name, settings).version, "imports": imports}


def _digest_of_extra_data(ratings: Ratings) -> str:
    arrays = (ratings.times, ratings.non_clicks)
    return digest([a if a is None else hashlib.sha256(a.tobytes()).hexdigest() for a in arrays])


def _key(group: Group) -> Hashable:
    return tuple((each.user, each.seed, *each.removed.tolist()) for each in group)


def _key_of(outcomes: Retrained) -> Hashable:
    return _key([each.removal for each in outcomes])
