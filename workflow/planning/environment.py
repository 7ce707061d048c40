"""The environment in which steps run."""

import os
import sys
from pathlib import Path

from planning.code import IMPORT_ROOTS


def export_step_environment() -> None:
    """Make `python -m scripts.NAME` mean Snakemake's own Python and this checkout's code."""
    _prepend("PATH", Path(sys.executable).parent)
    _prepend("PYTHONPATH", *IMPORT_ROOTS)
    # Otherwise a folder named `scripts` in the working directory would hide ours.
    os.environ["PYTHONSAFEPATH"] = "1"


def _prepend(variable: str, *folders: Path) -> None:
    present = [os.environ[variable]] if os.environ.get(variable) else []
    os.environ[variable] = os.pathsep.join([*map(str, folders), *present])
