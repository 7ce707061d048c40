"""Read a data set into ratings with frozen ids, and record where they came from."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from step import Job, step

from contrashift import formats
from contrashift.data.datasets import CLICKS_OF, PLANTED, Copy, files_in
from contrashift.data.files import DataFile, titles_beside
from contrashift.data.planted import planted_ratings
from contrashift.data.ratings import Ratings, require_ratings
from contrashift.errors import InputError
from reproduction.sources import Config, find_user_copy

_log = logging.getLogger("contrashift.preprocess")


def _read(
    config: Config, name: str, settings: dict[str, Any], download: Sequence[Path]
) -> tuple[Ratings, dict[str, Any]]:
    """`download` is the archive and its receipt, unless the data are the user's or generated."""
    if name == PLANTED:
        return planted_ratings(), {"source": "generated", "files": {}}
    if name in CLICKS_OF:
        rated, origin = _read(config, CLICKS_OF[name], settings, download)
        return rated.as_clicks(), origin
    # These load pandas, which the planted data set does without.
    from contrashift.data.prepare import prepare
    from contrashift.data.reading.options import ReadOptions

    copy, origin = _downloaded(name, *download) if download else _users_own(config, name)
    options = ReadOptions(**settings.get("options", {}))
    ratings = prepare(name, copy.ratings, copy.titles, options, settings.get("cut_seed", 0))
    return ratings, origin | {"files": {file.name: file.sha256() for file in copy.files}}


def _downloaded(name: str, archive: Path, receipt: Path) -> tuple[Copy, dict[str, Any]]:
    served = formats.DOWNLOAD.load_json(receipt)
    if DataFile(archive).sha256() != served["sha256"]:
        raise InputError(f"{archive} has changed since it was downloaded: delete it and run again")
    files = files_in(archive, name)
    origin = {"source": served["source"], "archive_sha256": served["sha256"]}
    return Copy(files, titles_beside(files[0])), origin


def _users_own(config: Config, name: str) -> tuple[Copy, dict[str, Any]]:
    copy = find_user_copy(config, name)
    if copy is None:
        raise InputError(f"{name} is neither in the data folder nor among the config's datasets")
    _log.info("%s: reading %s", name, copy.ratings[0])
    # The record is published, so it names no path.
    return copy, {"source": "the user's files"}


@step()
def main(job: Job) -> None:
    dataset, reading = job.wildcards["dataset"], job.settings["reading"]
    ratings, origin = _read(job.config, dataset, reading, job.inputs["download"])
    if dataset in job.config["completion"]["datasets"]:
        require_ratings(ratings.kind, f"completion.datasets: completing {dataset}")
    counts = {"ratings": len(ratings), "users": ratings.n_users, "items": ratings.n_items}
    _log.info("%s: %r; source: %s", dataset, ratings, origin["source"])
    ratings.save(job.output("prepared"))
    how = {key: value for key, value in reading.items() if key != "content" and value != {}}
    record = {"dataset": dataset, **origin, **how, **counts, "fingerprint": ratings.fingerprint}
    formats.DATASET.save_json(job.output("record"), record)
