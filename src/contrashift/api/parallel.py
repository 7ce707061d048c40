"""Runs a function over many items in threads. The kernels release the interpreter's lock."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from contrashift.arguments import check_count
from contrashift.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """The given number of threads, or else the cores that this process may use."""
    if threads is not None:
        check_count("threads", threads)
        return threads
    from joblib import cpu_count

    return cpu_count()


def in_batches(
    work: Callable[[Sequence[Item]], Sequence[Result]],
    items: Sequence[Item],
    size: int,
    threads: int,
    doing: str,
    unit: str = "users",
) -> Iterator[Result]:
    """Yield `work`'s results in order. The first item goes alone, to compile the kernels once."""
    if len(items) == 1:
        # Making a pool and a bar would take longer than one user's list.
        yield from work(items)
        return
    batches = [items[start : start + size] for start in range(1, len(items), size)]
    pool = ThreadPoolExecutor(threads)
    first, others = [items[:1]] if items else [], map if threads == 1 else pool.map
    try:
        with progress(doing=doing, unit=unit, total=len(items)) as bar:
            for group, apply in ((first, map), (batches, others)):
                for batch, results in zip(group, apply(work, group), strict=True):
                    bar.update(len(batch))
                    yield from results
    finally:
        pool.shutdown(cancel_futures=True)
