"""Random streams named by what they are for, so no draw depends on the order of the work."""

import hashlib
import json

import numpy as np


def derive_seed(*names: str | int) -> int:
    """A 32-bit seed that is the same for the same names on every machine."""
    text = json.dumps([str(name) for name in names])
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "big")


def random_stream(*names: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*names))
