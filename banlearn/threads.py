"""Threads for work that releases the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from numbers import Integral
from typing import TypeVar

from banlearn.errors import BanlearnError

T = TypeVar("T")
R = TypeVar("R")

LARGE_JOB = 10_000_000  # table cells; below this, starting threads costs more than it saves
CHUNK_THREADS = 4  # each holds a chunk of a file, so more would make memory grow with the cores


def thread_count(n_jobs: int | None, cells: float = float("inf")) -> int:
    """Resolve `n_jobs` for a job over that many table cells. Negative values count back from all cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_jobs is None:
        return cores if cells >= LARGE_JOB else 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise BanlearnError(f"`n_jobs=` must be a whole number other than 0; got {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, cores + 1 + int(n_jobs))


def thread_map(function: Callable[[T], R], items: Iterable[T], threads: int, ahead: int = 64) -> Iterator[R]:
    """Like `map`, in order. Each thread runs at most `ahead` items ahead, which bounds the memory in flight."""
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads * ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
