"""Normal noise with a variance for each kind of row, such as values and derivatives."""

import numpy as np

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.likelihoods.base import Noise, Observations, RowSums, next_variance
from tnframe.likelihoods.gaussian import NormalNoise
from tnframe.likelihoods.heteroscedastic import fit_error_share


class NoiseByKind(NormalNoise):
    """The fact "kind" numbers each row's, and `Noise.coefficients` has each kind's share.

    A kind's variance is that share of the overall one, which is their harmonic mean over the rows.
    As under `Heteroscedastic`, a point solver's are blended with their mean, so that no kind can
    be fitted ever more closely at the others' cost.
    """

    majorizes = True

    def __init__(self, kinds: int = 1, noise_variance: float | None = None) -> None:
        self.kinds = kinds
        self.noise_variance = noise_variance

    @property
    def learns_variance(self) -> bool:
        return self.noise_variance is None

    def start(self) -> Noise:
        return Noise(self.noise_variance or 1.0)

    def shares(self, noise: Noise) -> np.ndarray:
        """Each kind's variance over the overall one."""
        known = noise.coefficients is not None and len(noise.coefficients) == self.kinds
        return to_numpy(noise.coefficients) if known else np.ones(self.kinds)

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        return backend_of(rows.y).asarray(1 / self.shares(noise)) @ self._members(rows)

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        def sums(rows: Observations) -> tuple[Array, ...]:
            weights = self._members(rows) * rows.sample_weight
            return weights @ (rows.y - rows.f) ** 2, weights.sum(1)

        if not self.learns_variance:
            return self.start()
        squares, counts = map(to_numpy, table.total(sums))
        # Each kind has two more rows, of the overall variance.
        squares, rows = squares + 2 * noise.variance, counts + 2
        if rng is None:
            share = fit_error_share(table)
            squares = (squares + share * rows * squares.sum() / rows.sum()) / (1 + share)
        variances = np.array(
            [next_variance(*each, rng) for each in zip(squares, rows, strict=True)]
        )
        overall = float(counts.sum() / (counts / variances).sum())
        return Noise(overall, variances / overall)

    def _members(self, rows: Observations) -> Array:
        xp = backend_of(rows.y)
        return xp.asarray(rows.facts["kind"] == xp.constant(np.c_[: self.kinds]))
