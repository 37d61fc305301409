"""The values of a column at which its effect is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tnframe.calculus import Expansion
from tnframe.functions.domain import InputSpace

POINTS, _SAMPLED_PAIR_POINTS = 48, 12
_DAY = 86400.0
_COMMON = 0.5  # a value that most rows have is no outlier, however far from the others
_RUG_LEVELS = (np.arange(100) + 0.5) / 100


@dataclass(frozen=True, eq=False)
class Grid:
    """Rising `numbers` of the column at a `position`, and the `shares` of the rows nearest each."""

    domain: InputSpace
    position: int
    numbers: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(
        cls,
        domain: InputSpace,
        position: int,
        points: int,
        categories: int | None = None,
        cycles: bool = False,
    ) -> Self:
        """Up to `points` over the range without far outliers, or the commonest `categories`.

        With `cycles`, a time keeps some of its own values, which meet all hours and weekdays.
        """
        kind, (seen, shares) = domain.schema.kinds[position], domain.seen(position)
        if not len(seen):
            raise ValueError(f"Column {domain.names[position]!r} had no values in training.")
        if kind == "category":
            kept = np.sort(np.argsort(-shares, kind="stable")[:categories])
            return cls(domain, position, seen[kept], shares[kept] / shares[kept].sum())
        numbers = _without_outliers(seen)
        if cycles and kind == "time":
            numbers = np.sort(np.random.default_rng(0).permutation(numbers)[: 2 * points])
        elif len(numbers) > points:
            numbers = _even_steps(numbers[0], numbers[-1], kind, points)
        numbers = np.union1d(numbers, seen[shares > _COMMON * shares.sum()])
        nearness = np.array([np.interp(seen, numbers, own) for own in np.eye(len(numbers))])
        return cls(domain, position, numbers, nearness @ shares / shares.sum())

    @property
    def categorical(self) -> bool:
        """Whether the column is one of categories."""
        return self.domain.schema.kinds[self.position] == "category"

    @property
    def values(self) -> Any:
        """The numbers, as the user gave them."""
        return self.domain.values(self.position, self.numbers)

    @property
    def rug(self) -> Any:
        """The column's percentiles in training, as far as the grid reaches."""
        seen, shares = self.domain.seen(self.position)
        rug = np.unique(np.quantile(seen, _RUG_LEVELS, method="inverted_cdf", weights=shares))
        inside = (self.numbers[0] <= rug) & (rug <= self.numbers[-1])
        return self.domain.values(self.position, rug[inside])


def grids_for(
    function: Expansion, domain: InputSpace, positions: Sequence[int], cycles: bool = False
) -> list[Grid]:
    """Those of one column or two, with no more points in all than the function can afford."""
    points = POINTS if function.exact or len(positions) == 1 else _SAMPLED_PAIR_POINTS
    return [Grid.of(domain, position, points, points, cycles) for position in positions]


def _even_steps(low: float, high: float, kind: str, points: int) -> np.ndarray:
    """Along a time they are days or whole weeks, since others would turn a cycle into waves."""
    step = (high - low) / (points - 1)
    if kind != "time" or step < _DAY / 6:
        return np.linspace(low, high, points)
    step = _DAY if step <= _DAY else 7 * _DAY * np.ceil(step / (7 * _DAY))
    return high - step * np.arange((high - low) // step, -1, -1)


def _without_outliers(values: np.ndarray) -> np.ndarray:
    """Of sorted distinct values, those within twice the width of the middle 90% from its ends."""
    if len(values) < 10:
        return values
    tail = len(values) // 20 + 1
    low, high = values[tail], values[-1 - tail]
    return values[(low - 2 * (high - low) <= values) & (values <= high + 2 * (high - low))]
