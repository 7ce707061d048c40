"""When a job runs again, decided from the content of `results/` and not from Snakemake's notes.

A step's settings are a file under `settings/`, which is one of its inputs. Each job leaves a
receipt with the digests of its inputs, and runs again once any of them is different.

Snakemake deletes a job's outputs before it runs the job. So a costly job has only its receipt as an
output, which also lists the files with its results; the library's store decides what to compute.
"""

import functools
import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.errors import InputError

ROOT = Path(__file__).resolve().parents[2]
# Newer than every result. As an input it makes a job run, unless it is marked as ancient.
NOW = ".snakemake/contrashift-now"


def touch_now(run: Path) -> None:
    """Make `NOW` the newest file. Its content changes too, or Snakemake would ignore that."""
    Path(NOW).parent.mkdir(exist_ok=True)
    Path(NOW).write_text(uuid.uuid4().hex, "utf-8")
    now = Path(NOW).stat().st_mtime
    # Results from a machine whose clock is ahead would otherwise always seem up to date.
    for path in run.rglob("*.*"):
        with suppress(OSError):
            if path.stat().st_mtime > now + 1:
                os.utime(path, (now - 1, now - 1))


def settings_match(path: str, settings: Mapping[str, Any]) -> bool:
    try:
        return formats.SETTINGS.load_json(Path(path)) == json.loads(json.dumps(settings))
    except InputError:
        return False


def digests_of(files: Iterable[Path], receipt: Path) -> dict[str, str]:
    """Each file's digest by its path from the receipt, so that a run can be copied or renamed."""
    return {os.path.relpath(file, receipt.parent): files_digest([file]) for file in sorted(files)}


def receipt_matches(receipt: Path) -> bool:
    """Whether every file that the receipt lists is still as it was."""
    try:
        listed = formats.RECEIPT.load_json(receipt)["files"].items()
        return all(_digest(os.path.normpath(receipt.parent / f)) == digest for f, digest in listed)
    except (InputError, OSError):
        return False


@functools.cache
def _digest(file: str) -> str:
    """A file's digest, cached since many receipts list the same ratings and model."""
    return files_digest([Path(file)])


def files_digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
