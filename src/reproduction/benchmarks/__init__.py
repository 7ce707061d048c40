"""Our engines, timed beside their peers."""

import importlib.util
import logging
from typing import Any

from contrashift.data.ratings import Ratings


def is_installed(peer: str) -> bool:
    if not (found := importlib.util.find_spec(peer) is not None):
        message = "%s is not installed, so its rows are empty; `make benchmarks` adds it"
        logging.getLogger(__name__).warning(message, peer)
    return found


def cornac_data(ratings: Ratings) -> Any:
    import cornac

    columns = (ratings.users.tolist(), ratings.items.tolist(), ratings.values.tolist())
    return cornac.data.Dataset.from_uir(list(zip(*columns, strict=True)))
