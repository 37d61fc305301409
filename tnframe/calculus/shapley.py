"""Shapley values of the game in which an absent column is averaged over, by itself."""

from dataclasses import replace
from functools import cache
from typing import Any, cast

import numpy as np
from scipy import special

from tnframe.calculus.bases import Basis, TableBasis
from tnframe.calculus.expansion import Expansion, Function
from tnframe.calculus.measure import Measure
from tnframe.calculus.trains import Trains

_BATCH_ENTRIES = 2**21
_TILE_ROWS = 512


class ShapleyValues:
    """Explains functions at the rows X. Opaque parts follow `paths` from the same sampled rows.

    Parts that several functions share, as draws share a boosted correction, are sampled once.
    """

    def __init__(self, X: np.ndarray, measure: Measure, paths: int, rng: np.random.Generator):
        self.X, self.measure = X, measure
        self._starts = measure.sample(-(-paths // 2), rng)
        self._turns = rng.permuted(np.indices(self._starts.shape)[1], axis=1)
        self._sampled: dict[Function, np.ndarray] = {}
        self._seen: dict[tuple[int, Basis], Any] = {}

    def __call__(self, function: Expansion) -> np.ndarray:
        """(n, columns). Each row adds up to the function, less its mean."""
        total = np.zeros(self.X.shape)
        for block in function.blocks:
            total += self._exact(block) if block.columns else 0.0
        for weight, part in function.opaque:
            if part not in self._sampled:
                self._sampled[part] = self._along_paths(Expansion.of(part))
            total += weight * self._sampled[part]
        return total

    def base(self, function: Expansion) -> float:
        """The function's mean, from which the values of every row start."""
        width, rest = self.X.shape[1], Expansion(opaque=function.opaque)
        exact = replace(function, opaque=()).averaged(self.measure, range(width), width)
        return float(exact(np.zeros((1, 0)))[0] + rest(self._starts).mean())

    def _exact(self, trains: Trains) -> np.ndarray:
        """φ_j = ∫₀¹ f(G(t), with G_j − μ_j in place j) dt, for G(t) = μ + t·(G − μ) (Owen, 1972).

        The integrand's degree is a train's columns less one, so Gauss-Legendre nodes are exact.
        """
        order = np.bincount(np.concatenate([own.members for own in trains.columns])).max()
        factors, count = [f for f in trains.factors if len(f.members)], -(-order // 2)
        if trains.rank == 1:
            if all(isinstance(factor.basis, TableBasis) for factor in factors):
                return self._of_tables(trains, count)
            if np.bincount(np.concatenate([f.members for f in factors])).max() == 1:
                return self._of_single_factors(trains)
        return self._by_messages(trains, count)

    def _by_messages(self, trains: Trains, count: int) -> np.ndarray:
        (nodes, weights), tiles = _rule(count).T, []
        means = [self.measure.mean(own)[..., None, None] for own in trains.columns]
        for rows in trains.tiles(self.X, count):
            each = zip(trains.columns, means, strict=True)
            changes = [own.slices(rows[:, own.column])[..., None, :] - mean for own, mean in each]
            slices = [mean + nodes[:, None] * own for mean, own in zip(means, changes, strict=True)]
            tiles.append(np.zeros(rows.shape))
            for column, values in trains.responses(slices, changes):
                tiles[-1][:, column] = weights @ values
        return np.concatenate(tiles)

    def _of_single_factors(self, trains: Trains) -> np.ndarray:
        """A sum of functions of one column, such as a draw's slopes beyond the data."""
        total = np.zeros(self.X.shape[::-1])
        for factor in trains.factors:
            if (key := (factor.column, factor.basis)) not in self._seen:
                features = factor.features(self.X[:, factor.column])
                self._seen[key] = features - self.measure.feature_means(factor)[:, None]
            own = factor.core[:, 0, 0] @ trains.weights[0, factor.members]
            total[factor.column] += own @ self._seen[key]
        return total.T

    def _of_tables(self, trains: Trains, count: int) -> np.ndarray:
        from tnframe.calculus.table_kernel import add_shapley_values

        slots, tables, first = [], [], 0
        located: list[tuple[np.ndarray, np.ndarray]] = []
        for own in trains.columns:
            mean = self.measure.mean(own)[0, 0]
            for factor in own.factors:
                basis = cast(TableBasis, factor.basis)
                members, size = factor.members, len(factor.core)
                if (key := (own.column, basis)) not in self._seen:
                    self._seen[key] = basis.located(self.X[:, own.column])
                same, starts = np.ones(len(members), int), first + size * np.arange(len(members))
                means = mean[np.searchsorted(own.members, members)]
                slots.append((members, own.column * same, len(located) * same, starts, means))
                tables.append(factor.core[:, 0, 0].T.ravel())
                located.append(self._seen[key])
                first += factor.core.size
        arrays = list(map(np.concatenate, zip(*slots, strict=True)))
        order = np.argsort(arrays[0], kind="stable")
        # A table's last entry has no share of the next, which must still be there to read.
        given = tuple(a[order] for a in arrays), np.concatenate([*tables, [0.0]]), trains.weights[0]
        lower, share = map(np.array, zip(*located, strict=True))
        tiles = []
        for rows in (slice(at, at + _TILE_ROWS) for at in range(0, len(self.X), _TILE_ROWS)):
            tiles.append(np.zeros(self.X[rows].shape[::-1]))
            at = lower[:, rows].astype(np.uint32), share[:, rows].copy()
            add_shapley_values(*given, *at, _rules(count), tiles[-1])
        return np.concatenate(tiles, 1).T

    def _along_paths(self, function: Function) -> np.ndarray:
        """From each start, the columns take a row's values in a random order, and its reverse."""
        total, width = np.zeros(self.X.shape), self.X.shape[1]
        steps, batch = np.arange(width + 1)[:, None], max(_BATCH_ENTRIES // width**2, 1)
        for start, turns in zip(self._starts, self._turns, strict=True):
            for own in turns, width - 1 - turns:
                for rows in (slice(at, at + batch) for at in range(0, len(total), batch)):
                    path = np.where(own < steps, self.X[rows, None], start)
                    values = function(path.reshape(-1, width)).reshape(len(path), -1)
                    total[rows] += np.diff(values)[:, own]
        return total / (2 * len(self._starts))


@cache
def _rules(count: int) -> np.ndarray:
    """(count, count, 2): Gauss-Legendre's nodes and weights on [0, 1], for 1 to `count` nodes."""
    return np.array([np.pad(_rule(n), [(0, count - n), (0, 0)]) for n in range(1, count + 1)])


def _rule(count: int) -> np.ndarray:
    nodes, weights = special.roots_legendre(count)
    return np.c_[nodes + 1, weights] / 2
