"""Threads over row blocks, with the libraries' own threads held to one.

NumPy, SciPy and torch each bring a thread pool, and these fight when used together. One BLAS
thread per block is faster, and makes results independent of the number of threads.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from numbers import Integral

import numpy as np
from joblib import cpu_count

from tnframe.backend.base import Backend
from tnframe.backend.on_numpy import NumpyBackend

_lock = threading.Lock()


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every usable core, -2 all but one, and so on."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    wanted = -1 if n_jobs is None else int(n_jobs)
    return wanted if wanted > 0 else max(1, cpu_count() + 1 + wanted)


@contextmanager
def single_threaded(backend: Backend) -> Iterator[None]:
    """Limit BLAS (and torch) to one thread, and restore them afterwards.

    Some libraries keep the limit per thread, so worker threads enter this too. A library that is
    at one thread already is left alone, so that of several users only the first restores it.
    """
    with ExitStack() as stack:
        with _lock:
            stack.enter_context(NumpyBackend().one_thread())
            if backend.name != NumpyBackend.name:
                stack.enter_context(backend.one_thread())
        yield


def reuse_freed_memory() -> None:
    """Make glibc keep freed arrays of up to 31 MB, by freeing one such block.

    Otherwise every temporary of a sweep is mapped afresh, and page faults take a third of the time.
    """
    np.empty(31 * 2**20, dtype=np.uint8)
