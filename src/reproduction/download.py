"""Downloads a data set from the first source that serves a true copy."""

import http.client
import logging
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from contrashift.data.datasets import DATASETS, files_in
from contrashift.data.files import DataFile
from contrashift.errors import InputError
from contrashift.storage import written_whole
from reproduction.sources import Source

_log = logging.getLogger(__name__)

_MAX_BYTES = 500_000_000
_SECONDS_BETWEEN_REPORTS = 2
_PIP_SECONDS = 300


class _SourceError(Exception):
    """A source failed to serve the data set. If `is_temporary`, asking again may help."""

    def __init__(self, reason: object, is_temporary: bool = False) -> None:
        super().__init__(reason)
        self.is_temporary = is_temporary


def download(
    name: str,
    sources: Sequence[Source],
    archive: Path,
    timeout: float = 10,
    attempts: int = 3,
    pause: float = 1,
) -> Source:
    """Write the verified archive, and return the source that served it.

    Every source is tried before any is tried again, so one that is down delays others once.
    """
    failures: dict[Source, _SourceError] = {}
    for attempt in range(attempts):
        waiting = [s for s in sources if s not in failures or failures[s].is_temporary]
        time.sleep(pause * attempt if waiting else 0)
        for source in waiting:
            try:
                _fetch(name, source, archive, timeout)
            except _SourceError as failure:
                _log.warning("%s: %s failed: %s", name, source, failure)
                failures[source] = failure
            else:
                _log.info("%s: served by %s", name, source)
                return source
    tried = "".join(f"\n  {source}: {failure}" for source, failure in failures.items())
    raise InputError(
        f"no source served {name}:{tried}\nFetch {sources[0].address} another way, put it (or "
        f"its file {DATASETS[name].files[0]}) in a folder DATA/{name}/, and name DATA in "
        "CONTRASHIFT_DATA or in the config's data_folder."
    )


def _fetch(name: str, source: Source, archive: Path, timeout: float) -> None:
    _log.info("%s: trying %s", name, source)
    with written_whole(archive) as scratch:
        (_fetch_wheel if source.is_wheel else _fetch_address)(source.address, scratch, timeout)
        if source.sha256 is None:
            _check_content(name, scratch)
        elif (seen := DataFile(scratch).sha256()) != source.sha256:
            raise _SourceError(f"its sha256 is {seen}, not {source.sha256}")


def _fetch_address(address: str, target: Path, timeout: float) -> None:
    request = urllib.request.Request(address, headers={"User-Agent": "contrashift"})
    with target.open("wb") as file:
        try:
            with urllib.request.urlopen(request, timeout=timeout) as response:
                _copy(response, file)
        except urllib.error.HTTPError as error:
            raise _SourceError(
                error, is_temporary=error.code >= 500 or error.code in (408, 429)
            ) from None
        except (OSError, http.client.HTTPException) as error:
            raise _SourceError(getattr(error, "reason", error), is_temporary=True) from None


def _copy(response: http.client.HTTPResponse, file: IO[bytes]) -> None:
    total, reported = response.length, time.monotonic()
    while block := response.read1(1 << 20):
        file.write(block)
        if file.tell() > _MAX_BYTES:
            raise _SourceError(f"it sent more than {_MAX_BYTES:,} bytes")
        if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS or file.tell() == total:
            reported = time.monotonic()
            _log.info("  %.1f MB%s", file.tell() / 1e6, f" of {total / 1e6:.1f}" if total else "")
    if total and file.tell() < total:
        raise _SourceError(
            f"it broke off after {file.tell():,} of {total:,} bytes", is_temporary=True
        )


def _fetch_wheel(requirement: str, target: Path, timeout: float) -> None:
    """Download with pip, which knows the user's index and proxy. Nothing is installed or run."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pip", "download", requirement, "--dest", folder]
        command += ["--no-deps", "--only-binary=:all:", "--no-input", "--disable-pip-version-check"]
        command += ["--retries=1", f"--timeout={timeout}"]
        try:
            pip = subprocess.run(command, capture_output=True, text=True, timeout=_PIP_SECONDS)
        except subprocess.TimeoutExpired:
            raise _SourceError("pip timed out", is_temporary=True) from None
        wheels = list(Path(folder).glob("*.whl"))
        if pip.returncode or not wheels:
            raise _SourceError(pip.stderr.strip().rpartition("\n")[2], is_temporary=True)
        shutil.copyfile(wheels[0], target)


def _check_content(name: str, archive: Path) -> None:
    """Check an archive that has no published checksum by its counts."""
    from contrashift.data.prepare import prepare
    from contrashift.data.reading.options import ReadOptions

    try:
        if not (files := files_in(archive, name)):
            raise _SourceError(f"the archive lacks {DATASETS[name].files[0]}")
        prepare(name, files, None, ReadOptions(), cut_seed=0)
    except InputError as error:
        raise _SourceError(str(error).replace(str(archive), "the archive")) from None
