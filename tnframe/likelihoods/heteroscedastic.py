"""Normal noise whose variance depends on the inputs."""

import math
from collections.abc import Sequence

import numpy as np

from tnframe.backend import Array, backend_of, inverse_root, to_numpy
from tnframe.distributions import Mixture
from tnframe.features import Mode
from tnframe.likelihoods.base import Noise, Observations, RowSums
from tnframe.likelihoods.gaussian import NormalNoise

_MAX_ROUGHNESS = 7  # noise is harder to learn than the mean, so only smooth features take part
_MAX_LOG_RATIO = 12.0  # no row's variance strays further than e^12 from the overall one
_MIN_VARIANCE = 1e-12
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)


class Heteroscedastic(NormalNoise):
    """Normal noise whose log variance is additive in the model's own features.

    log σ²(x) = log variance + β₀ + Σ_d β_dᵀz_d(x_d). Each β_d has a smooth normal prior with a
    learnt amplitude. An update is one damped Newton step, to which a sampler adds noise of the
    posterior's covariance: a Laplace approximation to β's conditional.

    One network, unlike a draw, has residuals that leave out its own error. Wherever they happen to
    be small the weights would rise, and shrink them further, without end. So a point solver's
    squared residuals are blended with the overall variance, as (r² + s·variance) / (1 + s) for
    s = 3 × the number of features / N.
    """

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        return backend_of(rows.f).exp(-_log_ratios([noise], rows.modes, rows.bases)[0])

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        share = fit_error_share(table) if rng is None else 0.0

        def sums(rows: Observations) -> tuple[Array, ...]:
            xp = backend_of(rows.f).accurate
            smooth, weight = _smooth_features(rows.modes, rows.bases), rows.sample_weight
            design = xp.asarray(xp.concatenate([backend_of(weight).ones(1, len(weight)), *smooth]))
            squares = (xp.asarray(rows.y - rows.f) ** 2 / noise.variance + share) / (1 + share)
            ratio = squares * xp.asarray(self.fisher_weight(rows, noise))
            # Halfway between the expected and the observed curvature, no step overshoots.
            scaled = design * (weight * (1 + ratio) / 4) ** 0.5
            score = design @ (weight * (ratio - 1) / 2)
            return scaled @ scaled.T, score, design @ xp.asarray(weight)

        curvature, score, design_sum = map(to_numpy, table.total(sums))
        beta = np.zeros(len(score)) if noise.coefficients is None else to_numpy(noise.coefficients)
        precision = np.r_[1e-6, 1 / _prior_variances(beta[1:], table.modes, rng)]
        root = inverse_root(curvature + np.diag(precision))
        step = root.whiten(score - precision * beta)
        beta = beta + root.color(step if rng is None else step + rng.standard_normal(len(step)))
        level = float(beta @ design_sum / design_sum[0])
        beta[0] -= level
        return Noise(max(noise.variance * math.exp(min(level, 4.0)), _MIN_VARIANCE), beta)

    def predictive(
        self, draws: Sequence[Noise], modes: Sequence[Mode], bases: Sequence[Array]
    ) -> Mixture:
        """Normals over Gauss-Hermite nodes of log σ²(x), whose variance is that of the draws."""
        xp, levels = backend_of(bases[0]), np.log([[each.variance] for each in draws])
        logs = xp.constant(levels) + _log_ratios(draws, modes, bases)
        if len(draws) == 1:
            return Mixture.normal(xp.zeros(1), xp.exp(logs[0]))
        std = (((logs - logs.mean(0)) ** 2).mean(0) + 1e-12) ** 0.5
        variances = xp.exp(logs.mean(0) + xp.constant(_NODES[:, None]) * std)
        return Mixture(xp.constant(_NODE_WEIGHTS / _NODE_WEIGHTS.sum()), xp.zeros(1, 1), variances)


def fit_error_share(table: RowSums) -> float:
    """The error variance of a fit of the smallest default rank, as a share of the noise's."""
    (count,) = table.total(lambda rows: (rows.sample_weight.sum(),))
    return 3 * sum(mode.size for mode in table.modes) / float(count)


def _smooth(mode: Mode) -> np.ndarray:
    return np.flatnonzero(mode.roughness <= _MAX_ROUGHNESS)


def _smooth_features(modes: Sequence[Mode], bases: Sequence[Array]) -> list[Array]:
    """Each mode's smooth features. They usually come first, and then need no copy."""
    xp, pairs = backend_of(bases[0]), zip(map(_smooth, modes), bases, strict=True)
    return [
        basis[: len(own)] if (own < len(own)).all() else xp.take(basis, own) for own, basis in pairs
    ]


def _log_ratios(draws: Sequence[Noise], modes: Sequence[Mode], bases: Sequence[Array]) -> Array:
    """(draws, n): log σ²(x) − log variance."""
    xp, smooth = backend_of(bases[0]), _smooth_features(modes, bases)
    start = np.zeros(1 + sum(map(len, smooth)))
    betas = [start if each.coefficients is None else each.coefficients for each in draws]
    # A fit keeps them on the host, and a model that was moved has them on its device.
    on_host = all(isinstance(beta, np.ndarray) for beta in betas)
    beta = xp.constant(np.array(betas)) if on_host else xp.stack(list(map(xp.asarray, betas)))
    total, first = beta[:, :1], 1
    for features in smooth:
        total = total + beta[:, first : first + len(features)] @ features
        first += len(features)
    return xp.clip(total, -_MAX_LOG_RATIO, _MAX_LOG_RATIO)


def _prior_variances(
    beta: np.ndarray, modes: Sequence[Mode], rng: np.random.Generator | None
) -> np.ndarray:
    """Each mode's decay over roughness, times its amplitude given β (inverse-gamma prior)."""
    variances = []
    for mode in modes:
        decay = 1 / (1 + mode.roughness[_smooth(mode)] ** 2)
        own, beta = beta[: len(decay)], beta[len(decay) :]
        shape, scale = 1 + len(own) / 2, 0.1 + (own**2 / decay).sum() / 2
        variances.append(decay * scale / (shape if rng is None else rng.gamma(shape)))
    return np.concatenate(variances)
