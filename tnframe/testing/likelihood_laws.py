"""The laws of a likelihood. Each compares one method with `log_density`, by quadrature."""

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from tnframe.likelihoods import Noise, Observations, RowSums
from tnframe.solvers import Gibbs
from tnframe.testing.contract import Contract, law
from tnframe.testing.expect import assert_close, require
from tnframe.testing.quadrature import MODES, Density
from tnframe.testing.saturated import STANDARD_ERRORS
from tnframe.uncertainty import Samples

_NODES, _NODE_WEIGHTS = special.roots_hermitenorm(15)


class LikelihoodContract(Contract):
    """A likelihood that models numbers is checked on numbers, and any other on the classes ±1."""

    kind = "likelihood"

    @cached_property
    def density(self) -> Density:
        """At one value of f, with a variance other than 1 if it is learnt."""
        return Density.of(self.part, 0.3, 0.4)

    @property
    def noise(self) -> Noise:
        """The parameters of `density`."""
        return self.density.noise

    def working_score(self, rows: Observations) -> np.ndarray:
        """weight·(target − f) / variance."""
        working, f = self.part.working(rows, self.noise), np.atleast_2d(rows.f)[rows.function]
        require(np.all(working.weight > 0), "a weight is not positive")
        return working.weight * (working.target - f) / self.noise.variance

    def updated(self, rows: Observations, noise: Noise, seed: int | None = None) -> Noise:
        """One `update` on these rows."""
        rng = None if seed is None else np.random.default_rng(seed)
        return self.part.update(RowSums(lambda function: function(rows), MODES), noise, rng)

    def misfitted(self) -> tuple[Density, np.ndarray]:
        """Targets of which a fifth come from a larger f, and the density that `update` fits."""
        density, noise = self.density, self.part.start()
        far = density.moved(min(4 / density.information.max() ** 0.5, 2.5))
        y = np.r_[density.typical(1600), far.typical(400)]
        for _ in range(60):
            noise = self.updated(density.rows(y), noise)
        return replace(density, noise=noise), y

    @law
    def test_density_sums_to_one(self) -> None:
        """exp(`log_density`) integrates to 1 over y."""
        assert_close(self.density.outcomes[1].sum(), 1.0, "the total", 1e-4)

    @law
    def test_deviance_follows_the_density(self) -> None:
        """`deviance` is −2·`log_density`, plus a term that does not depend on f."""
        rows = self.density.rows(self.density.typical(10))
        here, there = (
            self.part.deviance(each, self.noise) + 2 * self.part.log_density(each, self.noise)
            for each in (rows, replace(rows, f=rows.f - 0.7))
        )
        assert_close(here, there, "deviance + 2 log p")

    @law
    def test_working_values_give_the_score(self) -> None:
        """The expectation from `working` has weight·(target − f) / variance = ∂ log p / ∂f."""
        density, y = self.density, self.density.typical(10)
        for function, score in enumerate(density.scores(y)):
            found = self.working_score(replace(density.rows(y), function=function))
            assert_close(found, score, "the score", 1e-5)

    @law
    def test_three_classes_keep_the_laws(self) -> None:
        """With a function for each, their chances sum to 1, and give the scores and the weights."""
        if not (self.part.joins_classes and self.part.count_functions(3) == 3):
            return
        density, y = replace(self.density, f=np.array([0.3, -0.5, 1.0])), np.arange(3.0)
        chances, scores = np.exp(density.logs(y)), density.scores(y)
        assert_close(chances.sum(), 1.0, "the total")
        for function, score in enumerate(scores):
            rows = replace(density.rows(y), function=function)
            working, f = self.part.working(rows, self.noise), rows.f[function]
            own = working.target, working.weight, self.part.fisher_weight(rows, self.noise)
            target, weight, information = (v[function] if v.ndim > 1 else v for v in own)
            assert_close(weight * (target - f), score, "the score", 1e-5)
            assert_close(information, np.full(3, score**2 @ chances), "the weight", 1e-5)

    @law
    def test_working_draws_average_to_the_score(self) -> None:
        """So do draws on average, and a row of weight 4 scatters like the mean of 4 rows."""
        density, y = self.density, self.density.typical(10)
        single, heavy = (
            self.working_score(density.rows(np.repeat(y, 4000), weight, 0)).reshape(len(y), -1)
            for weight in (1.0, 4.0)
        )
        for draws in (single, heavy):
            errors = abs(draws.mean(1) - density.scores(y)[0])
            require(np.all(errors < 0.08 * draws.std(1) + 1e-5), f"the means are off by {errors}")
        assert_close(2 * heavy.std(1).mean(), single.std(1).mean(), "twice the scatter", 0.1)

    @law
    def test_fisher_weight_is_the_information(self) -> None:
        """`fisher_weight` is variance × E[(∂ log p / ∂f)²]."""
        density = self.density
        for function, expected in enumerate(self.noise.variance * density.information):
            rows = replace(density.rows(density.typical(2)), function=function)
            found = self.part.fisher_weight(rows, self.noise)
            assert_close(found, np.full(2, expected), "the weight", 1e-3)

    @law
    def test_predictive_follows_the_density(self) -> None:
        """`predictive_distribution` has the probabilities of `log_density`, where f is known."""
        y, masses = self.density.outcomes
        found = self.density.predictive().cdf((y[1:] + y[:-1]) / 2)
        assert_close(found, np.cumsum(masses)[:-1], "the cdf", 2e-3)

    @law
    def test_predictive_includes_the_variance_of_f(self) -> None:
        """Where f is as uncertain as one row leaves it, they are averaged over its values."""
        density = self.density
        variance = min(1 / density.information.max(), 1.0)
        (y, widths), masses = density.cells(variance), 0.0
        for nodes in np.ndindex(*[len(_NODES)] * len(density.f)):
            own = density.moved(variance**0.5 * _NODES[[*nodes]])
            share = np.prod(_NODE_WEIGHTS[[*nodes]] / _NODE_WEIGHTS.sum())
            masses = masses + share * widths * np.exp(own.logs(y))
        found = density.predictive(variance).cdf((y[1:] + y[:-1]) / 2)
        assert_close(found, np.cumsum(masses)[:-1], "the cdf", 5e-3)

    @law
    def test_the_prediction_is_the_mean(self) -> None:
        """The prediction is the mean, and a rising link's `inverse` and `slope` follow it."""
        density, link = self.density, self.part.mean_link([self.noise])
        if density.of_numbers and self.part.predicts_mean:
            found = density.new_rows().forecast(self.part).prediction
            assert_close(found, [np.dot(*density.outcomes)], "the prediction", 2e-3)
        if density.of_numbers and link and link.slope(f := density.f[:1]) > 0:
            assert_close(link.inverse(link(f)), f, "the inverse", 1e-6)
            assert_close(link.slope(f), (link(f + 1e-4) - link(f - 1e-4)) / 2e-4, "slope", 1e-5)

    @law
    def test_censored_rows_have_their_tails_mass(self) -> None:
        """If it takes them, their density is the chance of their side, which gives their score."""
        density, (y, masses) = self.density, self.density.outcomes
        for side in (-1.0, 1.0) if self.part.takes("censored") else ():
            censored, bounds = replace(density, censored=side), density.typical(5)
            tails = (side * (y - bounds[:, None]) > 0) @ masses
            bounds, tails = bounds[tails > 0], tails[tails > 0]
            assert_close(np.exp(censored.logs(bounds)), tails, "the chance", 0.01)
            if not self.part.approximation:
                found = self.working_score(censored.rows(bounds))
                assert_close(found, censored.scores(bounds)[0], "the score", 1e-4)

    @law
    def test_update_nears_the_best_parameters(self) -> None:
        """On 2,000 targets of another shape, no change to one gains a hundredth of a nat a row."""
        density, y = self.misfitted()
        noise, fit = density.noise, density.logs(y).mean()
        values = np.array([] if noise.coefficients is None else noise.coefficients)
        for factor in 0.8, 1.25:
            others = [replace(noise, coefficients=values * factor**e) for e in np.eye(len(values))]
            others += [replace(noise, variance=noise.variance * factor)] * self.part.learns_variance
            for other in others:
                gain = replace(density, noise=other).logs(y).mean() - fit
                require(not gain > 0.01, f"{other} gains {gain:.2g} over {noise}")

    @law
    def test_learnt_parameters_keep_the_laws(self) -> None:
        """At the parameters that those targets give, the density, scores and forecasts agree."""
        learnt = copy(self)
        learnt.density = self.misfitted()[0]
        learnt.test_density_sums_to_one()
        learnt.test_deviance_follows_the_density()
        learnt.test_working_values_give_the_score()
        learnt.test_predictive_follows_the_density()
        learnt.test_the_prediction_is_the_mean()

    @law
    def test_update_finds_the_variance(self) -> None:
        """Repeated, `update` recovers the variance that the targets came from, and so do draws."""
        density, noise = self.density, self.part.start()
        y = density.typical(2000)
        for _ in range(40):
            noise = self.updated(density.rows(y), noise)
        assert_close(noise.variance / self.noise.variance, 1.0, "the estimate's ratio", 0.05)
        ratios = []
        for seed in range(40):
            noise = self.updated(density.rows(y, seed=seed), noise, seed)
            ratios.append(noise.variance / self.noise.variance)
        assert_close(np.mean(ratios), 1.0, "the draws' ratio", 0.1)

    @law
    def test_parameter_draws_have_the_posteriors_spread(self) -> None:
        """The covariance of `update`'s draws is the inverse of the rows' information."""
        density = self.density.moved(3.0 if self.part.inverse_link else 0.0)
        y, noise, logs = density.typical(2000), self.noise, []
        for seed in range(420):
            noise = self.updated(density.rows(y, seed=seed), noise, seed)
            logs.append(replace(density, noise=noise).logs(y[5::10]))
        if not np.any(logs[-1] != density.logs(y[5::10])):  # it has no parameters
            return
        # A row's log density moves by its score times the parameters' change, so these are the
        # eigenvalues of information × covariance. The 400 draws count as 100 independent ones.
        ratios = 10 * np.linalg.eigvalsh(np.cov(logs[20:], rowvar=False))[::-1]
        ratios, bound = np.r_[ratios[0], ratios[ratios > 0.1]], STANDARD_ERRORS * (2 / 100) ** 0.5
        errors = np.log(ratios + 1e-300)
        require(
            np.all((errors if self.part.approximation else abs(errors)) < bound),
            f"their variances are {np.unique(ratios).round(2)} times the posterior's",
        )

    @law
    def test_a_weight_counts_as_copies(self) -> None:
        """In `update`, a row of sample weight k counts as k copies of it."""
        density, y, counts = self.density, self.density.typical(10), np.arange(1, 11) ** 2
        weighted = self.updated(density.rows(y, counts), self.noise)
        repeated = self.updated(density.rows(np.repeat(y, counts)), self.noise)
        assert_close(weighted.variance, repeated.variance, "the variance")
        if weighted.coefficients is not None:
            assert_close(weighted.coefficients, repeated.coefficients, "the coefficients", 1e-6)

    @law
    def test_posterior_is_exact(self) -> None:
        """On a saturated table, Gibbs gives the mean and deviation that quadrature gives."""
        parts = self.combination(solver=Gibbs(260, 1, 0.25), uncertainty=Samples())
        parts.with_settings(rank=1 + len(self.density.f)).check_posterior()
