"""Read a data set into ratings with frozen ids, and record where they came from."""

import json
import logging
import os
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.data.copies import PLACES_VARIABLE, Copy, find_user_copy
from contrashift.data.datasets import PLANTED, files_in
from contrashift.data.files import DataFile, titles_beside
from contrashift.data.planted import planted_ratings
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from scripts.step import run_step

_log = logging.getLogger("contrashift.preprocess")


def main(
    dataset: str, settings: dict[str, Any], download: list[Path], ratings: Path, record: Path
) -> None:
    if dataset == PLANTED:
        prepared, origin = planted_ratings(), {"source": "generated", "files": {}}
    else:
        copy, origin = _downloaded(dataset, *download) if download else _users_own(dataset)
        prepared = _read(dataset, copy, settings)
        origin["files"] = {file.name: file.sha256() for file in copy.files}
    counts = {"ratings": len(prepared), "users": prepared.n_users, "items": prepared.n_items}
    _log.info("%s: %r; source: %s", dataset, prepared, origin["source"])
    prepared.save(ratings)
    how = {key: value for key, value in settings.items() if key != "content" and value != {}}
    formats.DATASET.save_json(
        record, {"dataset": dataset, **origin, **how, **counts, "fingerprint": prepared.fingerprint}
    )


def _downloaded(dataset: str, archive: Path, receipt: Path) -> tuple[Copy, dict[str, Any]]:
    served = formats.DOWNLOAD.load_json(receipt)
    if DataFile(archive).sha256() != served["sha256"]:
        raise InputError(f"{archive} has changed since it was downloaded: delete it and run again")
    files = files_in(archive, dataset)
    origin = {"source": served["source"], "archive_sha256": served["sha256"]}
    return Copy(files, titles_beside(files[0])), origin


def _users_own(dataset: str) -> tuple[Copy, dict[str, Any]]:
    places = json.loads(os.environ[PLACES_VARIABLE])
    copy = find_user_copy(places, dataset)
    if copy is None:
        raise InputError(f"{dataset} is neither in the data folder nor among the config's datasets")
    _log.info("%s: reading %s", dataset, copy.ratings[0])
    # The record is published, so it names no path.
    return copy, {"source": "the user's files"}


def _read(dataset: str, copy: Copy, settings: dict[str, Any]) -> Ratings:
    # These load pandas, which the planted data set does without.
    from contrashift.data.prepare import prepare
    from contrashift.data.reading.options import ReadOptions

    options = ReadOptions(**settings.get("options", {}))
    return prepare(dataset, copy.ratings, copy.titles, options, settings.get("cut_seed", 0))


if __name__ == "__main__":
    run_step(main)
