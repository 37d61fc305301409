"""Who holds the blocks. Here: this process's memory and threads."""

import copy
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import Self, TypeAlias, TypeVar

import numpy as np

from tnframe.backend import Array, backend_of
from tnframe.backend.base import WORKER
from tnframe.backend.threads import reuse_freed_memory, single_threaded
from tnframe.engine.block import Block
from tnframe.engine.layout import Layout
from tnframe.engine.resources import Resources, machine_memory
from tnframe.tables import Rows
from tnframe.tables.pieces import PIECE_ROWS

T = TypeVar("T")
R = TypeVar("R")
Request: TypeAlias = Callable[[Block], tuple[Array, ...]]

_TILE_BYTES = 2**23  # what the Gram kernel takes in each thread


class Holder(ABC):
    """Runs a task on every block, and adds up the answers in block order."""

    n_rows: int
    resources: Resources
    """What it may use, with the size of its cache settled."""

    @abstractmethod
    def total(self, task: Request, batch: np.ndarray | None = None) -> tuple[Array, ...]:
        """The sum of `task(block)` over the blocks, entry by entry, in float64.

        With a `batch` of sorted row numbers, the blocks hold only those rows, and make no draws.
        """

    def map(self, job: Callable[[Self, T], R], items: Sequence[T]) -> list[R]:
        """`job(holder, item)` for each item, at the same time where that is faster."""
        return [job(self, item) for item in items]


def add_up(answers: Iterable[tuple[Array, ...]]) -> tuple[Array, ...]:
    """Add tuples of arrays entry by entry, in order and in float64. Empty ones are skipped."""
    total: tuple[Array, ...] = ()
    for answer in filter(None, answers):
        answer = tuple(backend_of(array).accurate.asarray(array) for array in answer)
        total = tuple(a + b for a, b in zip(total, answer, strict=True)) if total else answer
    return total


class LocalBlocks(Holder):
    """Blocks in this process. Those that do not fit in `max_memory` are rebuilt when asked.

    The `rows` may be a part of a larger table, which starts at its `first_row`.
    """

    def __init__(
        self, rows: Rows, layout: Layout, resources: Resources, first_row: int = 0
    ) -> None:
        reuse_freed_memory()
        self.n_rows, self._in_worker = len(rows), single_threaded(layout.backend)
        self._rows, self._layout, self._first_row = rows, layout, first_row
        self._cuts = layout.cuts(len(rows))
        self.resources = settled(resources, layout, len(rows), machine_memory())
        self._threads, self._capacity, self._side_by_side = share_memory(
            self._cuts, layout, self.resources
        )
        self._kept: dict[int, Block] = {}
        self._stopped = threading.Event()
        # Their threads start on first use, and end when this holder is collected.
        self._lanes = [ThreadPoolExecutor(1, WORKER) for _ in range(self._threads - 1)]

    def total(self, task: Request, batch: np.ndarray | None = None) -> tuple[Array, ...]:
        if self._stopped.is_set():
            raise CancelledError
        if batch is None:
            return self._shared_out(lambda number: task(self._block(number)), len(self._cuts))
        own = _within(batch, self._first_row, self._first_row + self.n_rows)
        if self.n_rows <= PIECE_ROWS:
            return self._shared_out(partial(self._on_some, task, own), len(self._cuts))
        # A batch has only a row or two in each of many blocks, so it gets blocks of its own.
        cuts = self._layout.cuts(len(own)) if len(own) else []
        return self._shared_out(
            lambda number: task(self._layout.block(self._rows[own[cuts[number]]], 0)), len(cuts)
        )

    def map(self, job: Callable[[Self, T], R], items: Sequence[T]) -> list[R]:
        # Whole jobs side by side also share out the solves, which threads over blocks do not.
        workers = min(self._threads, len(items), self._side_by_side)
        if workers < max(2, min(self._threads, len(self._cuts))):
            return super().map(job, items)
        self.total(lambda block: ())
        stopped = threading.Event()
        with ThreadPoolExecutor(workers, WORKER) as pool:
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

    def _shared_out(
        self, answer: Callable[[int], tuple[Array, ...]], count: int
    ) -> tuple[Array, ...]:
        alone = self._threads == 1 or count == 1
        return add_up((map if alone else self._in_order)(answer, range(count)))

    def _on_some(self, task: Request, batch: np.ndarray, number: int) -> tuple[Array, ...]:
        own = _within(batch, self._cuts[number].start, self._cuts[number].stop)
        return task(self._block(number).select(own)) if len(own) else ()

    def _block(self, number: int) -> Block:
        cut = self._cuts[number]
        block = self._kept.get(number) or self._layout.block(
            self._rows[cut], self._first_row + cut.start
        )
        block.lasting = number < self._capacity
        if block.lasting:
            self._kept[number] = block
        return block

    def _in_order(self, function: Callable[[int], R], numbers: Iterable[int]) -> Iterator[R]:
        """Like `Executor.map`, but with only a few answers in memory at a time.

        A block always goes to the same thread, whose freed memory it can then reuse. The calling
        thread takes its share too.
        """
        pending: deque[Callable[[], R]] = deque()
        for number in numbers:
            job, lane = partial(self._in_worker(function), number), number % self._threads
            pending.append(self._lanes[lane - 1].submit(job).result if lane else job)
            if len(pending) > 2 * self._threads:
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()


def settled(resources: Resources, layout: Layout, rows: int, host_memory: int) -> Resources:
    """The resources for this many rows, on a machine with this much memory besides any device's."""
    needed = rows * (layout.features + layout.messages)
    return resources.on_machine(layout.backend.device_memory() or host_memory, needed)


def share_memory(cuts: list[slice], layout: Layout, resources: Resources) -> tuple[int, int, int]:
    """How many threads may work, how many blocks be kept, and how many chains run side by side."""
    count, length = cuts[-1].stop, max(cut.stop - cut.start for cut in cuts)
    block = length * (layout.features + layout.messages)
    temporaries = length * layout.temporaries + _TILE_BYTES
    # A GPU works through one queue, so threads would gain nothing.
    threads = resources.threads if layout.backend.device == "cpu" else 1
    memory = resources.max_memory
    spare, chain = memory - count * layout.features, count * layout.messages
    if spare >= chain + min(threads, len(cuts)) * temporaries:
        return threads, len(cuts), spare // (chain + temporaries)
    # Each thread also works on a block that is not kept.
    threads = min(threads, max(memory // (block + temporaries), 1))
    return threads, (memory - threads * (block + temporaries)) // block, 1


def _within(numbers: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Those of the sorted numbers that lie in a range, counted from its start."""
    return numbers[slice(*np.searchsorted(numbers, [start, stop]))] - start
