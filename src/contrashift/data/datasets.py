"""The data sets that are known by name, and where the user's copy of each is."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from contrashift.data.files import DataFile, list_files, matching, titles_beside
from contrashift.errors import InputError

PLANTED = "planted"


class Counts(NamedTuple):
    ratings: int
    users: int
    items: int

    def __str__(self) -> str:
        return f"{self.ratings:,} ratings by {self.users:,} users of {self.items:,} items"


@dataclass(frozen=True)
class Dataset:
    """A published data set. `files` are the names that its ratings go by, the preferred first.

    With `are_bounds`, the counts of users and items are not published, and are at most these.
    """

    files: tuple[str, ...]
    counts: Counts
    fingerprint: str | None = None
    are_bounds: bool = False
    clicks: bool = False

    def admits(self, found: Counts) -> bool:
        ratings, users, items = self.counts
        is_within = found.ratings == ratings and found.users <= users and found.items <= items
        return is_within if self.are_bounds else found == self.counts


PRIZE_ARCHIVES = ("training_set.tar*", "nf_prize_dataset.tar*")
FULL_NETFLIX = ("combined_data_*.txt", "mv_*.txt", *PRIZE_ARCHIVES)
DATASETS = {
    "ml-100k": Dataset(
        ("u.data", "ml-100k.inter"),
        Counts(100_000, 943, 1_682),
        "1dc28c9200b95c89a743bbf21da86fcc272af809342cd27b8eded8e22d693923",
    ),
    "ml-1m": Dataset(("ratings.dat",), Counts(1_000_209, 6_040, 3_706)),
    "ml-10m": Dataset(("ratings.dat",), Counts(10_000_054, 69_878, 10_677)),
    "ml-latest-small": Dataset(("ratings.csv",), Counts(100_836, 610, 9_724)),
    "netflix": Dataset(
        ("data_small.csv", *FULL_NETFLIX), Counts(607_803, 10_000, 5_000), are_bounds=True
    ),
    "netflix-600k": Dataset(("ratings.csv",), Counts(611_982, 10_000, 2_945)),
    "netflix-sample": Dataset(("data_sample_medium.txt",), Counts(108_870, 2_120, 3_590)),
    "lastfm-2k": Dataset(("user_artists.dat",), Counts(92_834, 1_892, 17_632), clicks=True),
}
# Data sets in which every rating of another is a click.
CLICKS_OF = {"ml-100k-clicks": "ml-100k"}
BUILT_IN = (*DATASETS, *CLICKS_OF, PLANTED)


@dataclass(frozen=True)
class Copy:
    """The files of a data set."""

    ratings: list[DataFile]
    titles: DataFile | None

    @property
    def files(self) -> list[DataFile]:
        return [*self.ratings, self.titles] if self.titles else self.ratings


def is_dataset_name(source: object) -> bool:
    """Whether this names a built-in data set, and no file or folder has that name."""
    return isinstance(source, str) and source in BUILT_IN and not Path(source).exists()


def copy_in(folder: Path | None, name: str) -> Copy | None:
    """A published data set's files in the data folder, if they are there."""
    if folder and (files := _find_in(folder, name)):
        return Copy(files, titles_beside(files[0]) or _netflix_titles(folder, name))
    return None


def files_in(place: Path, name: str) -> list[DataFile]:
    """The data set's ratings in a folder or zip archive; none if they are not there."""
    files = list_files(place)
    for pattern in DATASETS[name].files:
        if found := matching(files, pattern) or matching(files, f"{pattern}.gz"):
            return found if pattern in FULL_NETFLIX and pattern not in PRIZE_ARCHIVES else found[:1]
    return []


def _find_in(root: Path, name: str) -> list[DataFile]:
    """The user's copy: the folder `name`, or the publisher's archive in or beside that folder.

    Whatever else stands under the name is refused, or other data would be downloaded in its place.
    """
    folder = root / name
    places = [folder, *sorted(folder.glob("*.zip")), root / f"{name}.zip"]
    usable = (p for p in places if p.is_dir() or (p.is_file() and p.suffix == ".zip"))
    if found := next(filter(None, (files_in(place, name) for place in usable)), None):
        return found
    beside = sorted(root.iterdir())
    if name == "netflix" and (prize := matching(list(map(DataFile, beside)), PRIZE_ARCHIVES[1])):
        return prize[:1]
    for path in beside:
        is_empty = path.is_dir() and not any(path.glob("[!.]*"))
        if path.name.lower().partition(".")[0] == name and not is_empty:
            raise InputError(
                f"{path} is not a copy of {name} that can be used: {folder} must hold "
                f"{' or '.join(DATASETS[name].files)}, or a zip archive of that. Put it there, or "
                f"move {path.name} out of the data folder"
            )
    return []


def is_full_netflix(name: str, files: list[DataFile]) -> bool:
    return name == "netflix" and any(matching(files[:1], f"{pattern}*") for pattern in FULL_NETFLIX)


def _netflix_titles(folder: Path, name: str) -> DataFile | None:
    """The titles of netflix-600k, from any copy of the Netflix Prize's, whose ids it keeps."""
    if name != "netflix-600k":
        return None
    places = (folder / other / "movie_titles.txt" for other in (name, "netflix", "netflix-sample"))
    return next((DataFile(place) for place in places if place.is_file()), None)


def data_folder(named: str | None = None) -> Path | None:
    """The folder of the user's copies: the one that the config names, or CONTRASHIFT_DATA."""
    if not (path := named or os.environ.get("CONTRASHIFT_DATA")):
        return None
    folder = Path(path).expanduser()
    if not folder.is_dir():
        key = "data_folder" if named else "CONTRASHIFT_DATA"
        raise InputError(f"{key}: {folder.absolute()} is not a folder")
    return folder
