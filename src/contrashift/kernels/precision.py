"""Keeping a caller's choice of a lower precision in torch from changing a model."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch


@contextmanager
def full_precision() -> Iterator[None]:
    """No autocast, TF32 or bfloat16 in this block. The caller's settings return after it."""
    with _PRODUCTS, torch.autocast("cuda", enabled=False), torch.autocast("cpu", enabled=False):
        yield


class _SharedByThreads:
    """Holds torch's global precision at float32 for as long as any thread is inside."""

    def __init__(self) -> None:
        self._lock, self._inside, self._reset = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._reset.enter_context(_float32_products())
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._reset.close()


_PRODUCTS = _SharedByThreads()


@contextmanager
def _float32_products() -> Iterator[None]:
    # Newer versions of torch have a setting for each backend too, and refuse to read the overall
    # one while those contradict it.
    backends: list[Any] = []
    if hasattr(torch.backends, "fp32_precision"):
        backends = [getattr(torch.backends, name).matmul for name in ("cuda", "mkldnn")]
    of_backends = [backend.fp32_precision for backend in backends]
    for backend in backends:
        backend.fp32_precision = "ieee"
    overall = torch.get_float32_matmul_precision()
    try:
        torch.set_float32_matmul_precision("highest")
        yield
    finally:
        torch.set_float32_matmul_precision(overall)
        for backend, precision in zip(backends, of_backends, strict=True):
            # A value that was inherited from a broader setting must go on following it.
            backend.fp32_precision = "none"
            if backend.fp32_precision != precision:
                backend.fp32_precision = precision
