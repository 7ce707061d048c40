"""Worker processes that never outlive the one that started them."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any


def in_processes(function: Callable[..., Any], jobs: Iterable[tuple], count: int) -> list[Any]:
    """`function(*job)` for each job, in order, in `count` workers that stay for the next call."""
    from joblib import Parallel, delayed

    # A worker gets its job only once it has started, so it must watch from the start.
    watching = {"initializer": _end_with, "initargs": (os.getpid(),)}
    return Parallel(count, max_nbytes=None, **watching)(delayed(function)(*job) for job in jobs)


def end_workers() -> None:
    import multiprocessing

    from joblib.externals.loky import get_reusable_executor

    if any(child.name.startswith("LokyProcess") for child in multiprocessing.active_children()):
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """End this worker when its parent ends, since a parent that is killed cannot do so."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
