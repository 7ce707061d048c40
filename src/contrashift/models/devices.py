"""What a model checks before it imports an engine for the GPU."""

import importlib.util

from contrashift.errors import InputError


def require_torch() -> None:
    if not importlib.util.find_spec("torch"):
        raise InputError("device cuda needs torch: install contrashift[mlp], or set device to cpu")
