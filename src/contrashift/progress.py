"""The one progress bar: drawn at a terminal, and elsewhere logged a few times a minute."""

import io
import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 15


class _ToLog(io.TextIOBase):
    def write(self, text: str) -> int:
        if line := text.strip():
            log.info("%s", line)
        return len(text)


def progress(
    items: Iterable | None = None,
    *,
    doing: str,
    unit: str,
    total: int | None = None,
    reused: int = 0,
) -> tqdm:
    """Iterate over it, or enter it with a `total` and call `update(n)`.

    `reused` of the total were done before, as by a run that was stopped.
    """
    look: dict[str, Any] = {"delay": 1, "disable": None}
    if log.isEnabledFor(logging.INFO) and not sys.stderr.isatty():
        line = "{desc}: {n:,} of {total:,}{unit}{postfix} [{elapsed}<{remaining}]"
        look = {"file": _ToLog(), "bar_format": line, "position": 0, "miniters": 1}
        look["mininterval"] = _SECONDS_BETWEEN_LINES
    note: Any = f"{reused:,} reused" if reused else None
    return tqdm(
        items, doing, total, leave=False, unit=f" {unit}", initial=reused, postfix=note, **look
    )
