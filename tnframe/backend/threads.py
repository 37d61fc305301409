"""Threads over row blocks, with the libraries' own threads held to one.

NumPy, SciPy and torch each bring a thread pool, and these fight when used together. One BLAS
thread per block is faster, and makes results independent of the number of threads.
"""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral

from joblib import cpu_count

from tnframe.backend.base import Backend
from tnframe.backend.on_numpy import NumpyBackend

_lock = threading.Lock()
_users: Counter[str] = Counter()
_restore: dict[str, Callable[[], object]] = {}


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every usable core, -2 all but one, and so on."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    wanted = -1 if n_jobs is None else int(n_jobs)
    return wanted if wanted > 0 else max(1, cpu_count() + 1 + wanted)


@contextmanager
def single_threaded(backend: Backend) -> Iterator[None]:
    """Limit BLAS (and torch) to one thread. The last of several concurrent users restores them."""
    libraries = {"numpy": NumpyBackend(), backend.name: backend}
    with _lock:
        for name, library in libraries.items():
            if not _users[name]:
                _restore[name] = library.limit_threads()
            _users[name] += 1
    try:
        yield
    finally:
        with _lock:
            for name in libraries:
                _users[name] -= 1
                if not _users[name]:
                    _restore.pop(name)()
