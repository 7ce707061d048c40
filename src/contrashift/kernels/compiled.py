"""Compiling numba kernels, with a cache that machines of different CPUs can share."""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import caching, serialize

# Part of each folder's name, so that a release without checksums never reads these files.
_CACHE_FORMAT = b"checked"

# A part of a kernel. It allocates nothing, so its arrays need no reference counting.
inlined = numba.njit(forceinline=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True)


def kernel(function: Callable[..., Any], variant: str = "", **options: Any) -> Callable[..., Any]:
    """Compile `function` on its first call. It releases the GIL, so threads run it in parallel.

    numba updates a cache folder's index without a lock, so two writers can leave one's machine
    code under the other's key. Each CPU and `variant` therefore gets a folder of its own. Call a
    kernel with one set of argument types, and name a closure's constants in `variant`.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    users_folder = numba.config.CACHE_DIR
    # A home that is missing, read-only or full costs compile time and changes no result.
    with contextlib.suppress(OSError, RuntimeError):
        folder = _cache_root() / _cpu_key() / f"{_source_key(inspect.getfile(function))}{variant}"
        folder.mkdir(parents=True, exist_ok=True)
        numba.config.CACHE_DIR = str(folder)
        cache = _Cache(function)
        # Where numba cannot write, it turns to folders that other CPUs and variants share.
        if Path(cache.cache_path).is_relative_to(folder):
            compiled._cache = cache
    numba.config.CACHE_DIR = users_folder
    return compiled


class _CheckedCode(caching.CompileResultCacheImpl):
    """Stores machine code with a checksum, since numba would run it even if it is damaged."""

    def reduce(self, compiled: Any) -> tuple[str, bytes]:
        code = serialize.dumps(super().reduce(compiled))
        return _digest(code), code

    def rebuild(self, context: Any, stored: tuple[str, bytes]) -> Any:
        digest, code = stored
        return super().rebuild(context, pickle.loads(code)) if _digest(code) == digest else None


class _Cache(caching.FunctionCache):
    """A cache that never fails: what it cannot load or save is compiled again."""

    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            # A damaged pickle can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Saving reads the index first, which is still damaged if it could not be written.
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


def _cache_root() -> Path:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen) / "contrashift"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "contrashift"


@functools.cache
def _cpu_key() -> str:
    name = numba.config.CPU_NAME or llvm.get_host_cpu_name()
    return f"{name}-{_digest(f'{cpu_features()} {numba.__version__}'.encode())}"


def cpu_features() -> str:
    """The CPU features that kernels are compiled for, as in `+avx2,-avx512f`."""
    return numba.config.CPU_FEATURES or llvm.get_host_cpu_features().flatten()


@functools.cache
def _source_key(file: str) -> str:
    """A hash of a kernel's file and of `simd.py`, an edit to which numba would not notice."""
    simd = Path(__file__).with_name("simd.py")
    return _digest(Path(file).read_bytes() + simd.read_bytes() + _CACHE_FORMAT)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
