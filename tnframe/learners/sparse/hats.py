"""Stored draws as tensor trains, over each axis's basis or the hat functions of its bins."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tnframe.backend import Array, backend_of, is_tensor, to_numpy
from tnframe.calculus.bases import RangeBasis, TableBasis
from tnframe.calculus.factors import Factor
from tnframe.calculus.trains import Trains
from tnframe.learners.sparse.binning import Bins
from tnframe.learners.sparse.calendar import PERIODS, WEEKDAYS
from tnframe.learners.sparse.draws import DrawSet, evaluate
from tnframe.records import record


@record("hat_basis")
@dataclass(frozen=True, eq=False)
class Hats(TableBasis, RangeBasis):
    """For the `bins` of one axis: linear between knots, constant beyond, or each an indicator."""

    bins: Bins

    @property
    def constant(self) -> np.ndarray:
        return np.ones(self.bins.counts[0, 1])

    @cached_property
    def key(self) -> Hashable:
        own = self.bins
        arrays = own.counts, own.knots, *(each for each in own.periods if each is not None)
        return own.parts, any(own.zones) and own.zones, *(each.tobytes() for each in arrays)

    def values(self, core: Array, x: Array) -> Array:
        xp, numbers = backend_of(x), to_numpy(x)
        lower, share = self.located(numbers)
        left, share = core[xp.indices(lower)], xp.asarray(share)
        if not len(self.bins.knots):
            return left.T
        if is_tensor(x):  # x − x is 0, and carries the gradient
            rate = xp.asarray(self._rate(numbers, lower))
            share = share + rate * xp.where(rate > 0, x - x.detach(), 0.0)
        rise = core[xp.indices(np.minimum(lower + 1, len(core) - 1))] - left
        return (left + share[:, None] * rise).T

    def slopes(self, core: np.ndarray, x: np.ndarray) -> np.ndarray:
        lower = self.located(x)[0]
        return self._rate(x, lower) * (core[np.minimum(lower + 1, len(core) - 1)] - core[lower]).T

    def distance(self, x: Array) -> Array:
        return self.bins.distances(x[:, None])[0]

    def width(self, x: np.ndarray) -> float:
        return float(np.ptp(self.bins.knots)) if len(self.bins.knots) else 1.0

    def labels(self, name: Hashable, levels: tuple[str, ...]) -> pd.Index:
        (part,), knots = self.bins.parts, self.bins.knots
        levels = {"weekday": WEEKDAYS, "group": ()}.get(part, levels)
        if part in PERIODS:
            levels = tuple(pd.to_datetime(PERIODS[part] * np.array(self.bins.periods[0]), unit="s"))
        bins = [*knots, np.nan] if len(knots) else [np.nan, "(unseen)", *levels]
        return pd.Index(bins, name=name if part == "value" else (name, part))

    def located(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (lower,), (share,) = self.bins.locate(x[:, None])
        return lower.astype(np.int64), share

    def _rate(self, x: np.ndarray, lower: np.ndarray) -> np.ndarray:
        """The derivative of the share."""
        rate, knots = np.zeros(len(x)), self.bins.knots
        if self.bins.numeric[0]:
            inside = (knots[0] <= x) & (x <= knots[-1])
            rate[inside] = 1 / np.diff(knots)[lower[inside]]
        return rate


def axis_bases(bins: Bins) -> list[tuple[int, RangeBasis]]:
    """The column and the basis of each axis."""
    own, columns = dict(bins.with_bases()), enumerate(bins.columns.tolist())
    return [(column, own.get(axis) or Hats(bins.of_axis(axis))) for axis, column in columns]


def evaluated(stacks: Sequence[DrawSet], bases: list[tuple[int, RangeBasis]], X: Array) -> Array:
    """As `evaluate`, which is compiled, and so gives no gradient and runs on no GPU."""
    xp, values = backend_of(X), []
    if not (is_tensor(X) and (X.requires_grad or xp.device != "cpu")):
        return xp.asarray(evaluate(stacks, to_numpy(X)))
    for stack in stacks:
        (owners, *_, loadings), trains = stack.terms, mean_trains(stack, bases, 0)
        own = owners == np.arange(len(stack.draws))[:, None, None]
        sums = xp.asarray(np.concatenate([own * loadings.T, stack.intercepts[..., None]], 2))
        values.append(xp.concatenate([sums @ trains.ends(rows) for rows in trains.tiles(X)], 2))
    return xp.concatenate(values, 1)


def mean_trains(stack: DrawSet, bases: list[tuple[int, RangeBasis]], output: int) -> Trains:
    """The mean of one function over the draws: a train for each term, and one for the intercept."""
    _, axes, scales, tables, loadings = stack.terms
    terms, slots = np.nonzero(axes >= 0)
    own, sizes = axes[terms, slots], stack.bins.counts[:, 1]
    firsts = np.cumsum(sizes[own]) - sizes[own]
    # A term that takes an axis twice has two factors over it.
    repeats = ((axes[terms] == own[:, None]) & (np.arange(axes.shape[1]) < slots[:, None])).sum(1)
    factors, units = [], scales[terms, slots].astype(float)
    for axis, place in enumerate(bases):
        (used,), entries = np.nonzero(own == axis), np.arange(sizes[axis])[:, None]
        constant = place[1].constant[:, None]
        for repeat in range(repeats[used].max(initial=0) + 1):
            at = used[repeats[used] == repeat]
            core = constant * (slots[at] > 0) + tables[entries + firsts[at]] * units[at]
            factors.append(Factor(*place, terms[at], core[:, None, None]))
    weights = np.r_[loadings[:, output], stack.intercepts[:, output].sum()] / len(stack.draws)
    return Trains(weights[None], tuple(factors))
