from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from tnframe import TensorRegressor
from tnframe.backend import to_numpy
from tnframe.decompositions import CP, TT
from tnframe.engine import CoreSums
from tnframe.features import BSpline, Cosine, Legendre
from tnframe.likelihoods import Gaussian, Noise
from tnframe.solvers import CorePrior, Gibbs, collapsed, gibbs
from tnframe.solvers.hyperprior import InverseGamma, LearntPrior
from tnframe.solvers.neutral import initial_state, neutral_core
from tnframe.solvers.priors import Conditional
from tnframe.testing import dense
from tnframe.testing.problems import random_rows, small_problem


@dataclass
class Known:
    """A hyperprior that always gives the same prior."""

    prior: CorePrior
    is_head, off = True, False

    def redrawn(self, core, rng, warming_up):
        return self

    def gaussian(self):
        return self.prior


@pytest.mark.slow
@pytest.mark.parametrize("decomposition", [CP(2), TT(2)], ids=str)
def test_with_the_other_cores_pinned_a_core_follows_its_closed_form(backend, decomposition):
    rows, count, variances = random_rows(12, 2, weighted=True), 500, np.array([0.5, 0.1, 0.02])
    problem = small_problem(
        rows,
        decomposition=decomposition,
        features=Legendre(3),
        likelihood=Gaussian(0.3),
        backend=backend,
    )
    state = initial_state(problem)
    cores = state.network.cores
    priors = [Known(CorePrior.independent(core, 1e-20)) for core in cores]
    priors[1] = Known(CorePrior.independent(cores[1] + 0.5, variances))
    swept = (gibbs.sweep(problem, state, priors, (number,))[0] for number in range(count))
    draws = np.array([to_numpy(each.network.cores[1]).ravel() for each in swept])

    design = dense.design(state.network, problem.bases(rows), 1)
    prior = np.repeat(1 / variances, draws.shape[1] // 3)
    precision = (design.T * rows.weight) @ design / 0.3 + np.diag(prior)
    shift = design.T @ (rows.weight * rows.y) / 0.3 + prior * (to_numpy(cores[1]).ravel() + 0.5)
    white = (draws - np.linalg.solve(precision, shift)) @ np.linalg.cholesky(precision)
    assert abs(white.mean(0)).max() < 4 / count**0.5
    assert_allclose(np.cov(white.T), np.eye(len(prior)), atol=4 * (2 / count) ** 0.5)
    assert abs(white.var() - 1) < 4 * (2 / white.size) ** 0.5


def test_an_over_relaxed_draw_is_exact_after_the_prior_has_changed():
    rng, count = np.random.default_rng(0), 3000
    design, y = rng.normal(size=(5, 3)), rng.normal(size=5)

    def conditional(core, variance):
        sums = CoreSums(design.T @ design, (y - design @ core) @ design)
        prior = CorePrior.independent(np.zeros((3, 1)), variance)
        return Conditional.of(core[:, None], sums, prior)

    def white(cores, variance):
        precision = design.T @ design + np.eye(3) / variance
        return (cores - np.linalg.solve(precision, y @ design)) @ np.linalg.cholesky(precision)

    old = np.array([conditional(np.zeros(3), 2.0).draw(rng) for _ in range(count)])
    new = [conditional(each, 0.1).relaxed(conditional(each, 2.0).step, 0.8, rng) for each in old]
    before, after = white(old, 2.0), white(np.array(new), 0.1)
    assert_allclose(after.mean(0), 0, atol=0.07)
    assert_allclose(after.T @ after / count, np.eye(3), atol=0.1)
    assert_allclose(after.T @ before / count, -0.8 * np.eye(3), atol=0.1)


def test_the_noise_follows_its_inverse_gamma_conditional():
    problem = small_problem(random_rows(10, weighted=True))
    network, rows = initial_state(problem).network, problem.rows
    squares = rows.weight @ (rows.y - dense.predict(network, problem.bases(rows))) ** 2
    draws = [problem.update_noise(network, Noise(1.0), (n,)).noise.variance for n in range(1500)]
    law = stats.invgamma(rows.total_weight / 2, scale=squares / 2)
    assert stats.kstest(draws, law.cdf).pvalue > 0.01


def test_the_decay_and_amplitude_follow_their_conditional():
    decays, scale = np.array([[0.5, 0.5], [0.9, 0.1]]), 0.05
    core, rng = np.array([[0.6, -0.3], [0.1, 0.3]]), np.random.default_rng(0)

    def density(amplitude, decay, power=0):
        likelihood = stats.norm.pdf(core, scale=np.sqrt(amplitude * decay)[:, None]).prod()
        return likelihood * stats.invgamma.pdf(amplitude, 1, scale=scale) * amplitude**power

    mass, inverse = (
        np.array([integrate.quad(density, 0, np.inf, (decay, power))[0] for decay in decays])
        for power in (0, -1)
    )
    prior = LearntPrior(np.zeros((2, 2)), decays, InverseGamma(1, scale), np.ones(2))
    variances = 1 / np.array([prior.redrawn(core, rng).gaussian().by_feature for _ in range(4000)])
    assert_allclose(np.mean(variances[:, 0] == variances[:, 1]), mass[0] / mass.sum(), atol=0.03)
    assert_allclose(np.mean(1 / variances.sum(1)), inverse.sum() / mass.sum(), rtol=0.04)


def test_the_evidence_is_the_rows_normal_density_with_the_core_integrated_out(backend):
    rng = np.random.default_rng(0)
    design, y, (core, mean) = (
        rng.normal(size=(9, 6)),
        rng.normal(size=9),
        rng.normal(size=(2, 3, 2)),
    )
    sums = CoreSums(
        *map(backend.asarray, (design.T @ design, (y - design @ core.ravel()) @ design))
    )
    gaps = []
    for decays, local in zip(rng.uniform(size=(4, 1, 3)), rng.uniform(size=(4, 2)), strict=True):
        prior = LearntPrior(backend.asarray(mean), decays, InverseGamma(1, 1), local)
        covariance = (design * prior.variances.ravel()) @ design.T + np.eye(9)
        exact = stats.multivariate_normal(design @ mean.ravel(), covariance).logpdf(y)
        gaps.append(
            Conditional.of(backend.asarray(core), sums, prior.gaussian()).log_evidence() - exact
        )
    assert_allclose(gaps, gaps[0])


def test_without_rows_the_updates_of_a_core_and_its_scales_keep_their_prior():
    rng, hyperprior, empty = (
        np.random.default_rng(0),
        InverseGamma(3, 2),
        CoreSums(np.zeros((4, 4)), np.zeros(4)),
    )
    decays = np.array([[0.5, 0.5], [0.9, 0.1]])
    prior, core, seen = (
        LearntPrior(np.zeros((2, 2)), decays, hyperprior, np.ones(2)),
        np.ones((2, 2)),
        [],
    )
    for _ in range(6000):
        prior = prior.redrawn(core, rng)
        given = partial(Conditional.of, core, empty)
        prior, conditional = collapsed.collapsed_step(prior, given(prior.gaussian()), given, rng)
        core = conditional.draw(rng).reshape(2, 2)
        seen.append([1 / prior.amplitude, prior.choice, 1 / prior.local[0]])
    assert_allclose(np.mean(seen, 0), [3 / 2, 1 / 2, 1], rtol=0.07)


def test_a_column_is_on_as_often_as_its_evidence_says():
    rng, decays = np.random.default_rng(0), np.array([[0.6, 0.3, 0.1]])
    design, y, core = rng.normal(size=(9, 3)), rng.normal(size=9), np.zeros((3, 1))
    given = partial(Conditional.of, core, CoreSums(design.T @ design, y @ design))
    prior, seen = LearntPrior(core, decays, InverseGamma(1, 1), np.ones(1), constant=0), []
    for _ in range(3000):
        prior, _ = collapsed.switching_step(prior, given(prior.gaussian()), given, -0.7, rng)
        seen.append(not prior.off)
    on, off = (
        stats.multivariate_normal(cov=(design * variances) @ design.T + np.eye(9)).pdf(y)
        for variances in (decays[0], [0.6, 0, 0])
    )
    assert np.mean(seen) == pytest.approx(on / (on + off * np.exp(0.7)), abs=0.02)


def test_the_inclusion_odds_are_the_conditionals_of_one_prior():
    def odds(index, *off):
        priors = [SimpleNamespace(off=each) for each in (*off, False)]
        return collapsed.inclusion_log_odds(priors, index, rows=500)

    # Either order of switching two columns on ends at the same probability.
    first = odds(0, True, True, True) + odds(1, False, True, True)
    assert first == odds(1, True, True, True) + odds(0, True, False, True) < 0
    assert odds(0, True, False, False) == 0


def test_noise_columns_are_switched_off():
    rows = random_rows(300, columns=10, noise=0.2)  # only the first and the last matter
    model = TensorRegressor(CP(3), Cosine(6), solver=Gibbs(80, 1), random_state=0)
    sizes = np.array(
        [abs(core[1:]).max() for core in model.fit(rows.X, rows.y).network_.cores[:-1]]
    )
    assert sizes[[0, -1]].min() > 0.01
    assert np.sum(sizes < 1e-5) >= 7


def test_a_column_that_comes_back_on_brings_no_old_deviation_with_it(monkeypatch):
    steps, relaxed = [], Conditional.relaxed

    def noted(conditional, step, relaxation, rng):
        if relaxation:
            steps.append(np.mean(step**2))
        return relaxed(conditional, step, relaxation, rng)

    monkeypatch.setattr(Conditional, "relaxed", noted)
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(200, 6))
    y = np.sin(4 * X[:, 0]) + 0.2 * rng.normal(size=200)
    TensorRegressor(CP(2), Cosine(5), solver=Gibbs(60, 1), random_state=0).fit(X, y)
    assert 0.5 < np.mean(steps) < 2


def test_noise_columns_are_not_kept_for_memorising_large_residuals():
    rng = np.random.default_rng(1)
    X = rng.uniform(size=(600, 10))
    y = np.sin(5 * X[:, 0]) * X[:, 1] + 0.1 * rng.standard_t(3, size=600)
    model = TensorRegressor(solver=Gibbs(chains=1), random_state=0).fit(X, y)
    assert model.feature_importances_[2:].sum() < 0.002


@pytest.mark.parametrize("features", [Cosine(5), BSpline(5)], ids=str)
@pytest.mark.parametrize("decomposition", [CP(3), TT(3)], ids=str)
def test_neutral_cores_give_a_constant_function(decomposition, features):
    problem = small_problem(random_rows(20, 3), decomposition=decomposition, features=features)
    network = initial_state(problem).network
    for index, mode in enumerate(problem.modes):
        network = network.with_core(
            index, neutral_core(decomposition, mode, network.cores[index].shape[1:])
        )
    assert_allclose(network.predict(problem.bases(problem.rows)), 1)


def test_it_finds_the_parity_of_three_columns_among_ten():
    X = np.random.default_rng(1).uniform(-1, 1, size=(2500, 10))
    y = np.sign(X[:, :3]).prod(1)
    model = TensorRegressor(CP(8), Cosine(10), solver=Gibbs(100, chains=1), random_state=0)
    assert np.std(model.fit(X[:2000], y[:2000]).predict(X[2000:]) - y[2000:]) < 0.5


def test_the_first_half_is_dropped_and_the_rest_thinned():
    problem = small_problem(random_rows(30, 1))
    assert len(Gibbs(10, chains=3).solve(problem).draws) == 15
    assert 100 < len(Gibbs(450, chains=2).solve(problem).draws) <= 200


@pytest.mark.filterwarnings("ignore::tnframe.LearntNothingWarning")
@pytest.mark.parametrize(("noise", "warm_up"), [(0.05, 4), (3.0, 10)])
def test_a_chain_warms_up_only_while_much_is_unexplained(monkeypatch, noise, warm_up):
    sweep, ages = gibbs.sweep, []
    monkeypatch.setattr(gibbs, "sweep", lambda *a, **k: ages.append(a[4]) or sweep(*a, **k))
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(500, 2))
    y = np.sin(4 * X[:, 0]) + noise * rng.normal(size=500)
    TensorRegressor(CP(2), Cosine(5), solver=Gibbs(40, 1), random_state=0).fit(X, y)
    assert ages == [True] * warm_up + [False] * (40 - warm_up)
