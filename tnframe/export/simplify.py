"""Making lookup tables short, and giving each main effect a reference level."""

from collections.abc import Sequence

import numpy as np

from tnframe.export.bands import Bands
from tnframe.export.model import Term


def merge_costs(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each edge between neighbours, the price at which Ward's method has merged them."""
    means, totals = table.tolist(), (weights + 1e-12 * weights.mean() + 1e-300).tolist()
    edges, costs, price = list(range(len(table) - 1)), np.zeros(len(table) - 1), 0.0
    own = np.diff(means) ** 2 / (1 / np.array(totals[1:]) + 1 / np.array(totals[:-1]))
    pending = own.tolist()
    while pending:
        at = pending.index(least := min(pending))
        costs[edges.pop(at)] = price = max(price, least)
        total = totals[at] + totals[at + 1]
        means[at] += (means.pop(at + 1) - means[at]) * totals.pop(at + 1) / total
        totals[at] = total
        del pending[at]
        for k in range(max(at - 1, 0), min(at + 1, len(pending))):
            pending[k] = (means[k + 1] - means[k]) ** 2 / (1 / totals[k] + 1 / totals[k + 1])
    return costs


class Simplifier:
    """Merges the bands of terms' tables, given what a change in each band costs.

    Ranges merge with their neighbours, and levels with those of the nearest value. So a table that
    was monotone stays so.
    """

    def __init__(
        self, axes: Sequence[Bands], terms: Sequence[Term], weights: list[dict[int, np.ndarray]]
    ) -> None:
        self._terms, self._plans = terms, {}
        for term, by_axis in zip(terms, weights, strict=True):
            for axis, table in term.tables.items():
                is_category = axes[axis].part == "category"
                order = np.argsort(table) if is_category else np.arange(1, len(table))
                own = by_axis[axis] + 1e-300
                self._plans[term, axis] = order, own, merge_costs(table[order], own[order])

    @property
    def prices(self) -> np.ndarray:
        """Those at which something changes, rising from 0."""
        return np.unique(np.concatenate([[0.0], *(costs for *_, costs in self._plans.values())]))

    def at(self, price: float, base: np.ndarray) -> tuple[list[Term], np.ndarray]:
        """The terms with the merges that cost no more, and the base with what is then constant.

        A main effect is 0 in its weightiest band.
        """
        terms, base = [], base.copy()
        for term in self._terms:
            tables = {axis: self._merged(term, axis, price) for axis in term.tables}
            varying = {axis: table for axis, table in tables.items() if np.ptp(table)}
            factor = np.prod([table[0] for axis, table in tables.items() if axis not in varying])
            if not varying:
                base[term.output] += factor
                continue
            varying[min(varying)] *= factor
            terms.append(Term(term.output, varying))
        return self._with_references(terms, base)

    def _merged(self, term: Term, axis: int, price: float) -> np.ndarray:
        (order, weights, costs), table = self._plans[term, axis], term.tables[axis].copy()
        groups = np.r_[0, np.cumsum(costs > price)]
        means = np.bincount(groups, (weights * table)[order]) / np.bincount(groups, weights[order])
        table[order] = means[groups]
        if len(means) == 1 and weights[0] * (table[0] - means[0]) ** 2 <= price:
            table[0] = means[0]
        return table

    def _with_references(
        self, terms: list[Term], base: np.ndarray
    ) -> tuple[list[Term], np.ndarray]:
        weights = {
            axis: own for (term, axis), (_, own, _) in self._plans.items() if len(term.tables) == 1
        }
        effects: dict[tuple[int, int], np.ndarray] = {}
        for term in terms:
            if len(term.tables) == 1:
                ((axis, table),) = term.tables.items()
                effects[term.output, axis] = effects.get((term.output, axis), 0) + table
        mains = []
        for (output, axis), table in sorted(effects.items()):
            values, which = np.unique(table, return_inverse=True)
            reference = values[np.bincount(which, weights[axis]).argmax()]
            base[output] += reference
            mains.append(Term(output, {axis: table - reference}))
        return [*mains, *(term for term in terms if len(term.tables) > 1)], base
