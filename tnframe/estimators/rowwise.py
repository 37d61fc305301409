"""Predicting a large table piece by piece, and a Dask collection lazily."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from scipy.sparse import issparse

from tnframe.backend import Array, backend_of, is_tensor
from tnframe.distributions import Mixture
from tnframe.engine.pieces import PIECE_ROWS, is_dask, rows_at

F = TypeVar("F", bound=Callable[..., Any])

_PIECE_ENTRIES = 2**21


def rowwise(method: F) -> F:
    """Decorate a method of X whose answer for each row depends on that row alone.

    It may return an array, a tuple of arrays or a `Mixture`.
    """

    @functools.wraps(method)
    def run(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        if is_dask(X):
            return _lazily(self, method.__name__, X, arguments, options)
        shape: tuple[int, ...] = () if issparse(X) else getattr(X, "shape", ())
        step = min(_PIECE_ENTRIES // max(shape[1], 1), PIECE_ROWS) if len(shape) == 2 else 0
        if not step or shape[0] <= step:
            return method(self, X, *arguments, **options)
        wholes: list[Array] = []
        for start in range(0, shape[0], step):
            rows = slice(start, start + step)
            answer = method(self, rows_at(X, rows), *arguments, **options)
            parts = _arrays(answer)
            wholes = wholes or [_room_for(shape[0], part) for part in parts]
            for whole, part in zip(wholes, parts, strict=True):
                whole[rows] = part
        return _shaped_like(answer, wholes)

    return cast(F, run)


def _lazily(
    owner: Any, name: str, X: Any, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    from dask.delayed import delayed

    from tnframe.estimators.partitions import answered_lazily, blank_row

    # A copy, so that a later fit does not change what has yet to be computed.
    frozen = copy.copy(owner)
    if getattr(frozen, "n_jobs", 1) is None:  # Dask already gives each core a partition
        frozen.n_jobs = 1
    answer = functools.partial(_call, frozen, name, arguments, options)
    example = getattr(owner, name)(blank_row(X), *arguments, **options)
    arrays = answered_lazily(answer, X, _arrays(example))
    if isinstance(example, Mixture):
        return delayed(functools.partial(_shaped_like, example))(arrays)
    return _shaped_like(example, arrays)


def _call(
    owner: Any, name: str, arguments: tuple[Any, ...], options: dict[str, Any], X: Any
) -> list[Array]:
    return _arrays(getattr(owner, name)(X, *arguments, **options))


def _arrays(answer: Any) -> list[Array]:
    """An answer's arrays, each with the rows first."""
    if isinstance(answer, Mixture):
        xp, both = backend_of(answer.means), (answer.means, answer.variances)
        shape = np.broadcast_shapes(*(each.shape for each in both))
        return [xp.broadcast_to(each, shape).swapaxes(0, 1) for each in both]
    return list(answer) if isinstance(answer, tuple) else [answer]


def _shaped_like(answer: Any, arrays: Sequence[Array]) -> Any:
    if isinstance(answer, Mixture):
        return Mixture(answer.weights, *(each.swapaxes(0, 1) for each in arrays))
    return tuple(arrays) if isinstance(answer, tuple) else arrays[0]


def _room_for(count: int, part: Array) -> Array:
    shape = (count, *part.shape[1:])
    return part.new_empty(shape) if is_tensor(part) else np.empty(shape, part.dtype)
