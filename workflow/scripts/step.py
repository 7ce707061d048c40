"""Runs a script's `main` as a Snakemake job, with its log, its receipt and its usage.

Scripts import this module first, since it puts our packages on the path.
"""

import logging
import os
import re
import resource
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_STARTED = time.monotonic()
_ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(_ROOT / "src"), str(_ROOT / "workflow")]

from contrashift import formats  # noqa: E402
from contrashift.errors import ContrashiftError  # noqa: E402
from planning.freshness import digests_of  # noqa: E402


@dataclass(frozen=True)
class Job:
    """The files and values that a rule gives its script, under the names that they have there."""

    inputs: Mapping[str, list[Path]]
    outputs: Mapping[str, list[Path]]
    # The content of the input `settings`, which planning/settings.py writes.
    settings: Mapping[str, Any] = field(default_factory=dict)
    wildcards: Mapping[str, str] = field(default_factory=dict)
    params: Mapping[str, Any] = field(default_factory=dict)
    config: Mapping[str, Any] = field(default_factory=dict)
    threads: int = 1

    def input(self, name: str) -> Path:
        (path,) = self.inputs[name]
        return path

    def output(self, name: str) -> Path:
        (path,) = self.outputs[name]
        return path


# It may return files that its receipt should list beside the job's inputs.
Main = Callable[[Job], Iterable[Path] | None]


def step(on_screen: bool = False, with_receipt: bool = True) -> Callable[[Main], Main]:
    """Mark a script's `main`. Under Snakemake it is called at once, so it must stand last."""

    def mark(main: Main) -> Main:
        if main.__module__ == "__main__":
            _run(main, on_screen, with_receipt)
        return main

    return mark


def _run(main: Main, on_screen: bool, with_receipt: bool) -> None:
    snakemake = sys.modules["__main__"].snakemake
    log = snakemake.log[0]
    _log_to(log, on_screen)
    if snakemake.resources.get("gpu"):
        # Imported here, since it takes a quarter of a second.
        from runtime.cards import claim_card

        claim_card()
    # A user's own code may import modules that are named like our scripts, such as `score`.
    sys.path[:] = [each for each in sys.path if not Path(each).resolve().match("workflow/scripts")]
    try:
        job = _job_of(snakemake)
        if not with_receipt:
            main(job)
            return
        receipt = _beside_log(log, "receipts", ".json")
        receipt.unlink(missing_ok=True)
        inputs = (file for files in job.inputs.values() for file in files)
        # Files from elsewhere, such as the user's data, are described in the settings.
        files = digests_of((file for file in inputs if file.parts[0] == "results"), receipt)
        files |= digests_of(main(job) or (), receipt)
        formats.RECEIPT.save_json(receipt, {"files": files})
        _write_usage(_beside_log(log, "usage", ".tsv"))
    except (ContrashiftError, OSError) as error:
        logging.error("error: %s", error)
        sys.exit(1)


def _job_of(snakemake: Any) -> Job:
    inputs, outputs = _paths_by_name(snakemake.input), _paths_by_name(snakemake.output)
    settings = formats.SETTINGS.load_json(*inputs["settings"]) if "settings" in inputs else {}
    wildcards, params = dict(snakemake.wildcards.items()), dict(snakemake.params.items())
    return Job(inputs, outputs, settings, wildcards, params, snakemake.config, snakemake.threads)


def _paths_by_name(files: Any) -> dict[str, list[Path]]:
    return {
        name: [Path(given)] if isinstance(given, str) else [Path(file) for file in given]
        for name, given in files.items()
    }


def _log_to(path: str, on_screen: bool) -> None:
    file = Path(path).open("w", buffering=1, encoding="utf-8")  # noqa: SIM115
    screen = logging.StreamHandler(os.fdopen(os.dup(2), "w"))
    if os.isatty(2):
        # Erase the run's progress bar from the line. Its next update draws it again.
        screen.setFormatter(logging.Formatter("\r\033[K%(message)s"))
    if not on_screen:
        # Warnings reach the screen too; Snakemake itself shows the log of a step that fails.
        screen.addFilter(lambda record: record.levelno == logging.WARNING)
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    handlers = [logging.StreamHandler(file), screen]
    logging.basicConfig(format="%(message)s", handlers=handlers, force=True)
    logging.getLogger("contrashift").setLevel(logging.INFO)


def _write_usage(path: Path) -> None:
    """Write the job's time and peak memory. A rule's `benchmark:` would cost a tenth of a core."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    row = f"{time.monotonic() - _STARTED:.2f}\t{megabytes:.0f}\t{time.process_time():.2f}"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"s\tmax_rss\tcpu_time\n{row}\n", "utf-8")


def _beside_log(log: str, folder: str, suffix: str) -> Path:
    return Path(re.sub(r"(results/[^/]+)/logs/", rf"\1/{folder}/", log)).with_suffix(suffix)
