"""Who holds the blocks. Here: this process's memory and threads."""

import copy
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Self, TypeAlias, TypeVar

from tnframe.backend import Array, Backend, backend_of
from tnframe.backend.threads import reuse_freed_memory, single_threaded
from tnframe.engine.block import Block

T = TypeVar("T")
R = TypeVar("R")
Task: TypeAlias = Callable[[Block], tuple[Array, ...]]


class Holder(ABC):
    """Runs a task on every block, and adds up the answers in block order."""

    n_rows: int

    @abstractmethod
    def total(self, task: Task) -> tuple[Array, ...]:
        """The sum of `task(block)` over the blocks, entry by entry, in float64."""

    def map(self, job: Callable[[Self, T], R], items: Sequence[T]) -> list[R]:
        """`job(holder, item)` for each item, at the same time where that is faster."""
        return [job(self, item) for item in items]


def add_up(answers: Iterable[tuple[Array, ...]]) -> tuple[Array, ...]:
    """Add tuples of arrays entry by entry, in order and in float64."""
    total: tuple[Array, ...] = ()
    for answer in answers:
        answer = tuple(backend_of(array).accurate.asarray(array) for array in answer)
        total = tuple(a + b for a, b in zip(total, answer, strict=True)) if total else answer
    return total


class LocalBlocks(Holder):
    """Blocks in this process. `capacity` of them fit in memory; the rest are rebuilt when asked.

    `capacity` may exceed the number of blocks, and then leaves room for chains side by side.
    """

    def __init__(
        self,
        makers: Sequence[Callable[[], Block]],
        n_rows: int,
        capacity: int,
        threads: int,
        backend: Backend,
    ) -> None:
        reuse_freed_memory()
        self.n_rows, self._in_worker = n_rows, single_threaded(backend)
        self._makers, self._capacity, self._threads = makers, capacity, threads
        self._kept: dict[int, Block] = {}
        self._stopped = threading.Event()
        # Its threads start on first use, and end when this holder is collected.
        self._pool = ThreadPoolExecutor(threads, "tnframe")

    def total(self, task: Task) -> tuple[Array, ...]:
        if self._stopped.is_set():
            raise CancelledError
        numbers = range(len(self._makers))
        if self._threads == 1 or len(numbers) == 1:
            return add_up(task(self._block(number)) for number in numbers)
        return add_up(self._in_order(lambda number: task(self._block(number)), numbers))

    def map(self, job: Callable[[Self, T], R], items: Sequence[T]) -> list[R]:
        # Whole jobs side by side also share out the solves, which threads over blocks do not.
        workers = min(self._threads, len(items), self._capacity // len(self._makers))
        if workers < max(2, min(self._threads, len(self._makers))):
            return super().map(job, items)
        self.total(lambda block: ())
        stopped = threading.Event()
        with ThreadPoolExecutor(workers, "tnframe") as pool:
            try:
                return list(
                    pool.map(self._in_worker(lambda item: job(self._fork(stopped), item)), items)
                )
            finally:  # after Ctrl-C or an error, the other jobs end at their next request
                stopped.set()

    def _fork(self, stopped: threading.Event) -> Self:
        other = copy.copy(self)
        other._kept = {number: block.fork() for number, block in self._kept.items()}
        other._threads, other._stopped = 1, stopped
        return other

    def _block(self, number: int) -> Block:
        block = self._kept.get(number) or self._makers[number]()
        if number < self._capacity:
            self._kept[number] = block
        return block

    def _in_order(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Like `Executor.map`, but with only a few answers in memory at a time."""
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(self._pool.submit(self._in_worker(function), item))
            if len(pending) > 2 * self._threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
