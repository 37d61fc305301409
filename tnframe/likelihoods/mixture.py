"""Noise that learns its own shape: heavy tails, a varying size, skew and rare large values."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from tnframe.backend import Array, backend_of, to_numpy
from tnframe.distributions import Mixture
from tnframe.features import Mode
from tnframe.likelihoods.base import NewRows, Noise, Observations, RowSums, Working, next_variance
from tnframe.likelihoods.far import FarComponents
from tnframe.likelihoods.memberships import (
    MAX_LOG_RATIO,
    Memberships,
    degrees_of,
    excess_of,
    function_of,
    log_t,
    variance_ratios,
)
from tnframe.likelihoods.student_t import StudentT
from tnframe.likelihoods.warped import PowerWarped

_DEGREES = np.array([6.0, 10.0, 20.0, 100.0])
_NODES, _NODE_WEIGHTS = special.roots_hermitenorm(7)
# The average row's share in the variance of a row's far part. With none, a group that happens to
# have no large value yet would be sure that it has none.
_POOLED = 0.1


class WarpedStudentT(PowerWarped):
    """warp⁻¹(y) − f is σ·exp(g / 2)·t_ν or else far: from two normals above 0, or two below.

    All of it is learnt. The far components give the noise its skew, its rare large values or a
    second peak, and the prediction includes them. The sparse sampler learns g, and their part m of
    the mean, as functions of the row. Their chances follow from m.

    The warp is none or, for a skewed target that is never negative, a square root or a logarithm.
    Such a target is never forecast below 0. If rows pile up at the least value, or the greatest,
    they count as censored there, and no forecast passes it. Targets count as rounded to their usual
    spacing, so that ties cannot take the noise to zero.
    """

    facts = ("censored",)
    approximation = "The far components are estimated at each sweep, and not drawn."
    has_noise_functions = predicts_mean = True

    def latent(self, rows: Observations, noise: Noise) -> Memberships:
        return Memberships.of(rows, noise, self._sides(rows))

    def log_density(self, rows: Observations, noise: Noise) -> Array:
        density = (rows.latent or self.latent(rows, noise)).density
        return backend_of(rows.f).asarray(backend_of(density).log(density))

    def deviance(self, rows: Observations, noise: Noise) -> Array:
        xp, variances = backend_of(rows.f).accurate, noise.variance * variance_ratios(rows)
        peak = log_t(0 * variances, degrees_of(noise)) - xp.log(variances) / 2
        peak = peak if (sides := self._sides(rows)) is None else xp.where(sides == 0, peak, 0.0)
        return backend_of(rows.f).asarray(2 * (peak - xp.log(self.latent(rows, noise).density)))

    def working(self, rows: Observations, noise: Noise) -> Working:
        """Given each row's component and its t weight. For g, one step of Fisher scoring."""
        own, nu = rows.latent or self.latent(rows, noise), degrees_of(noise)
        xp, far, ratios = backend_of(own.y), FarComponents.of([noise]), variance_ratios(rows)
        residuals = own.y - function_of(rows)
        if rows.function == 2:
            return _mean_step(rows, noise, far, (1 - own.shares[0]) * residuals)
        squares = (residuals**2 + self.rounding_variance_) / (noise.variance * ratios)
        precision = (nu + 1) / (nu + squares)
        if rows.function == 1:
            information = nu / (2 * (nu + 3))
            step = (precision * squares - 1) / (2 * information)
            held = xp.clip(rows.f[1], -MAX_LOG_RATIO, MAX_LOG_RATIO)
            return Working(held + step, (own.shares[0] + 1e-6) * information * noise.variance)
        if "normal" in rows.facts:
            nu = xp.where(rows.facts["normal"], _DEGREES[-1], nu)
            precision = (nu + 1) / (nu + squares)
        if rows.random is not None:  # a row of weight w stands for the mean of w gamma draws
            shape = rows.sample_weight * (nu + 1) / 2
            precision = precision * rows.random.draw("standard_gamma", shape) / shape
        target, weight = own.y, own.shares[0] * precision / ratios
        if len(own.shares) > 1:
            each = noise.variance * np.array([1 + 0 * far.means, far.means]) / far.variances
            far_weight, shift = xp.asarray(each) @ own.shares[1:]
            weight = weight + far_weight + 1e-300
            target = target - shift / weight
        return Working(*map(backend_of(rows.f).asarray, (target, weight)))

    def fisher_weight(self, rows: Observations, noise: Noise) -> Array:
        """That of the t component."""
        nu, chance = degrees_of(noise), 1 - FarComponents.of([noise]).chances.sum()
        return backend_of(rows.f).asarray(chance * (nu + 1) / (nu + 3) / variance_ratios(rows))

    def update(self, table: RowSums, noise: Noise, rng: np.random.Generator | None) -> Noise:
        """ν given σ, σ given the rows' expected t weights, and the far components' means."""

        # A chain keeps its first ν until the far components start.
        degrees = np.array([degrees_of(noise)]) if noise.coefficients is None else _DEGREES

        def sums(rows: Observations) -> tuple[Array, ...]:
            own, f = rows.latent or self.latent(rows, noise), function_of(rows)
            xp, residuals = backend_of(f), own.y - f
            weight, nus = xp.asarray(rows.sample_weight), xp.constant(degrees)[:, None]
            variances, main = noise.variance * variance_ratios(rows), weight * own.shares[0]
            squares = (residuals**2 + self.rounding_variance_) / variances
            shrunk, far = 1 / (nus + squares), own.far_shares(residuals / variances**0.5)
            moments = xp.stack([weight, weight * residuals, weight * residuals**2]) @ far.T
            of_t = xp.log(nus * shrunk) @ main, shrunk @ (main * squares), main.sum()
            return *of_t, moments, weight.sum(), weight @ f

        logs, squares, count, moments, total, level = map(to_numpy, table.total(sums))
        fits = (degrees + 1) / 2 * logs + count * log_t(np.zeros(len(degrees)), degrees)
        best = np.argmax(fits if rng is None else fits + rng.gumbel(size=len(fits)))
        variance = next_variance(noise.variance * (degrees[best] + 1) * squares[best], count, rng)
        far = FarComponents.fitted(moments, float(total), variance)
        return Noise(variance, np.append(degrees[best], far.coefficients(float(level / total))))

    def noise_mean(self, noises: Sequence[Noise]) -> float:
        return FarComponents.of(noises).mean

    def mean_shifts(self, noises: Sequence[Noise]) -> np.ndarray:
        """f and m move as far as their components scatter in a row: that costs the least fit."""
        far = FarComponents.of(noises)
        if not len(far.means):
            return super().mean_shifts(noises)
        main, usual = np.median([n.variance for n in noises]), far.chances @ far.squares
        slope = far.chances @ (np.sign(far.means) * far.squares) / (far.chances @ abs(far.means))
        return np.array([[main, 0], [0, 0], [usual - slope * far.mean, slope]]) / (main + usual)

    def link_distribution(self, f: Mixture) -> Mixture:
        """That of f + m."""
        own = Mixture(f.weights, f.means[..., ::2].sum(-1), f.variances[..., 0])
        return Mixture.normal(own.mean(), own.var())

    def predictive(
        self, draws: Sequence[Noise], modes: Sequence[Mode], bases: Sequence[Array]
    ) -> Mixture:
        """The t component."""
        return StudentT(_mean_degrees(draws)).predictive(draws, modes, bases)

    def predictive_distribution(self, rows: NewRows) -> Mixture:
        several, far = rows.f.means.ndim == 3, FarComponents.of(rows.noises)
        main = _varying_t(rows) if several else self._additive(rows)
        if not len(far.means):
            return main
        xp, f = backend_of(main.means), main.means[0]
        function = self.link_distribution(rows.f) if several else rows.f.plus_normal(far.mean, 0.0)
        # Where draws trade f against the far components, these lie more firmly than f does.
        variance = xp.minimum(function.var(), rows.f.var().reshape(len(f), -1)[:, 0])
        chances = far.chances_at(function.mean() - f - far.mean)
        return Mixture(
            xp.concatenate([main.weights[:, None] * (1 - chances.sum(0)), chances]),
            f + xp.asarray(np.r_[np.zeros(len(main.weights)), far.means][:, None]),
            xp.concatenate([main.variances, variance + xp.asarray(far.variances[:, None])]),
        )

    def _sides(self, rows: Observations) -> Array:
        """As the fact "censored", with the rows at a bound. None if there can be none."""
        xp, sides = backend_of(rows.y), rows.facts.get("censored")
        for side, end in zip((-1.0, 1.0), self.ends_, strict=True):
            if math.isfinite(end):
                sides = 0 * rows.y if sides is None else sides
                sides = xp.where((side * (rows.y - end) > -1e-12) & (sides == 0), side, sides)
        return sides


def _mean_step(rows: Observations, noise: Noise, far: FarComponents, values: Array) -> Working:
    """Quasi-likelihood: least squares on the rows' far `values`, at their own variance."""
    if not len(far.means):
        return Working(values, 0 * values + 1)
    variance = far.squares @ far.chances_at(excess_of(rows))
    variance = (1 - _POOLED) * variance + _POOLED * far.squares @ far.chances
    return Working(values, noise.variance / variance)


def _varying_t(rows: NewRows) -> Mixture:
    """Normals over nodes of the log variance, which varies with t's weight and with g."""
    xp, mean, variance = backend_of(rows.f.means), rows.f.mean(), rows.f.var()
    half, logs = _mean_degrees(rows.noises) / 2, np.log([n.variance for n in rows.noises])
    middle = math.log(half) - special.digamma(half)
    tails = math.log(half) - np.log(special.gammaincinv(half, special.ndtr(-_NODES))) - middle
    nodes, tails = xp.asarray(_NODES[:, None]), xp.asarray(tails[:, None])
    spread = xp.sign(nodes) * (tails**2 + nodes**2 * xp.clip(variance[:, 1], 0, 1) + 1e-12) ** 0.5
    g = xp.clip(mean[:, 1], -MAX_LOG_RATIO, MAX_LOG_RATIO)
    variances = xp.exp(float(logs.mean() + middle) + g + spread) + variance[:, 0]
    return Mixture(xp.asarray(_NODE_WEIGHTS / _NODE_WEIGHTS.sum()), mean[None, :, 0], variances)


def _mean_degrees(draws: Sequence[Noise]) -> float:
    return len(draws) / sum(1 / degrees_of(noise) for noise in draws)
