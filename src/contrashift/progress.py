"""The one progress bar: on standard error, only at a terminal, and only for work that lasts."""

from collections.abc import Iterable

from tqdm import tqdm


def progress(
    items: Iterable | None = None, *, doing: str, unit: str, total: int | None = None
) -> tqdm:
    """Iterate over it, or enter it with a `total` and call `update(n)`."""
    return tqdm(items, doing, total, unit=f" {unit}", disable=None, leave=False, delay=1)
