"""How every benchmark times a piece of work, and states it beside a peer's."""

import math
import re
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

# `ru_maxrss` would carry over the peak of the process that started this one.
_STATUS = Path("/proc/self/status")


def fastest(
    run: Callable[[], object], repeats: int, clock: Callable[[], float] = time.process_time
) -> float:
    """The seconds of the quickest run, which is the one that was least disturbed.

    They are this process's CPU time. Work on several threads or in another process needs the
    clock `time.perf_counter`.
    """
    return min(timeit.repeat(run, timer=clock, repeat=repeats, number=1))


def beside_peer(peer: str, seconds: float, peer_seconds: float) -> dict[str, Any]:
    """The columns of `benchmarks.csv` that compare two times."""
    ratio = peer_seconds / seconds
    return {"peer": peer, "seconds": seconds, "peer_seconds": peer_seconds, "ratio": ratio}


def peak_megabytes_of(program: str, *arguments: str | Path) -> float:
    """Run Python code, which may use `sys` and `pathlib`, in a new process. NaN if unknown."""
    report = f"print(pathlib.Path('{_STATUS}').read_text())" if _STATUS.exists() else ""
    code = "\n".join(["import pathlib, sys", program, report])
    # Not multiprocessing, whose child imports all that the calling script does, torch included.
    output = subprocess.check_output([sys.executable, "-c", code, *arguments])
    peak = re.search(rb"VmHWM:\s*(\d+) kB", output)
    return round(int(peak[1]) * 1024 / 1e6) if peak else math.nan
