"""Record a run's config, commit, packages, hardware and data."""

from pathlib import Path
from typing import Any

from step import run_step

from runtime.record import write_record


def main(config: dict[str, Any], data: list[Path], record: Path) -> None:
    write_record(record, config, data)


if __name__ == "__main__":
    run_step(main)
