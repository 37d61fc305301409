"""Answering a long table a batch of rows at a time, on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tnframe.backend import Array, backend_of
from tnframe.backend.base import WORKER
from tnframe.backend.threads import reuse_freed_memory, single_threaded

T = TypeVar("T")

_BATCH_ROWS = 4096
_GPU_BATCH_ROWS = 2**18


def in_batches(function: Callable[[Array], T], X: Array, threads: int = 1) -> list[T]:
    """The function's answers for successive batches of the rows."""
    reuse_freed_memory()
    xp = backend_of(X)
    # A short table is cut finer, to give every thread work. The cuts must not follow the threads.
    step = _BATCH_ROWS if len(X) > 4 * _BATCH_ROWS else _BATCH_ROWS // 4
    step = step if xp.device == "cpu" else _GPU_BATCH_ROWS
    batches = [X[start : start + step] for start in range(0, len(X), step)]
    with single_threaded(xp):
        if threads == 1 or len(batches) == 1 or xp.device != "cpu":
            return [function(batch) for batch in batches]
        with ThreadPoolExecutor(threads, WORKER) as pool:
            return list(pool.map(single_threaded(xp)(function), batches))
