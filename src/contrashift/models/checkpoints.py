"""Which epochs of a training are kept as checkpoints."""

import numpy as np

_MOST = 20
_BYTES = 400e6


def kept_epochs(epochs: int, bytes_each: int) -> list[int]:
    """The epochs to keep, counted from 0: all if they fit, else evenly spaced to the last."""
    count = int(np.clip(_BYTES // bytes_each, 1, min(epochs, _MOST)))
    return [(n * epochs) // count - 1 for n in range(1, count + 1)]
