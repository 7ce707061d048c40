"""Compiling numba kernels, with a cache that machines of different CPUs can share."""

import functools
import hashlib
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba


def kernel(function: Callable[..., Any], variant: str = "", **options: Any) -> Callable[..., Any]:
    """Compile `function` on its first call. It releases the GIL, so threads run it in parallel.

    numba updates a cache folder's index without a lock, so two writers can leave one's machine
    code under the other's key. Each CPU and `variant` therefore gets a folder of its own. Call a
    kernel with one set of argument types, and name a closure's constants in `variant`.
    """
    folder = _cache_root() / _cpu_key() / f"{_source_key(inspect.getfile(function))}{variant}"
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        compile_ = numba.njit(cache=_writable(folder), nogil=True, error_model="numpy", **options)
        return compile_(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def _cache_root() -> Path:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen) / "contrashift"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "contrashift"


def _writable(folder: Path) -> bool:
    """A read-only home costs compile time and changes no result."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


@functools.cache
def _cpu_key() -> str:
    name = numba.config.CPU_NAME or llvm.get_host_cpu_name()
    features = numba.config.CPU_FEATURES or llvm.get_host_cpu_features().flatten()
    return f"{name}-{_digest(f'{features} {numba.__version__}'.encode())}"


@functools.cache
def _source_key(file: str) -> str:
    """numba does not notice an edit to the vector operations that a kernel inlines."""
    return _digest(Path(file).read_bytes() + Path(__file__).with_name("simd.py").read_bytes())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
