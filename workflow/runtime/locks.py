"""Removes the lock that a killed run left, when it is certain that the run is dead.

Snakemake's lock does not say whose it is. So each run also holds a `flock` on a file that is
named for its host, and the kernel lets go of that however the run ends.
"""

import atexit
import contextlib
import fcntl
import os
import socket
import sys
import time
import uuid
from pathlib import Path

from runtime.record import output_of

_MARKS = Path(".snakemake/contrashift-runs")
_LOCKS = Path(".snakemake/locks")
# A run takes its lock within this time of its start.
_PLANNING_SECONDS = 3600


class RunMark:
    """Shows other runs in this folder that this one is alive, until it ends."""

    def __init__(self) -> None:
        _MARKS.mkdir(parents=True, exist_ok=True)
        name = f"{uuid.uuid4().hex[:8]}@{socket.gethostname()}"
        self.path = _MARKS.absolute() / f".{name}"
        atexit.register(lambda: self.path.unlink(missing_ok=True))
        self._descriptor = os.open(self.path, os.O_CREAT | os.O_RDWR, 0o666)
        # On a disk without `flock` the mark stays hidden, and no lock is ever removed.
        with contextlib.suppress(OSError):
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            self.path = self.path.rename(self.path.with_name(name))

    def note_cluster(self, submitted_from: str) -> None:
        """Note the folder by which SLURM knows this run's jobs, since they may outlive it."""
        os.write(self._descriptor, os.fsencode(submitted_from))
        os.fsync(self._descriptor)


def clear_stale_lock(own: RunMark, results: Path) -> None:
    """Remove a dead run's lock, or say why it stays and so makes Snakemake refuse this run."""
    locks = list(_LOCKS.glob("*.lock"))
    marks = [path for path in _MARKS.glob("[!.]*") if path.name != own.path.name]
    if not locks:
        _remove([mark for mark in marks if _is_over(mark)])
    elif reason := _reason_to_keep(marks):
        print(f"This folder is locked: {reason}.", file=sys.stderr)
    else:
        _remove([*locks, *marks, *results.rglob(".*.partial")])
        print("Removed the lock of a run that was killed.", file=sys.stderr)


def _reason_to_keep(marks: list[Path]) -> str | None:
    cure = "run `snakemake --unlock` (with your --directory, if any) and start again"
    if any(_is_here(mark) and _is_held(mark) for mark in marks):
        return "another run is at work in it. Do not unlock it; wait for that run, or stop it"
    if hosts := [_host(mark) for mark in marks if not _is_here(mark)]:
        return f"a run was started on {hosts[0]}. If it has ended, {cure}"
    if not marks:
        return f"a run did not end cleanly, or is still at work. If it has ended, {cure}"
    folders = {os.fsdecode(mark.read_bytes()) for mark in marks} - {""}
    return _queued_jobs(folders, cure) if folders else None


def _queued_jobs(folders: set[str], cure: str) -> str | None:
    queue = output_of("squeue", "--me", "--noheader", "--format=%i %Z")
    if queue is None:
        return f"a killed run may have left jobs in the queue. If none is there, {cure}"
    jobs = (line.split(" ", 1) for line in queue.splitlines())
    own = os.environ.get("SLURM_JOB_ID")
    ours = " ".join(job for job, folder in jobs if job != own and folder in folders)
    if not ours:
        return None
    return f"a killed run left jobs in the queue. Wait for them or `scancel {ours}`, and rerun"


def _is_over(mark: Path) -> bool:
    """Whether a run that holds no lock has ended."""
    try:
        age = time.time() - mark.stat().st_mtime
    except FileNotFoundError:
        return True
    return not _is_held(mark) if _is_here(mark) else age > _PLANNING_SECONDS


def _host(mark: Path) -> str:
    return mark.name.partition("@")[2]


def _is_here(mark: Path) -> bool:
    """Whether the mark is this host's. Some cluster disks show a `flock` to no other host."""
    return _host(mark) == socket.gethostname()


def _is_held(mark: Path) -> bool:
    try:
        with mark.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return True
    return False


def _remove(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
