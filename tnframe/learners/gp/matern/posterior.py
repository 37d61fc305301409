"""The process on a table's features: its fit, and what it says of new rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from tnframe.backend import Array
from tnframe.learners.gp.kernels import Matern
from tnframe.learners.gp.matern.evidence import Parameters
from tnframe.learners.gp.matern.neighbours import Neighbours
from tnframe.learners.gp.matern.points import LEAST_ROWS, Points, cell_means, cells_of
from tnframe.learners.gp.matern.process import LeftOut, Process
from tnframe.learners.gp.matern.recall import Recall
from tnframe.records import record

EXACT_ROWS, _CENTRES = 2500, 800
_PROBES = 2000
_LEAST_AMPLITUDE = 1e-9  # a constant target would leave no variance


@record("gp_posterior")
@dataclass(frozen=True, eq=False)
class MaternPosterior:
    """`level` plus the `process` and any `neighbours`, whose unit of variance is `amplitude`²."""

    process: Process
    neighbours: Neighbours | None
    level: Array
    amplitude: float
    recall: Recall | None = None

    @classmethod
    def of(
        cls, own: Parameters, points: Points, keep_rows: bool, rng: np.random.Generator
    ) -> tuple[Self, np.ndarray, LeftOut]:
        """From points whose inputs are features. Also some of them, and each of those left out."""
        U, noises, probes = points.inputs, own.noise_at(points.weight), np.arange(len(points))
        level, neighbours = np.average(points.targets, 0, 1 / noises), None
        if keep_rows and len(U) <= EXACT_ROWS:
            process, left = Process.exact(own.kernel, U, points.targets - level, noises)
        else:
            probes = np.sort(rng.permutation(probes)[:_PROBES])
            given = U, points.targets - level, noises, probes
            process, residuals, left = _centres(own.kernel, points, noises).through_points(*given)
            if keep_rows or len(U) > LEAST_ROWS * _CENTRES:
                cells = np.arange(len(U)) if keep_rows else cells_of(U, LEAST_ROWS)
                near = Neighbours.of(own.kernel, cells, U, residuals, noises)
                neighbours, left = near.tuned(U[probes], cells[probes], left)
        recall = Recall.of(points, probes, left.residuals) if keep_rows else None
        squares = (left.residuals**2).mean(1) / (left.variances + noises[probes])
        between, repeats = squares.mean(), points.repeats.sum()
        # Few points say little of the noise, which the rows at each of them show.
        within = points.scatter.sum() / max(repeats, 1) / len(level) / own.noise
        variance = np.average([between, max(between, within)], weights=[len(U), repeats])
        amplitude = float(variance**0.5) + _LEAST_AMPLITUDE
        return cls(process, neighbours, level, amplitude, recall), probes, left

    def mean(self, U: Array) -> Array:
        """(n, outputs)."""
        return self._with_detail(U, self.process.mean(U))[0]

    def moments(self, U: Array) -> tuple[Array, Array]:
        """The mean, and the (n,) variance of each output."""
        mean, variance = self.process.moments(U)
        mean, unit = self._with_detail(U, mean)
        return mean, unit * variance

    def draw(self, rng: np.random.Generator, output: int) -> Callable[[Array], Array]:
        """One fixed function of the features."""
        return partial(self._drawn, self.process.deviation(rng), output)

    def _drawn(self, deviation: Callable[[Array], Array], output: int, U: Array) -> Array:
        mean, unit = self._with_detail(U, self.process.mean(U))
        return mean[:, output] + unit**0.5 * deviation(U)

    def _with_detail(self, U: Array, mean: Array) -> tuple[Array, Array]:
        """The whole mean from the process's, and the factor on the process's variance."""
        detail, share = self.neighbours.moments(U) if self.neighbours else (0.0, 1.0)
        mean = self.level + mean + detail
        return self.recall(U, mean) if self.recall else mean, share * self.amplitude**2


def _centres(kernel: Matern, points: Points, noises: np.ndarray) -> Process:
    """A point counts as several rows only if their targets differ: copies may be of one person."""
    counts = np.where(points.scatter > 0, points.repeats.clip(0, LEAST_ROWS - 1) + 1, 1).astype(int)
    own = np.repeat(np.arange(len(points)), counts)
    cells = cells_of(points.inputs[own], max(LEAST_ROWS, -(-len(own) // _CENTRES)))
    centres = cell_means(cells, points.inputs[own], np.ones(len(own)))
    return Process(kernel, centres, 1 / np.bincount(cells, 1 / (noises * counts)[own]))
