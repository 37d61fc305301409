"""One draw of a sum of terms, as it is kept and evaluated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tnframe.learners.sparse.binning import Bins
from tnframe.records import record

_LARGEST = np.iinfo(np.int16).max
_TILE_ROWS = 384  # whose bins stay in the cache while all terms pass


@record("sparse_draw")
@dataclass(frozen=True, eq=False)
class Draw:
    """f_k(x) = intercepts_k + Σ_r loadings_rk · h_r0(x) · Π_s (1 + h_rs(x)).

    Each h is linear between its axis's knots, and constant beyond them. Over a basis, its table
    holds coefficients.

    Parameters
    ----------
    axes, priors : arrays of shape (terms, order)
        Each slot's axis, or −1 if it is empty, and the number of its prior.
    scales : array of shape (terms, order)
    tables : array of int16
        The filled slots' tables end to end, each in units of its scale.
    loadings : array of shape (terms, functions)
    intercepts : array of shape (functions,)
    gain : float, default 1
        What the prior's amplitudes were multiplied by.
    """

    axes: np.ndarray
    priors: np.ndarray
    scales: np.ndarray
    tables: np.ndarray
    loadings: np.ndarray
    intercepts: np.ndarray
    gain: float = 1.0

    @classmethod
    def of(
        cls,
        terms: Sequence[np.ndarray],
        intercepts: np.ndarray,
        firsts: np.ndarray,
        sizes: np.ndarray,
    ) -> Self:
        """From a chain's `TermArrays`, but for zero terms. An axis keeps a part of a table."""
        axes, priors, tables, loadings = terms
        alive = axes[:, 0] >= 0
        filled = alive[:, None] & (axes >= 0)
        each = np.array([*filled.nonzero(), firsts[axes[filled]], sizes[axes[filled]]]).T.tolist()
        own = [tables[r, s, first : first + size] for r, s, first, size in each]
        slots = axes[alive].astype(np.int16), priors[alive].astype(np.int8)
        blank = np.empty(0), np.empty(0), loadings[alive].astype(float), intercepts.copy()
        return cls(*slots, *blank).with_tables(own)

    def with_tables(self, tables: Sequence[np.ndarray]) -> Self:
        """With these values in the filled slots, in their order."""
        flat, lengths = np.concatenate([np.zeros(0), *tables]), np.array([*map(len, tables)], int)
        scales, filled = np.ones(self.axes.shape, np.float32), self.axes >= 0
        peaks = np.maximum.reduceat(abs(flat), np.cumsum(lengths) - lengths)
        scales[filled] = np.maximum(peaks / _LARGEST, 1e-30)
        whole = np.round(flat / np.repeat(scales[filled], lengths)).astype(np.int16)
        return replace(self, scales=scales, tables=whole)

    @property
    def nbytes(self) -> int:
        """The size of its arrays."""
        return sum(np.asarray(array).nbytes for array in vars(self).values())

    def slots(self, sizes: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
        """The term, the position in it and the table h of each filled slot."""
        first = 0
        for term, slot in zip(*np.nonzero(self.axes >= 0), strict=True):
            stop = first + sizes[self.axes[term, slot]]
            yield term, slot, float(self.scales[term, slot]) * self.tables[first:stop]
            first = stop

    def with_shocks(self, axis: int, table: np.ndarray) -> Self:
        """With one more term, of one factor, whose prior is none of the others'."""
        axes = np.full((1, self.axes.shape[1]), -1, np.int16)
        axes[0, 0] = axis
        term = replace(
            self, axes=axes, priors=np.full(axes.shape, -1, np.int8), loadings=np.ones((1, 1))
        )
        term, names = term.with_tables([table]), ("axes", "priors", "scales", "tables", "loadings")
        both: dict[str, Any] = {n: np.concatenate([vars(self)[n], vars(term)[n]]) for n in names}
        return replace(self, **both)

    def without_shocks(self, sizes: np.ndarray) -> Self:
        """The inverse of `with_shocks`."""
        kept = self.priors[:, 0] >= 0
        tables = self.tables[: len(self.tables) - sizes[self.axes[~kept, 0]].sum()]
        own = {name: vars(self)[name][kept] for name in ("axes", "priors", "scales", "loadings")}
        return replace(self, **own, tables=tables)

    def averaged(self, sizes: np.ndarray, axes: Sequence[int]) -> Self:
        """With the prior mean, 0, in these axes' bins for unseen levels."""
        own, tables = self.axes[self.axes >= 0], self.tables.copy()
        tables[(np.cumsum(sizes[own]) - sizes[own])[np.isin(own, axes)] + 1] = 0
        return replace(self, tables=tables)

    def scaled(self, scale: float, shift: float) -> Self:
        """scale · f + shift. Its leading tables take the scale, which a chain can go on from."""
        scales = self.scales * np.where(np.arange(self.axes.shape[1]), 1, scale).astype(np.float32)
        return replace(self, scales=scales, intercepts=scale * self.intercepts + shift)

    def centred(self) -> Self:
        """The functions less their mean, which is all that a softmax knows of them."""
        loadings = self.loadings - self.loadings.mean(1, keepdims=True)
        return replace(self, loadings=loadings, intercepts=self.intercepts - self.intercepts.mean())


class DrawSet:
    """Draws of one sum, with their terms end to end, so that one call evaluates them all."""

    def __init__(self, draws: Sequence[Draw], bins: Bins) -> None:
        self.draws, self.bins = draws, bins
        self.intercepts = np.array([draw.intercepts for draw in draws])
        owners = np.repeat(np.arange(len(draws)), [len(draw.axes) for draw in draws])
        arrays = zip(*((d.axes, d.scales, d.tables, d.loadings) for d in draws), strict=True)
        self.terms = owners, *map(np.concatenate, arrays)

    def located(self, lower: np.ndarray, share: np.ndarray) -> np.ndarray:
        """(draws, functions, n), from what `Bins.read` returns."""
        from tnframe.learners.sparse.evaluation import add_terms

        tiles = []
        for at in range(0, lower.shape[1] or 1, _TILE_ROWS):
            own = [np.ascontiguousarray(each[:, at : at + _TILE_ROWS]) for each in (lower, share)]
            tiles.append(np.repeat(self.intercepts[..., None], own[0].shape[1], 2))
            add_terms(self.terms, self.bins.counts, self.bins.feature_rows, *own, tiles[-1])
        return np.concatenate(tiles, 2)


def evaluate(stacks: Sequence[DrawSet], X: np.ndarray) -> np.ndarray:
    """(draws, functions, n), with the functions of one stack after another."""
    located = stacks[0].bins.read(X)
    return np.concatenate([each.located(*located) for each in stacks], 1)
