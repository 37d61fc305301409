"""Noise that the rows of a unit share, such as those of a day or of a person: a random effect.

Where a unit's rows pin down its level, a sweep cannot pass part of that from the unit's shock to a
season or an income, or back, since each is redrawn given the other. So the terms that are constant
within units are also redrawn from one row for each unit, with the shocks integrated out.
"""

import numpy as np

from tnframe.learners.sparse.sweep import Design, TermArrays
from tnframe.learners.sparse.terms import TermSum

# The shocks' deviation has a uniform logarithm a priori, between these multiples of the largest
# amplitude of a term. It moves by a random walk of so many steps.
_LEAST, _MOST, _STEPS = 1e-3, 5.0, 4


class Shocks:
    """The `table` of the effects of one `axis`'s levels on a sum of one function."""

    def __init__(self, design: Design, axis: int, amplitude: float) -> None:
        self.axis, self.codes = axis, design.codes[axis]
        self.amplitude = self.std = amplitude
        self.table = np.zeros(design.bins[axis, 1])
        self.levels, firsts, self.units = np.unique(self.codes, True, True)
        self.design = design._replace(codes=np.ascontiguousarray(design.codes[:, firsts]))
        self.constant = (self.design.codes[:, self.units] == design.codes).all(1)
        self.constant[axis] = False

    def redraw(
        self,
        whole: TermSum,
        target: np.ndarray,
        weight: np.ndarray,
        rng: np.random.Generator,
        lines: bool = False,
    ) -> None:
        """Their deviation, the terms that are constant within units, and then the shocks."""
        totals = np.bincount(self.units, weight) + 1e-300
        before = self.table[self.levels]
        means = before + np.bincount(self.units, weight * (target - whole.values[0])) / totals
        self._redraw_std(means, 1 / totals, rng)
        change = self._redraw_terms(whole, means, 1 / (self.std**2 + 1 / totals), rng, lines)
        precisions = totals + self.std**-2
        self.table = self.std * rng.standard_normal(len(self.table))
        centres = (means - change) * totals / precisions
        self.table[self.levels] = rng.normal(centres, precisions**-0.5)
        added = (self.table[self.levels] - before)[self.units]
        whole.shocks += added
        whole.values += added + change[self.units]

    def _redraw_std(
        self, means: np.ndarray, variances: np.ndarray, rng: np.random.Generator
    ) -> None:
        def log_density(std: float) -> float:
            return -(np.log(std**2 + variances) + means**2 / (std**2 + variances)).sum() / 2

        now = log_density(self.std)
        for size in np.geomspace(1, len(means) ** -0.5, _STEPS):
            std = self.std * np.exp(size * rng.standard_normal())
            allowed = _LEAST < std / self.amplitude < _MOST
            if allowed and (new := log_density(std)) > now - rng.exponential():
                self.std, now = std, new

    def _redraw_terms(
        self,
        whole: TermSum,
        means: np.ndarray,
        weight: np.ndarray,
        rng: np.random.Generator,
        lines: bool,
    ) -> np.ndarray:
        """Gives their change in each unit."""
        axes = whole.terms.axes
        chosen = np.flatnonzero(((axes < 0) | self.constant[axes]).all(1))
        if any(whole.prior.directions) or not (len(chosen) and self.constant.any()):
            step = rng.normal(means @ weight / weight.sum(), weight.sum() ** -0.5)
            whole.intercepts += step
            return np.full(len(means), step)
        own = TermArrays(*(each[chosen] for each in whole.terms))
        part = whole.part(self.design, own, self.constant)
        before = part.values[0].copy()
        part.redraw((before + means)[None], weight[None], rng, lines)
        for all_terms, redrawn in zip(whole.terms, own, strict=True):
            all_terms[chosen] = redrawn
        whole.intercepts[:] = part.intercepts
        return part.values[0] - before
