"""The peak memory of a whole process that loads ratings, completes them and recommends."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from contrashift.completion.api import complete
from contrashift.data.ratings import Ratings

# `ru_maxrss` would carry over the peak of the process that started this one.
_STATUS = Path("/proc/self/status")


def peak_megabytes(ratings: Ratings) -> float:
    """NaN where the system does not say."""
    if not _STATUS.exists():
        return float("nan")
    with tempfile.TemporaryDirectory() as folder:
        ratings.save(path := Path(folder) / "ratings.npz")
        # Not multiprocessing, whose child imports all that the calling script does, torch included.
        return float(subprocess.check_output([sys.executable, "-m", __name__, path]))


def _complete_and_report(path: Path) -> float:
    ratings = Ratings.load(path)
    complete(ratings).top_n(ratings.user_ids[0])
    peak = re.search(r"VmHWM:\s*(\d+) kB", _STATUS.read_text())
    return round(int(peak[1]) * 1024 / 1e6) if peak else float("nan")


if __name__ == "__main__":
    print(_complete_and_report(Path(sys.argv[1])))
