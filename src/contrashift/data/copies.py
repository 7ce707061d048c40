"""Finds the files of a data set that the user has, by the keys `datasets` and `data_folder`."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contrashift.data.datasets import DATASETS, find_copy
from contrashift.data.files import DataFile, find_files, titles_beside
from contrashift.errors import InputError

Config = Mapping[str, Any]


@dataclass(frozen=True)
class Copy:
    """A data set's files."""

    ratings: list[DataFile]
    titles: DataFile | None

    @property
    def files(self) -> list[DataFile]:
        return [*self.ratings, self.titles] if self.titles else self.ratings


def find_user_copy(config: Config, name: str) -> Copy | None:
    """None for a data set that is generated or downloaded."""
    if name in config["datasets"]:
        return _configured_copy(config, name)
    if name not in DATASETS:
        return None
    folder = _data_folder(config)
    if folder and (files := find_copy(folder, name)):
        return Copy(files, titles_beside(files[0]) or _netflix_titles(folder, name))
    return None


def _netflix_titles(folder: Path, name: str) -> DataFile | None:
    """This cut keeps the Prize's ids, so any copy of the Prize's titles serves."""
    if name != "netflix-600k":
        return None
    places = (folder / other / "movie_titles.txt" for other in (name, "netflix", "netflix-sample"))
    return next((DataFile(place) for place in places if place.is_file()), None)


def _data_folder(config: Config) -> Path | None:
    named = config["data_folder"] or os.environ.get("CONTRASHIFT_DATA")
    if not named:
        return None
    folder = Path(named).expanduser()
    if not folder.is_dir():
        key = "data_folder" if config["data_folder"] else "CONTRASHIFT_DATA"
        raise InputError(f"{key}: {folder.absolute()} is not a folder")
    return folder


def _configured_copy(config: Config, name: str) -> Copy:
    def find(key: str) -> list[DataFile]:
        path = Path(config["datasets"][name][key]).expanduser()
        try:
            return find_files(path)
        except InputError as error:
            with contextlib.suppress(InputError):
                if folder := _data_folder(config):
                    return find_files(folder / path)
            raise InputError(f"datasets.{name}.{key}: {error}") from None

    ratings = find("ratings")
    has_titles = "titles" in config["datasets"][name]
    return Copy(ratings, find("titles")[0] if has_titles else titles_beside(ratings[0]))
