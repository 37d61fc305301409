"""A chain's current sum of terms, with the hyperpriors that decide what slots try."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from operator import itemgetter

import numpy as np

from tnframe.learners.sparse.axes import SPECIAL_CODES
from tnframe.learners.sparse.draws import Draw
from tnframe.learners.sparse.monotone import monotone_terms
from tnframe.learners.sparse.plan import SumPrior
from tnframe.learners.sparse.priors import (
    AMPLITUDES,
    BANDED,
    LINES,
    PRIORS,
    ROUGH,
    Priors,
    priors_of,
)
from tnframe.learners.sparse.sweep import Design, SlotPrior, TermArrays, Workspace, sweep, workspace

_STEP_SHARE, _LINE_SHARE = 0.2, 0.15
# Small steps are no different from rough processes, and each amplitude of step takes a pass.
_STEPS = np.arange(AMPLITUDES) >= AMPLITUDES // 2
_PRIOR_SHARES = np.r_[
    np.full(BANDED, 1 - _STEP_SHARE - _LINE_SHARE) / BANDED,
    _STEP_SHARE * _STEPS / 2,
    np.full(AMPLITUDES, _LINE_SHARE / AMPLITUDES),
]
PRIOR_COUNTS = 16 * _PRIOR_SHARES
"""The Dirichlet prior of the probabilities of a slot's priors."""
# An identifier with many levels fits anything a little, and is dear to try and to keep.
_MANY_BINS = 400
# A long axis is no longer tried once its factors have this many bins in all, or are this many.
_LONG_AXIS, _STORED_BINS, _FEWEST_FACTORS = 2000, 50_000, 3


def _stored(design: Design, grouped: bool) -> tuple[np.ndarray, np.ndarray]:
    """Where a draw's part of each axis's table starts, and its size: bins, or coefficients.

    Of the groups' axis it keeps only the bin of an unseen one.
    """
    bins, bases = design.bins[:, 1].copy(), design.bases
    if grouped:
        bins[-1] = SPECIAL_CODES
    if bases is None:
        return 0 * bins, bins
    mapped = bases.numbers >= 0
    return mapped * bins, np.where(mapped, bases.sizes[bases.numbers], bins)


@dataclass(eq=False)
class TermSum:
    """The state of one or several functions that share their terms.

    `values` is (functions, n), and includes the rows' `shocks`. `gain` is as in `Draw`.
    """

    design: Design
    prior: SumPrior
    terms: TermArrays
    intercepts: np.ndarray
    values: np.ndarray
    shocks: np.ndarray | float = 0.0
    gain: float = 1.0

    def __post_init__(self) -> None:
        self._firsts, self._sizes = _stored(self.design, self.prior.grouped)
        self._room = self._workspace()
        directions = np.array(self.prior.directions or [0] * len(self.design.bins), np.int64)
        self._monotone = monotone_terms(directions, len(self.terms.axes))
        self._prior_counts = PRIOR_COUNTS * (np.arange(PRIORS) >= ROUGH * self.prior.smooth)
        self._is_long = self._sizes > _LONG_AXIS
        # The Dirichlet prior of the axes' probabilities.
        shares = np.minimum(_MANY_BINS / self._sizes, 1.0) ** 0.5
        self._axis_counts = max(1.0, 30 / len(shares)) * shares
        self._priors: list[Priors] = [
            priors_of(self.design.bins[:, 0], np.array(each), self.prior.shapes)
            for each in self.prior.amplitudes
        ]

    @classmethod
    def empty(cls, design: Design, prior: SumPrior, rng: np.random.Generator) -> "TermSum":
        """The constant `prior.centre`."""
        slots, count = (prior.terms, prior.order), prior.functions
        shape = prior.terms, count
        loadings = (rng.standard_normal(shape) if count > 1 else np.ones(shape)).astype(np.float32)
        tables = np.zeros((*slots, np.add(*_stored(design, False)).max()), np.float32)
        terms = TermArrays(np.full(slots, -1), np.zeros(slots, int), tables, loadings)
        values = np.full((count, design.codes.shape[1]), prior.centre)
        return cls(design, prior, terms, np.full(count, prior.centre), values)

    def restore(self, draw: Draw) -> None:
        """Take an earlier draw's terms and intercepts, when empty."""
        draw = draw.without_shocks(self._sizes)
        (count, order), self.gain = draw.axes.shape, draw.gain
        self.terms.axes[:count, :order], self.terms.priors[:count, :order] = draw.axes, draw.priors
        self.terms.loadings[:count], self.intercepts = draw.loadings, draw.intercepts.copy()
        self.values[:] = self.intercepts[:, None]
        for term, slots in groupby(draw.slots(self._sizes), itemgetter(0)):
            product = np.ones(self.values.shape[1], np.float32)
            for _, slot, table in slots:
                axis, bases = draw.axes[term, slot], self.design.bases
                if bases and bases.numbers[axis] >= 0:
                    features = bases.features[bases.numbers[axis], : len(table)]
                    table = np.r_[table @ features[:, : self._firsts[axis]], table]
                self.terms.tables[term, slot, : len(table)] = table
                product *= self._factor(term, slot)
            self.values += self.terms.loadings[term, :, None] * product
        # A draw does not keep its terms' signs. Those with a later monotone axis must have one.
        directions, signs = self._monotone
        signed = (directions[draw.axes[:, 1:]] * (draw.axes[:, 1:] >= 0)).any(1)
        signs[:count] = signed * np.where(self.terms.tables[:count, 0].min(1) < 0, -1, 1)

    def part(self, design: Design, terms: TermArrays, allowed: np.ndarray) -> "TermSum":
        """The intercept and some of its terms, at other rows, whose slots try only these axes."""
        own = copy(self)
        own.design, own.terms, own.intercepts = design, terms, self.intercepts.copy()
        own.shocks = 0.0
        own._room = own._workspace()
        own._axis_counts = self._axis_counts * allowed
        own._monotone = monotone_terms(self._monotone.directions, len(terms.axes))
        own.values = np.full((1, design.codes.shape[1]), self.intercepts[0])
        for term in np.flatnonzero(terms.axes[:, 0] >= 0):
            slots = np.flatnonzero(terms.axes[term] >= 0)
            own.values += reduce(np.multiply, (own._factor(term, slot) for slot in slots))
        return own

    def _workspace(self) -> Workspace:
        (order, width), (codes, _, bases) = self.terms.tables.shape[1:], self.design
        return workspace(order, codes.shape[1], width, bases.sizes.max() if bases else 0)

    def variance_between_groups(self, weight: np.ndarray, shocks: np.ndarray) -> float:
        """The mean square of what the rows' groups add to the first function, besides `shocks`."""
        axes, added = self.terms.axes, shocks + np.zeros(len(weight))
        grouped = axes == len(self.design.bins) - 1
        for term in np.flatnonzero(grouped.any(1) & (axes[:, 0] >= 0)):
            slots = np.flatnonzero(axes[term] >= 0)
            factors = np.array([self._factor(term, slot) for slot in slots])
            usual = factors[~grouped[term, slots]].prod(0) * (not grouped[term, 0])
            added += self.terms.loadings[term, 0] * (factors.prod(0) - usual)
        return float(np.average(added**2, weights=weight))

    def _factor(self, term: int | np.intp, slot: int | np.intp) -> np.ndarray:
        codes = self.design.codes[self.terms.axes[term, slot]]
        return (slot > 0) + self.terms.tables[term, slot].take(codes)

    def draw(self, shocks: Iterable[tuple[int, np.ndarray]] = ()) -> Draw:
        """The current state to keep, with a last term for each axis and table of `shocks`."""
        draw = Draw.of(self.terms, self.intercepts, self._firsts, self._sizes)
        draw = replace(draw, gain=self.gain)
        for axis, table in shocks:
            draw = draw.with_shocks(axis, table[: self._sizes[axis]])
        return draw

    def redraw(
        self, target: np.ndarray, weight: np.ndarray, rng: np.random.Generator, lines: bool = False
    ) -> None:
        """One sweep, given that a target is its value plus normal noise of precision `weight`.

        With `lines`, ordered axes take no other prior.
        """
        rows = np.zeros((3, *self.values.shape), np.float32)
        rows[0], rows[1] = weight, weight * (target - self.values)
        priors = self._slot_priors(rng, lines)
        sweep(self.design, self.terms, self._monotone, priors, rows, self._room, rng)
        weights, residuals = rows[:2].sum(2, dtype=float)
        self._redraw_intercepts(weights, residuals, rng)
        self.values = self.intercepts[:, None] + rows[2] + self.shocks

    def redraw_level(
        self, target: np.ndarray, weight: np.ndarray, rng: np.random.Generator
    ) -> None:
        """As `redraw`, for the intercept of one function alone."""
        self.values += self._redraw_intercepts(weight.sum(), (target - self.values) @ weight, rng)

    def amplify(self, factor: float) -> None:
        """Multiply the sum, and with it the amplitudes of its prior."""
        self.terms.tables[:, 0] *= factor
        self.gain, self.intercepts = factor * self.gain, factor * self.intercepts
        self.values = factor * (self.values - self.shocks) + self.shocks

    def _redraw_intercepts(
        self, weights: np.ndarray, residuals: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        own = (self.gain * self.prior.intercept_std) ** -2
        step = (residuals - own * (self.intercepts - self.prior.centre)) / (weights + own)
        step = step + rng.standard_normal(len(step)) / np.sqrt(weights + own)
        self.intercepts += step
        return step

    def _slot_priors(self, rng: np.random.Generator, lines: bool) -> tuple[SlotPrior, ...]:
        """Draw the axes' and the priors' probabilities, given the slots of terms that are not zero.

        An axis that is seldom used is then seldom tried, which is what ignores columns of noise.
        """
        axes, priors = self.terms.axes, self.terms.priors
        filled = (axes >= 0) & (axes[:, :1] >= 0)
        used = np.bincount(axes[filled], minlength=len(self._axis_counts))
        axis_weights = rng.standard_gamma(self._axis_counts + used)
        if self._is_long.any():
            room = np.maximum(_STORED_BINS // self._sizes, _FEWEST_FACTORS) - used
            most = room.clip(0) / axes.size * axis_weights.sum() + 1e-300
            limited = self._is_long & (self._axis_counts > 0)
            axis_weights = np.where(limited, axis_weights.clip(1e-300, most), axis_weights)
        kinds = (priors + PRIORS * (np.arange(axes.shape[1]) > 0))[filled]
        counts = np.bincount(kinds, minlength=2 * PRIORS).reshape(2, PRIORS)
        weights = rng.standard_gamma(self._prior_counts + counts)
        weights[:, : LINES * lines] = 0.0
        with np.errstate(divide="ignore"):
            logs = np.log(weights / weights.sum(1, keepdims=True))
        leading, later = self._priors
        both = leading if self.gain == 1 else leading.times(self.gain), later
        each = self.prior.empty, [axis_weights] * 2, both, logs, self.prior.candidates
        return tuple(map(SlotPrior, *each))
