"""Arrays with more rows than memory: in a mapped file, or on a Dask cluster.

The functions here take such an array or a plain one, and answer with the same kind. So the code
that checks, scales and summarises a table is written once, for one piece of rows.
"""

import mmap
import sys
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import Any, Self, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

T = TypeVar("T")

PIECE_ROWS = 2**16
_MERGED_AT_ONCE = 32
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Deferred(NDArrayOperatorsMixin):
    """An array whose rows are computed by `read(index)` each time that they are asked for.

    Indexing gives up to 65,536 rows as a NumPy array, and more as another of these. Any other use
    reads the whole array, so that a plugin written for NumPy still works.
    """

    def __init__(self, read: Callable[[Any], Any], count: int) -> None:
        self._read = read
        self.shape = (count, *np.shape(read(slice(0, 1)))[1:])
        self.ndim = len(self.shape)

    @classmethod
    def of(cls, array: Any) -> Self:
        """The rows of an array, or of a pandas series or frame."""
        return cls(lambda index: rows_at(array, index), len(array))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            span = range(len(self))[index]
            if len(span) <= PIECE_ROWS:
                return self._read(index)
            return Deferred(lambda own: self._read(_positions(span, own)), len(span))
        if isinstance(index, tuple) or np.ndim(index) != 1:
            return np.asarray(self)[index]
        index = np.asarray(index)
        positions = np.flatnonzero(index) if index.dtype == bool else index
        if len(positions) <= PIECE_ROWS:
            return self._read(positions)
        return Deferred(lambda own: self._read(positions[own]), len(positions))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._read(slice(None)), dtype, copy=copy or None)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*map(loaded, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(np.asarray(self[:1] if name == "dtype" else self), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (np.asarray(self),)


def is_dask(value: Any) -> bool:
    """Whether `value` is a Dask collection. Never imports Dask."""
    return type(value).__module__.partition(".")[0] == "dask"


def active_client() -> Any:
    """The current `distributed.Client`."""
    try:
        return sys.modules["distributed"].get_client()
    except (KeyError, ValueError) as error:
        raise ValueError(
            "Fitting a Dask collection needs an active distributed.Client, which tnframe's 'dask' "
            "extra installs. Start or connect one first, or pass X.compute() to fit in memory."
        ) from error


def is_mapped(array: Any) -> bool:
    """Whether `array` is a memory-mapped array, or a view of one."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def rows_at(table: Any, index: Any) -> Any:
    """The rows of an array or a frame at these positions."""
    return getattr(table, "iloc", table)[index]


def loaded(array: Any) -> Any:
    """The array in this process's memory."""
    if is_dask(array):
        return array.compute(optimize_graph=False)
    return np.asarray(array) if isinstance(array, Deferred) else array


def true_rows(mask: Any) -> Any:
    """An index of the rows where `mask` holds, which several arrays can share."""
    return mask if is_dask(mask) else np.flatnonzero(fold(np.asarray, np.concatenate, mask))


def selected(array: Any, index: Any) -> Any:
    """`array[index]`, with a known length."""
    if not is_dask(array):
        return array[loaded(index)]
    part = array[index]
    return persisted(part).compute_chunk_sizes() if np.isnan(part.shape[0]) else part


def share_of(like: Any, start: float, stop: float) -> Any:
    """An index of the rows of an array whose places, in a fixed shuffle of [0, 1), lie in a range.

    Row i has the place i·φ mod 1. So every range takes its share of any stretch of rows, and of
    every kth row: neither a sorted table nor a periodic one can bias it.
    """

    def within(numbers: Any) -> Any:
        places = numbers * _GOLDEN_RATIO % 1
        return (start <= places) & (places < stop)

    if not is_dask(like):
        return true_rows(
            transformed(within, Deferred(partial(_positions, range(len(like))), len(like)))
        )
    import dask.array as da

    return da.arange(len(like), chunks=like.chunks[:1]).map_blocks(within, dtype=bool)


def transformed(function: Callable[[Any], np.ndarray], array: Any) -> Any:
    """`function(array)`, for a function that takes each row by itself."""
    if isinstance(array, Deferred):
        return Deferred(lambda index: function(array._read(index)), len(array))
    if not is_dask(array):
        return function(array)
    import dask.array as da

    first = function(loaded(array[:1]))
    axes, own = "ijk"[: first.ndim], "ijk"[: array.ndim]
    width = dict(zip(axes[1:], first.shape[1:], strict=True))
    settings = {"concatenate": True, "adjust_chunks": width, "meta": first[:0]}
    return da.blockwise(function, axes, array, own, **settings)


def combined(function: Callable[[Any, Any], np.ndarray], first: Any, second: Any) -> Any:
    """As `transformed`, for two vectors that are held alike, and a result of floats."""
    if isinstance(first, Deferred):
        return Deferred(lambda index: function(first._read(index), second._read(index)), len(first))
    if not is_dask(first):
        return function(first, second)
    return in_pieces(first).map_blocks(function, in_pieces(second), dtype=float)


def fold(summarize: Callable[..., T], merge: Callable[[list[T]], T], *arrays: Any) -> T:
    """Summarise each piece of 65,536 rows of the arrays, and merge the summaries.

    The pieces and the order of merging are fixed, so the result is the same however the rows are
    held. On a cluster, only the last summary leaves the workers.
    """
    if not any(map(is_dask, arrays)):
        starts = range(0, len(arrays[0]) or 1, PIECE_ROWS)
        parts = (summarize(*(each[at : at + PIECE_ROWS] for each in arrays)) for at in starts)
        return merged(parts, merge)
    from dask import delayed

    pieces = zip(*(chunks_of(in_pieces(each)) for each in arrays), strict=True)
    task = delayed(summarize)
    return merged((task(*piece) for piece in pieces), delayed(merge)).compute(optimize_graph=False)


def merged(parts: Iterable[T], merge: Callable[[list[T]], T]) -> T:
    """Merge in a tree, so that few parts are in one place at a time."""
    parts = iter(parts)
    level = [merge(group) for group in iter(lambda: list(islice(parts, _MERGED_AT_ONCE)), [])]
    return level[0] if len(level) == 1 else merged(level, merge)


def in_pieces(array: Any) -> Any:
    """A Dask array whose chunks are the pieces of `fold`."""
    import dask.array as da

    return da.asarray(array).rechunk((PIECE_ROWS, *[-1] * (array.ndim - 1)), method="tasks")


def chunks_of(array: Any) -> list[Any]:
    """A Dask array's chunks, as delayed values.

    Nothing here optimises a graph: the same arrays enter many, and the scheduler cannot bear one
    task being fused in two ways.
    """
    return list(array.to_delayed(optimize_graph=False).ravel())


def persisted(array: Any) -> Any:
    """A Dask array, computed into the workers' memory."""
    return array.persist(optimize_graph=False)


def extremes(X: Any) -> np.ndarray:
    """(2, columns): each column's least and greatest value, or NaN if it has none."""
    return fold(_extremes, lambda parts: _extremes(np.concatenate(parts)), X)


def _extremes(X: np.ndarray) -> np.ndarray:
    return np.stack([np.fmin.reduce(X), np.fmax.reduce(X)])


def _positions(span: range, index: Any) -> np.ndarray:
    own = range(len(span))[index] if isinstance(index, slice) else None
    numbers = index % len(span) if own is None else np.arange(own.start, own.stop, own.step)
    return span.start + span.step * numbers
