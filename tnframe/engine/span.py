"""The functions that span a mode's products, laid out for the Gram kernel.

Over a short range of a column, Q smooth functions are combinations of far fewer, to rounding
error. So a block's rows are sorted by the column and cut into strips, each with a small basis of
its own. The kernel sums over the strip in that basis, and mixes the sums back into all Q.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np

from tnframe.backend import Array, Backend, backend_of, row_products

STRIP_ROWS = 256
_MAX_RANK = 48
_SKETCH = np.random.default_rng(0).standard_normal((STRIP_ROWS, _MAX_RANK))
# A strip's basis may leave out this share of the span, per function in it: the span's own rounding.
_ROUNDING = 2e-15


@dataclass(frozen=True, eq=False)
class Tile:
    """The span at some `rows`, as `values` of shape (strips, k, rows in a strip).

    `mixing`, (Q, strips·k), turns those into the span. Without it, one strip holds the span itself.
    A span that `leads` is multiplied out with the first factors, and otherwise it is the matrix
    product's second operand, and stored by columns.
    """

    rows: slice
    values: Array
    leads: bool
    mixing: Array | None = None

    def sums(self, factors: Sequence[Array]) -> Array:
        """Σ_n span_n ⊗ a_n ⊗ b_n ⊗ ... for factors at these rows, as (Q, the rest), in float64."""
        xp, (strips, rank, length) = backend_of(self.values), self.values.shape

        def cut(factor: Array) -> Array:
            return factor.reshape(-1, strips, length).swapaxes(0, 1)

        if self.leads:
            first = self.values[:, :, None] * cut(row_products(factors[:-1]))[:, None]
            sums = xp.inner(first.reshape(strips, -1, length), cut(factors[-1]))
        else:
            sums = xp.inner(cut(row_products(factors)), self.values).swapaxes(1, 2)
        sums = xp.accurate.asarray(sums.reshape(strips * rank, -1))
        return sums if self.mixing is None else self.mixing @ sums


@dataclass(frozen=True, eq=False)
class Span:
    """Q functions of a block's rows. With an `order`, tiles count the rows in that order."""

    tiles: tuple[Tile, ...]
    order: Array | None = None

    @classmethod
    def plain(cls, values: Array, step: int, leads: bool) -> Self:
        """The (Q, n) values as they are, in tiles of `step` rows."""
        values = values if leads else backend_of(values).by_columns(values)
        cuts = (slice(start, start + step) for start in range(0, values.shape[1], step))
        return cls(tuple(Tile(cut, values[None, :, cut], leads) for cut in cuts))

    @classmethod
    def compressed(
        cls, values: np.ndarray, x: np.ndarray, step: int, leads: bool, backend: Backend
    ) -> Self:
        """The (Q, n) values of functions of x, in tiles of up to `step` rows, in whole strips."""
        values, (size, count) = np.asarray(values, float), values.shape
        order = np.pad(np.argsort(x, kind="stable"), (0, -count % STRIP_ROWS))
        scales = np.sqrt(_squares(values) / count)
        tolerance = max(size * _ROUNDING, np.finfo(backend.dtype).eps / 8)
        tiles, first = [], 0
        for start in range(0, len(order), step):
            ordered = values.take(order[start : start + step], axis=1)
            ordered[:, count - start :] = 0
            for local, mixing in _compress(ordered, scales, tolerance):
                rows = slice(first, first + len(local) * local.shape[2])
                local = backend.asarray(np.ascontiguousarray(local))
                mixing = None if mixing is None else backend.accurate.asarray(mixing)
                tiles.append(
                    Tile(rows, local if leads else backend.by_columns(local), leads, mixing)
                )
                first = rows.stop
        return cls(tuple(tiles), order)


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
            yield local[own, :rank], bases[own, :, :rank].swapaxes(0, 1).reshape(size, -1)
        else:
            yield values[None, :, own[0] * STRIP_ROWS : (own[-1] + 1) * STRIP_ROWS], None


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("...n,...n->...", rows, rows)
