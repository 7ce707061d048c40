"""Merge a run's finished settings into results/published, and rebuild its figures and report."""

from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.errors import InputError
from contrashift.report.publishing.merge import publish
from contrashift.report.publishing.rebuild import rebuild
from contrashift.report.publishing.settings import finished_settings
from planning.record import data_records
from scripts.step import run_step


def main(run: Path, published: Path = Path("results/published"), force: bool = False) -> None:
    settings = list(finished_settings(run))
    if not settings:
        raise InputError(f"{run} holds no finished study or table")
    changed = publish(settings, _record(run), published, force)
    print("\n".join(f"published: {label}" for label in changed) or "nothing new to publish")
    if changed:
        rebuild(published)


def _record(run: Path) -> dict[str, Any]:
    """The latest command's. One that is still at work, or was cut short, has only its start."""
    paths = [path for path in (run / "run.json", run / "started.json") if path.is_file()]
    if not paths:
        raise InputError(f"{run} has no record of how it was made: run its command once more")
    latest = max(map(formats.RUN.load_json, paths), key=lambda record: record["date"])
    return latest | {"data": latest["data"] or data_records(sorted(run.glob("data/[!.]*.json")))}


if __name__ == "__main__":
    run_step(main)
