"""The functions that span a mode's products, laid out for the Gram kernel.

Over a short range of a column, Q smooth functions are combinations of far fewer, to rounding
error. So a block's rows are sorted by the column and cut into strips, each with a small basis of
its own. The kernel sums over the strip in that basis, and mixes the sums back into all Q.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np

from tnframe.backend import Array, Backend, backend_of

STRIP_ROWS = 256
_MAX_RANK = 48
_SKETCH = np.random.default_rng(0).standard_normal((STRIP_ROWS, _MAX_RANK))
# A strip's basis may leave out this share of the span, per function in it: the span's own rounding.
_ROUNDING = 2e-15


@dataclass(frozen=True, eq=False)
class Tile:
    """The span at some `rows`, as `values` of shape (strips, k, rows in a strip).

    `mixing`, (strips·k, Q), turns those into the span. Without it, one strip holds the span itself.
    """

    rows: slice
    values: Array
    mixing: Array | None = None

    def sums(self, products: Array) -> Array:
        """Σ_n products_n ⊗ span_n over these rows, in float64."""
        xp, count = backend_of(products), len(products)
        strips = products.reshape(count, len(self.values), -1).swapaxes(0, 1)
        sums = xp.accurate.asarray(xp.inner(strips, self.values))
        if self.mixing is None:
            return sums[0]
        return xp.product(sums.swapaxes(0, 1).reshape(count, -1), self.mixing)


@dataclass(frozen=True, eq=False)
class Span:
    """`size` functions of a block's rows. With an `order`, tiles count the rows in that order."""

    size: int
    tiles: tuple[Tile, ...]
    order: Array | None = None

    @classmethod
    def plain(cls, values: Array, step: int) -> Self:
        """The (Q, n) values as they are, in tiles of `step` rows."""
        cuts = (slice(start, start + step) for start in range(0, values.shape[1], step))
        return cls(len(values), tuple(Tile(cut, values[None, :, cut]) for cut in cuts))

    @classmethod
    def compressed(cls, values: np.ndarray, x: np.ndarray, step: int, backend: Backend) -> Self:
        """The (Q, n) values of functions of x, in tiles of up to `step` rows, in whole strips."""
        size, count = values.shape
        order = np.pad(np.argsort(x, kind="stable"), (0, -count % STRIP_ROWS))
        scales = np.sqrt(_squares(values) / count)
        tolerance = max(size * _ROUNDING, np.finfo(backend.dtype).eps / 8)
        tiles, first = [], 0
        for start in range(0, len(order), step):
            ordered = values.take(order[start : start + step], axis=1)
            ordered[:, count - start :] = 0
            for local, mixing in _compress(ordered, scales, tolerance):
                rows = slice(first, first + len(local) * local.shape[2])
                stored = backend.asarray(np.ascontiguousarray(local.swapaxes(1, 2)))
                mixing = None if mixing is None else backend.accurate.asarray(mixing)
                tiles.append(Tile(rows, stored.swapaxes(1, 2), mixing))
                first = rows.stop
        return cls(size, tuple(tiles), order)


def _compress(
    values: np.ndarray, scales: np.ndarray, tolerance: float
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Values and mixing for each run of strips. A strip's basis comes from random sums of its rows.

    Strips that such a basis does not reproduce, as in a long tail, keep their values.
    """
    size, allowed = len(values), tolerance**2 * len(values) * STRIP_ROWS
    scaled = values / (scales + (scales == 0))[:, None]
    strips = scaled.reshape(size, -1, STRIP_ROWS).swapaxes(0, 1)
    bases = np.linalg.qr(strips @ _SKETCH[:, : size // 2 + 5]).Q
    local = bases.swapaxes(1, 2) @ strips
    faithful = _squares(strips - bases @ local).sum(1) <= allowed
    # A function that is zero along a strip, such as another category's, must stay exactly zero.
    bases *= (scales * strips.any(2))[..., None]
    for compressible, run in groupby(range(len(strips)), faithful.__getitem__):
        own = list(run)
        if compressible:
            rank = max(np.flatnonzero(_squares(local[own]).max(0) > allowed), default=0) + 1
            yield local[own, :rank], bases[own, :, :rank].swapaxes(1, 2).reshape(-1, size)
        else:
            yield values[None, :, own[0] * STRIP_ROWS : (own[-1] + 1) * STRIP_ROWS], None


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("...n,...n->...", rows, rows)
