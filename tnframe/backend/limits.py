"""A limit on a library's threads that several of our own threads may hold at once."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

WORKER = "tnframe"
"""How the names of our own worker threads begin."""


class SharedLimit:
    """`apply` limits a library, and returns the function that undoes what it did.

    The first holder's is kept, since later ones only see the limit, and the last holder calls it.
    If the library keeps its limit `per_thread`, every thread but our workers calls it on leaving.
    """

    def __init__(self, apply: Callable[[], Callable[[], None]], per_thread: bool = False) -> None:
        self._apply, self._per_thread = apply, per_thread
        self._lock = threading.Lock()
        self._holders: set[int] = set()
        self._restore: Callable[[], None] = lambda: None

    @contextmanager
    def held(self) -> Iterator[None]:
        """The limit, for the length of a block."""
        thread = threading.current_thread()
        if id(thread) in self._holders:
            yield
            return
        with self._lock:
            restore = self._apply()
            self._restore = self._restore if self._holders else restore
            self._holders.add(id(thread))
        try:
            yield
        finally:
            with self._lock:
                self._holders.remove(id(thread))
                if not self._holders or (self._per_thread and not thread.name.startswith(WORKER)):
                    self._restore()
