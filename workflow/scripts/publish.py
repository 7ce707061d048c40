"""Merge a run's finished settings into results/published, and rebuild its figures and report."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from contrashift import formats
from contrashift.errors import InputError
from contrashift.report.publishing.merge import publish
from contrashift.report.publishing.rebuild import rebuild
from contrashift.report.publishing.settings import finished_settings
from planning.record import write_record
from scripts.step import run_step

_LATE_RECORD = "The run had no record. This is the machine and commit that published it."


def main(
    run: Path, published: Path = Path("results/published"), allow_smaller: bool = False
) -> None:
    settings = list(finished_settings(run))
    if not settings:
        raise InputError(f"{run} holds no finished study or table")
    changed = publish(settings, _record(run), published, allow_smaller)
    print("\n".join(f"published: {label}" for label in changed) or "nothing new to publish")
    if changed:
        rebuild(published)


def _record(run: Path) -> dict[str, Any]:
    """A run that has reached no target yet has no record, and its config cannot be known."""
    if (run / "run.json").is_file():
        return formats.RUN.load_json(run / "run.json")
    print(f"warning: {run} has no run.json; recording this machine and commit", file=sys.stderr)
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "run.json")
        write_record(path, {}, sorted(run.glob("data/[!.]*.json")))
        return formats.RUN.load_json(path) | {"note": _LATE_RECORD}


if __name__ == "__main__":
    run_step(main)
