"""The Netflix Prize's layout: a `movieid:` line, then `customer,rating,date` lines."""

import re
import tarfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from contrashift.arrays import Bools
from contrashift.data.files import DataFile, readable
from contrashift.data.reading.text import check_size
from contrashift.errors import InputError
from contrashift.seeds import random_stream

TITLES = "movie_titles.txt"
FULL_RATINGS = 100_480_507
# About 10,000 of the users and 5,000 of the movies, the shape of Cornac's subset.
_SHARES = {"user": 10_000 / 480_189, "item": 5_000 / 17_770}
_LARGEST_ID = 2_649_429

_FIRST_MOVIE = re.compile(rb"\s*\d+:[ \t]*\n")
_MOVIE = re.compile(rb"\n(\d+):[ \t]*(?=\n)")
_ROW_START = re.compile(rb"\n(?![ \t]*(?:\n|\Z))")


def has_movie_lines(text: bytes) -> bool:
    return _FIRST_MOVIE.match(text) is not None


def flatten(text: bytes) -> bytes:
    """The same lines as CSV: each rating starts with its movie, and the movies' lines are blank."""
    above, *parts = _MOVIE.split(b"\n" + text)
    blocks = zip(parts[::2], parts[1::2], strict=True)
    return b"\n".join([above, *(_ROW_START.sub(b"\n%b," % m, block) for m, block in blocks)])[1:]


def unpacked(files: list[DataFile]) -> Iterator[DataFile]:
    """The files, and in place of one of the Prize's tar archives, its movies' files and titles."""
    for file in files:
        if ".tar" not in file.name:
            yield file
            continue
        with readable(file), file.stored() as stream:
            yield from _members(file, stream, "r|*")


def _members(archive: DataFile, stream: Any, mode: Any) -> Iterator[DataFile]:
    """The archive's movies and titles, read in one pass and held in memory."""
    with tarfile.open(fileobj=stream, mode=mode) as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            name, content = PurePosixPath(member.name).name, tar.extractfile(member)
            if name == "training_set.tar":
                yield from _members(archive, content, "r|")
            elif content and (name == TITLES or re.fullmatch(r"mv_\d+\.txt", name)):
                check_size(archive, 0, member.size)
                yield DataFile(archive.path, member.name, content.read())


class Cut:
    """Keeps the ratings that a random share of the users gave to a random share of the movies.

    One draw for each possible id makes the cut the same however the ratings are split into files.
    """

    def __init__(self, seed: int) -> None:
        self._kept = {
            axis: random_stream("netflix cut", axis, seed).random(_LARGEST_ID + 1) < share
            for axis, share in _SHARES.items()
        }

    def __call__(self, entries: pd.DataFrame) -> pd.DataFrame:
        kept = entries[self._keeps(entries, "user") & self._keeps(entries, "item")]
        return kept.assign(**{axis: kept[axis].cat.remove_unused_categories() for axis in _SHARES})

    def _keeps(self, entries: pd.DataFrame, axis: str) -> Bools:
        column = entries[axis].cat
        try:
            kept = self._kept[axis][column.categories.astype(np.int64)]
        except (IndexError, OverflowError, ValueError):
            raise InputError(f"these are not the Netflix Prize's {axis} ids") from None
        return kept[column.codes]
