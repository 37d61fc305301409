"""Blocks on the workers of a Dask cluster: one shard of neighbouring rows for each worker.

A shard is the result of an ordinary task, and each request names all that it needs. So when a
worker dies, Dask computes its shard again on another, and the answers are the same.
"""

import ctypes
import io
import os
import pickle
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any
from uuid import uuid4

import cloudpickle
import dask.array as da
import numpy as np
from dask import delayed

from tnframe.backend import Array, is_tensor
from tnframe.backend.threads import single_threaded
from tnframe.engine.holders import Holder, LocalBlocks, Request, add_up, settled
from tnframe.engine.layout import Layout
from tnframe.engine.resources import Resources, machine_memory
from tnframe.engine.state import Response
from tnframe.tables import Rows
from tnframe.tables.pieces import PIECE_ROWS, active_client

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # as malloc.h numbers them


class ClusterBlocks(Holder):
    """Rows that are Dask arrays. Each worker adds up its own blocks, and sends one sum."""

    def __init__(self, rows: Rows, layout: Layout, resources: Resources) -> None:
        rows = _canonical(rows)
        self.n_rows, self._client = len(rows), active_client()
        cuts = layout.cuts(len(rows))
        workers = _workers(self._client)[: len(cuts)]
        starts = [cuts[len(cuts) * number // len(workers)].start for number in range(len(workers))]
        least = min(memory for _, _, memory in workers)
        self.resources = settled(resources, layout, len(rows) // len(workers), least)
        self._shards = []
        for (worker, threads, _), (start, stop) in zip(
            workers, pairwise([*starts, len(rows)]), strict=True
        ):
            build = partial(_Shard, layout, start, replace(self.resources, threads=threads))
            shard = delayed(build)(rows[start:stop].delayed())
            self._shards.append((worker, self._client.compute(shard, **_preferring(worker))))

    def total(self, task: Request, batch: np.ndarray | None = None) -> tuple[Array, ...]:
        request, name = _pack((task, batch)), f"tnframe-sum-{uuid4().hex}"
        answers = [
            self._client.submit(
                _Shard.answer, shard, request, key=(name, number), **_preferring(worker)
            )
            for number, (worker, shard) in enumerate(self._shards)
        ]
        return add_up(self._client.gather(answers))


class _Shard:
    """A worker's rows, with their blocks. Dask may move or spill it, which drops only caches."""

    def __init__(self, layout: Layout, first_row: int, resources: Resources, rows: Rows) -> None:
        self._rows, self._layout, self._settings = rows, layout, (first_row, resources)
        self._blocks = LocalBlocks(rows, layout, resources, first_row)
        self._known: dict[bytes, Any] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self._layout, *self._settings, self._rows)

    def __sizeof__(self) -> int:
        return self._rows.X.nbytes + self._rows.y.nbytes + self._rows.weight.nbytes

    def answer(self, request: bytes) -> tuple[Array, ...]:
        with self._lock, single_threaded(self._layout.backend), _keeping_freed_memory():
            earlier, self._known = self._known, {}
            return self._blocks.total(*_Unpacker(request, earlier, self._known).load())


@contextmanager
def _keeping_freed_memory() -> Iterator[None]:
    """Lift, for a while, the setting by which Dask makes glibc return all freed memory at once.

    Under it every temporary is mapped afresh, and page faults take longer than the sums.
    """
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not trim.isdecimal() or platform.libc_ver()[0] != "glibc":
        yield
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_MMAP_THRESHOLD, 2**25)
    mallopt(_TRIM_THRESHOLD, 2**26)
    try:
        yield
    finally:
        mallopt(_MMAP_THRESHOLD, int(os.environ.get("MALLOC_MMAP_THRESHOLD_", 2**17)))
        mallopt(_TRIM_THRESHOLD, int(trim))


def _canonical(rows: Rows) -> Rows:
    """`Rows.canonical`, worked out on a worker."""
    if len(rows) > PIECE_ROWS:
        return rows
    result = delayed(Rows.canonical)(rows.delayed()).persist()
    shape = result.X.shape.compute()
    vector = partial(da.from_delayed, shape=shape[:1], dtype=float)
    facts = {name: vector(result.facts[name]) for name in rows.facts}
    X = da.from_delayed(result.X, shape, float)
    return Rows(X, vector(result.y), vector(result.weight), facts=facts)


def _workers(client: Any) -> list[tuple[str, int, int]]:
    """Each worker's address, threads and memory, once there is a worker."""
    client.wait_for_workers(1)
    return sorted((address, *own) for address, own in client.run(_threads_and_memory).items())


def _threads_and_memory(dask_worker: Any) -> tuple[int, int]:
    return dask_worker.state.nthreads, dask_worker.memory_manager.memory_limit or machine_memory()


def _preferring(worker: str) -> dict[str, Any]:
    return {"workers": [worker], "allow_other_workers": True}


def _pack(root: Any) -> bytes:
    """A pickle in which each array and response is a pickle of its own, for `_Unpacker` to know."""
    file = io.BytesIO()
    _Packer(file, root).dump(root)
    return file.getvalue()


class _Packer(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, root: Any) -> None:
        super().__init__(file)
        self._root = root

    def persistent_id(self, value: Any) -> bytes | None:
        cached = isinstance(value, np.ndarray | Response) or is_tensor(value)
        return _pack(value) if cached and value is not self._root else None


class _Unpacker(pickle.Unpickler):
    """Gives the same objects as last time, for the arrays and responses that have not changed.

    Blocks reuse messages and working targets by identity, which a plain pickle would lose.
    """

    def __init__(self, data: bytes, earlier: dict[bytes, Any], known: dict[bytes, Any]) -> None:
        super().__init__(io.BytesIO(data))
        self._earlier, self._known = earlier, known

    def persistent_load(self, part: bytes) -> Any:
        if part in self._earlier:
            self._known[part] = self._earlier[part]
        elif part not in self._known:
            self._known[part] = _Unpacker(part, self._earlier, self._known).load()
        return self._known[part]
