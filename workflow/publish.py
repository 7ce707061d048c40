"""Merge a run's finished settings into results/published, and rebuild its figures and report."""

import argparse
import json
import logging
import sys
from functools import partial
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.errors import ContrashiftError, InputError
from planning.freshness import receipt_matches
from reproduction.publishing.merge import publish
from reproduction.publishing.results_versions import version_of
from reproduction.publishing.settings import finished_settings
from reproduction.report.rebuild import rebuild
from runtime.record import data_records

PUBLISHED = Path("results/published")


def main(run: Path | None, published: Path, force: bool, drop_other_code: bool) -> None:
    if run:
        record = _record(run)
        settings = list(finished_settings(run, partial(_is_current, run, record)))
        if not settings:
            raise InputError(f"{run} holds no finished study or table")
        changed = publish(settings, record, published, force, drop_other_code)
        print("\n".join(f"published: {label}" for label in changed) or "nothing new to publish")
        if not (changed or drop_other_code):
            return
    if note := rebuild(published).version_note:
        print(f"{note} --drop-other-code keeps only the settings of a run's own version.")
    if run and published == PUBLISHED:
        print("Now check the numbers in both READMEs: pytest tests/report/test_write_up.py")


def _is_current(run: Path, record: dict[str, Any], job: str, branch: str) -> bool:
    """Whether a job's results are up to date, and of the version that the run's record names."""
    if not record.keys() & {"results_version", "branch_code"}:
        # The first releases left no receipts.
        return True
    asked = run / "settings" / f"{job.replace('selection_table/', 'choose/')}.json"
    if not asked.exists():
        return False
    version = formats.SETTINGS.load_json(asked).get("results_version", 1)
    return version == version_of(record, branch) and receipt_matches(
        run / "receipts" / f"{job}.json"
    )


def _record(run: Path) -> dict[str, Any]:
    """The record of the latest command. One that has not finished has only `started.json`."""
    paths = [path for path in (run / "run.json", run / "started.json") if path.is_file()]
    if not paths:
        raise InputError(f"{run} has no record of how it was made: run its command once more")
    latest = max(map(formats.RUN.load_json, paths), key=lambda record: record["date"])
    return latest | {"data": latest["data"] or data_records(sorted(run.glob("data/[!.]*.json")))}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="without one, only rebuild")
    parser.add_argument("--published", type=Path, default=PUBLISHED)
    parser.add_argument("--force", type=json.loads, nargs="?", const=True, default=False)
    parser.add_argument("--drop-other-code", action="store_true")
    logging.basicConfig(format="%(message)s")
    try:
        main(**vars(parser.parse_args()))
    except (ContrashiftError, OSError) as error:
        sys.exit(f"error: {error}")
