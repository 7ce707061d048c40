"""The checks that come before an import of torch or of a GPU's engine."""

import importlib
import importlib.util

from contrashift.errors import InputError

# It comes with torch 2.7. Earlier ones cannot compile the tuples in SVD's kernel.
_OLDEST_TRITON = (3, 3)


def require_torch(purpose: str) -> None:
    if not importlib.util.find_spec("torch"):
        raise InputError(f"{purpose} needs torch, which is missing: install contrashift[mlp]")


def require_cuda() -> None:
    """Raise an error that says what is missing, unless models can be trained on a GPU here."""
    require_torch("device cuda")
    from contrashift.kernels import cuda

    cuda.card()
    if not importlib.util.find_spec("triton"):
        raise InputError(
            "device cuda needs Triton, which comes with torch's CUDA build for Linux: "
            "install that, or set device to cpu"
        )
    version = importlib.import_module("triton").__version__
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_TRITON:
        raise InputError(
            f"device cuda needs a later Triton than {version}: install torch 2.7 or later, or "
            "set device to cpu"
        )
