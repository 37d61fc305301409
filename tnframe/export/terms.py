"""Growing a sum of products of lookup tables, by weighted least squares on rows' bands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from scipy import ndimage, optimize

from tnframe.export.bands import FIRST_LEVEL, Bands
from tnframe.export.links import Link
from tnframe.export.model import Term

# The rows by which a range is drawn towards its neighbours, and any other band towards the mean.
_SMOOTHING_ROWS, _PRIOR_ROWS = 20.0, 0.05
_GROUPS, _SEARCHED_ENTRIES = 6, 2**23  # of bands, and of their indicators, in the search for pairs
_FIRST_PASSES = 3
_FURTHER_GAIN = 1.2  # that one more table must bring a term


@dataclass(eq=False)
class Imitation:
    """Terms whose sum, through the `link`, comes near a `target` (outputs, n).

    `codes` has each row's band on each axis, and `directions` 1 or −1 for a monotone axis. In a
    product that has such an axis, every table keeps its sign, so the product is monotone too.
    """

    axes: Sequence[Bands]
    directions: Sequence[int]
    codes: np.ndarray
    weight: np.ndarray
    target: np.ndarray
    link: Link
    terms: list[Term] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.base, self.scores = np.zeros(len(self.target)), np.zeros(self.target.shape)
        for _ in range(_FIRST_PASSES if self.link.name == "identity" else 30):
            self._refresh()
            step = np.average(self._residual, 1, self._weights)
            self.base, self.scores = self.base + step, self.scores + step[:, None]
        for output in range(len(self.target)):
            self.terms += [Term(output, {a: np.zeros(own.size)}) for a, own in enumerate(self.axes)]
        self._signs: dict[Term, int] = {}
        for _ in range(_FIRST_PASSES):
            self.backfit()

    def backfit(self) -> None:
        """Refit each table in turn, given all the others."""
        self._refresh()
        for term in self.terms:
            before = self._values(term)
            after = self._refit(term, self._residual[term.output] + before)
            self._move(term.output, after - before)

    def grow(self, count: int, order: int) -> None:
        """Add terms of up to `order` tables, from the pairs whose residuals show the most."""
        self._refresh()
        groups = np.array([self._groups(axis)[codes] for axis, codes in enumerate(self.codes)])
        pairs = [each for output in range(len(self.target)) for each in self._pairs(groups, output)]
        for _, output, first, second, values in sorted(pairs, key=lambda pair: -pair[0])[:count]:
            start = values[self._groups(second)]
            term, gain = self._fitted(
                output, {first: np.ones(self.axes[first].size), second: start}
            )
            while len(term.tables) < min(order, len(self.axes)):
                axis = self._next_axis(term, groups)
                wider = self._fitted(output, {axis: np.ones(self.axes[axis].size)} | term.tables)
                if wider[1] <= _FURTHER_GAIN * gain:
                    break
                term, gain = wider
            if gain > 0:
                self.terms.append(term)
                self._move(output, self._values(term))

    def band_weights(self) -> list[dict[int, np.ndarray]]:
        """For each term and table, the squared error that a change of 1 in each band costs."""
        self._refresh()
        found = []
        for term in self.terms:
            others = ((axis, self._values(term, axis) ** 2) for axis in term.tables)
            found.append({a: self._sums(a, self._weights[term.output] * own) for a, own in others})
        return found

    def _refresh(self) -> None:
        self._residual, weights = self.link.working(self.scores, self.target)
        self._weights = weights * self.weight

    def _move(self, output: int, change: np.ndarray) -> None:
        self._residual[output] -= change
        self.scores[output] += change

    def _sums(self, axis: int, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes[axis], values, self.axes[axis].size)

    def _values(self, term: Term, without: int | None = None) -> np.ndarray:
        each = [own.take(self.codes[a]) for a, own in term.tables.items() if a != without]
        return reduce(np.multiply, each) if each else np.ones(1)

    def _refit(self, term: Term, target: np.ndarray) -> np.ndarray:
        """One pass of alternating least squares. Gives the term's new values."""
        weights, sign = self._weights[term.output], self._signs.get(term, 0)
        for axis in term.tables:
            others = self._values(term, axis)
            weighted = weights * others
            sums, totals = self._sums(axis, weighted * target), self._sums(axis, weighted * others)
            table, totals = _smoothed(self.axes[axis], sums, totals, totals.sum() / len(target))
            # The first table has the term's sign, and the others are positive.
            own_sign = sign if axis == min(term.tables) else abs(sign)
            if direction := self.directions[axis] * (sign * own_sign or 1):
                own = slice(FIRST_LEVEL if self.axes[axis].part == "category" else 1, None)
                rising = direction > 0
                table[own] = optimize.isotonic_regression(
                    table[own], weights=totals[own], increasing=rising
                ).x
            term.tables[axis] = own_sign * (own_sign * table).clip(0) if sign else table
        return others * term.tables[axis].take(self.codes[axis])

    def _fitted(self, output: int, start: dict[int, np.ndarray]) -> tuple[Term, float]:
        """A new term, and by how much it lowers the squared error."""
        residual, weights, trials = self._residual[output], self._weights[output], []
        for sign in (1, -1) if any(self.directions[axis] for axis in start) else (0,):
            term = Term(output, dict(start))
            if sign:
                self._signs[term] = sign
                term.tables.update({axis: np.ones(len(own)) for axis, own in start.items()})
                term.tables[min(start)] *= sign
                # The main effects can take back what a term of one sign adds on average.
                residual = self._residual[output] + sign * np.sqrt(
                    np.average(self._residual[output] ** 2, weights=weights)
                )
            for _ in range(_FIRST_PASSES):
                values = self._refit(term, residual)
            values = values - abs(sign) * np.average(values, weights=weights)
            trials.append((term, float(weights @ (values * (2 * self._residual[output] - values)))))
        return max(trials, key=lambda trial: trial[1])

    def _groups(self, axis: int) -> np.ndarray:
        """Each band's, of about equal weight. Levels are in the order of their main effects."""
        counts, order = self._sums(axis, self.weight), np.arange(self.axes[axis].size)
        if self.axes[axis].part == "category":
            order = np.argsort(self.terms[axis].tables[axis], kind="stable")
        shares = counts[order] ** 0.5 / (counts**0.5).sum()
        middles = (np.cumsum(shares) - shares / 2)[np.argsort(order)]
        return (_GROUPS * middles).astype(np.intp).clip(max=_GROUPS - 1)

    def _pairs(
        self, groups: np.ndarray, output: int
    ) -> Iterator[tuple[float, int, int, int, np.ndarray]]:
        """Each one's gain at rank 1, its output and axes, and its second table over the groups."""
        count = len(groups)
        some = slice(None, None, 1 + groups.size * _GROUPS // _SEARCHED_ENTRIES)
        H = (
            (groups[:, None, some] == np.c_[:_GROUPS])
            .reshape(count * _GROUPS, -1)
            .astype(np.float32)
        )
        weights = self._weights[output, some] / self._weights[output].mean()
        sums, totals = (
            ((H * own.astype(np.float32)) @ H.T)
            .reshape(count, _GROUPS, count, _GROUPS)
            .swapaxes(1, 2)
            for own in (weights * self._residual[output, some], weights)
        )
        _, values, vt = np.linalg.svd(sums / (totals + 10) ** 0.5)
        gains = np.triu(values[..., 0] ** 2, 1) * self._weights[output].mean()
        for first, second in zip(*np.nonzero(gains), strict=True):
            yield gains[first, second], output, int(first), int(second), vt[first, second, 0]

    def _next_axis(self, term: Term, groups: np.ndarray) -> int:
        """That along which the term's size should change the most."""
        values, weights = self._values(term), self._weights[term.output]
        slopes, totals = (
            weights * values * (self._residual[term.output] - values),
            weights * values**2,
        )
        prior = 10 * totals.mean() + 1e-300
        gains = {
            axis: (np.bincount(own, slopes) ** 2 / (np.bincount(own, totals) + prior)).sum()
            for axis, own in enumerate(groups)
            if axis not in term.tables
        }
        return max(gains, key=gains.__getitem__)


def _smoothed(
    axis: Bands, sums: np.ndarray, totals: np.ndarray, row: float
) -> tuple[np.ndarray, np.ndarray]:
    """A table and its weights, from each band's sums, given the weight of an average row."""
    prior = _PRIOR_ROWS * row + 1e-300
    sums, totals = sums + prior * sums.sum() / (totals.sum() + 1e-300), totals + prior
    if axis.part != "category":
        near, weights = (ndimage.gaussian_filter1d(each[1:], 1.5) for each in (sums, totals))
        sums[1:] += _SMOOTHING_ROWS * row * near / weights
        totals[1:] += _SMOOTHING_ROWS * row
    return sums / totals, totals
