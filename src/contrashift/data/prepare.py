"""Reads a data set's files, and checks them against what was published."""

from dataclasses import fields, replace
from pathlib import Path

import pandas as pd

from contrashift.data import datasets, netflix
from contrashift.data.datasets import CLICKS_OF, DATASETS, PLANTED, Copy, Counts
from contrashift.data.files import DataFile, titles_beside
from contrashift.data.planted import planted_ratings
from contrashift.data.ratings import Ratings
from contrashift.data.reading.formats import read_file, read_frame
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import ParsedRatings, checked, to_ratings
from contrashift.data.reading.table import Table, join
from contrashift.errors import InputError

_OWN_NAME = "to run on these ratings, list them under another name in the config's `datasets`"
# The options that say what the values mean. The others say how a file is laid out.
_ABOUT_VALUES = ("clicks", "clicks_from", "scale", "duplicates")


def prepare(
    name: str, files: list[DataFile], titles: DataFile | None, options: ReadOptions, cut_seed: int
) -> Ratings:
    """The ratings in the files of a built-in data set, or of one that the config names."""
    return to_ratings(_read(name, Copy(files, titles), options, cut_seed))


def read_named(name: str, options: ReadOptions) -> ParsedRatings:
    """A built-in data set, from CONTRASHIFT_DATA or from the workflow's downloads."""
    for field in fields(options):
        if field.name not in _ABOUT_VALUES and getattr(options, field.name) is not None:
            raise InputError(f"{name} is a built-in data set, so {field.name} does not apply")
    if name == PLANTED:
        return checked(name, read_frame(_planted_frame(), options), options)
    if name in CLICKS_OF:
        if options.clicks is False or options.clicks_from is not None:
            raise InputError(f"{name} holds clicks, and this needs ratings: use {CLICKS_OF[name]}")
        name, options = CLICKS_OF[name], replace(options, clicks=True)
    copy = datasets.copy_in(datasets.data_folder(), name)
    archive = Path("downloads", f"{name}.zip")
    if copy is None and archive.is_file() and (files := datasets.files_in(archive, name)):
        copy = Copy(files, titles_beside(files[0]))
    if copy is None:
        raise InputError(
            f"{name} does not exist here: give the path of your copy, or name the folder that "
            f"holds {name}/ in CONTRASHIFT_DATA"
        )
    return _read(name, copy, options, cut_seed=0)


def count(ratings: Ratings) -> Counts:
    return Counts(len(ratings), ratings.n_users, ratings.n_items)


def _read(name: str, copy: Copy, options: ReadOptions, cut_seed: int) -> ParsedRatings:
    """Read the files. A published data set is checked before any option changes its values."""
    published, titles = DATASETS.get(name), None
    if datasets.is_full_netflix(name, copy.ratings):
        table, titles = _cut(copy.ratings, cut_seed)
    elif published is None:
        table = join(read_file(file, options) for file in copy.ratings)
    else:
        table = join(read_file(file, ReadOptions()) for file in copy.ratings)
        table = replace(table, meaning="amount") if published.clicks else table
        _check_published(name, copy.ratings[0], to_ratings(checked(name, table, ReadOptions())))
    return replace(checked(name, table, options), titles_file=copy.titles or titles)


def _planted_frame() -> pd.DataFrame:
    ratings = planted_ratings()
    items = pd.DataFrame({"item": ratings.item_ids, "title": ratings.titles}).iloc[ratings.items]
    return items.assign(user=pd.Index(ratings.user_ids)[ratings.users], rating=ratings.values)


def _cut(files: list[DataFile], seed: int) -> tuple[Table, DataFile | None]:
    """The cut of the Netflix Prize and any titles in its archive, read one file at a time."""
    cut, parts, titles, seen = netflix.Cut(seed), [], None, 0
    for file in netflix.unpacked(files):
        if file.name == netflix.TITLES:
            titles = file
            continue
        table = read_file(file, ReadOptions())
        seen += len(table.entries)
        parts.append((file.name, replace(table, entries=cut(table.entries))))
    if seen != netflix.FULL_RATINGS:
        raise InputError(
            f"{files[0]} and the files beside it hold {seen:,} ratings, and the Netflix Prize has "
            f"{netflix.FULL_RATINGS:,}; {_OWN_NAME}"
        )
    return join(part for _, part in sorted(parts, key=lambda named: named[0])), titles


def _check_published(name: str, file: DataFile, ratings: Ratings) -> None:
    published = DATASETS[name]
    if not published.admits(count(ratings)):
        fewer = ", or fewer users and items" if published.are_bounds else ""
        expected = f"{published.counts}{fewer}"
        raise InputError(f"{file} has {count(ratings)}; {name} has {expected}; {_OWN_NAME}")
    if published.fingerprint not in (None, ratings.fingerprint):
        raise InputError(f"{file} differs from {name} in its ratings or their order; {_OWN_NAME}")
