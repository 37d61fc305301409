"""The kernels against dense formulas. They run in a process that checks every index."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

CHECKED = os.environ.get("NUMBA_BOUNDSCHECK") == "1"
checked = pytest.mark.skipif(not CHECKED, reason="run by the test that sets NUMBA_BOUNDSCHECK")
AMPLITUDES = np.array([0.05, 0.2, 0.7, 2.0])


@pytest.mark.slow
@pytest.mark.skipif(CHECKED, reason="this is that process")
def test_the_kernels_with_every_index_checked(request):
    # Numba's cache does not tell checked code from unchecked, so this has a cache of its own.
    cache = request.config.rootpath / ".pytest_cache" / "numba"
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert "4 passed" in result.stdout


def covariances(prior, ordered, size, cyclic):
    """The prior as a mixture of equal normals, from the processes' known autocorrelations."""
    from tnframe.learners.sparse.priors import PROCESSES, WIDTHS

    process, amplitude = divmod(prior, len(AMPLITUDES))
    positions = np.arange(ordered)
    lags, blocks = abs(positions[:, None] - positions), [np.eye(ordered)]
    if ordered and process == len(PROCESSES):
        widths = [width for width in WIDTHS if 2 * width <= ordered]
        sides = [(positions - at) % ordered < width for at in positions for width in widths]
        sides = sides if cyclic else [positions < at for at in range(1, ordered)]
        blocks = [side[:, None] == side for side in sides]
    elif ordered and process > len(PROCESSES):
        scores = stats.zscore(positions)
        blocks = [np.cos(2 * np.pi * lags / ordered) if cyclic else 1 + np.outer(scores, scores)]
    elif ordered and PROCESSES[process][1]:
        order, lengthscale = PROCESSES[process]
        rho = np.exp(-1 / (lengthscale * ordered))
        K = rho**lags * (1 + (order - 1) * lags * (1 - rho**2) / (1 + rho**2))
        apart = K[0] - K[-1]
        blocks = [K - cyclic * np.outer(apart, apart) / (apart[0] - apart[-1] + 2 - 2 * K[0, 1])]
    for block in blocks:
        whole = np.eye(size)
        whole[:ordered, :ordered] = block
        yield AMPLITUDES[amplitude] ** 2 * whole


class Slot:
    """Rows with target = e·(constant + h[code]) + noise, and the sampler's sums of them."""

    def __init__(self, seed, ordered, unordered, rows, constant, cyclic):
        from tnframe.learners.sparse import passes
        from tnframe.learners.sparse.priors import CYCLE, PLAIN, Shapes, priors_of

        rng, size = np.random.default_rng(seed), ordered + unordered
        codes = rng.integers(size, size=rows).astype(np.uint16)
        e, target = rng.normal(size=(2, rows)).astype(np.float32)
        weight = rng.lognormal(size=rows).astype(np.float32)
        self.design = e[:, None] * np.eye(size)[codes]
        self.residual, self.noise = target - constant * e.astype(float), np.diag(1.0 / weight)
        pairs, self.sums = np.empty(2 * rows, np.float32), np.empty((2, size))
        passes.weigh(e, np.array([weight, weight * target]), constant, pairs)
        passes.histogram(codes, pairs, size, np.empty(8 * size, np.float32), self.sums)
        self.bins, self.work = np.array([ordered, size]), np.empty((4, max(size, 32)))
        self.cyclic = cyclic and ordered > 0
        shapes = Shapes.of([np.arange(1.0 * ordered)], [CYCLE if self.cyclic else PLAIN])
        self.priors = priors_of(self.bins[:1], AMPLITUDES, shapes)

    def dense(self, prior):
        """The log evidence, mean and covariance under each normal of the prior."""
        empty = stats.multivariate_normal(cov=self.noise).logpdf(self.residual)
        for K in covariances(prior, *self.bins, self.cyclic):
            marginal = self.design @ K @ self.design.T + self.noise
            gain = np.linalg.solve(marginal, self.design @ K).T
            evidence = stats.multivariate_normal(cov=marginal).logpdf(self.residual) - empty
            yield evidence, gain @ self.residual, K - gain @ self.design @ K

    def draw(self, prior, rng):
        from tnframe.learners.sparse.factor import draw_factor

        table = np.empty(self.bins[1], np.float32)
        draw_factor(self.priors, 0, prior, self.sums, self.bins, self.work, rng, table)
        return table


def slots():
    ordered = st.sampled_from([0, 2, 3, 4, 5, 6, 9, 20])
    sizes = ordered, st.integers(1, 4), st.integers(1, 23), st.booleans(), st.booleans()
    return st.builds(Slot, st.integers(0, 2**30), *sizes)


@checked
@settings(max_examples=25)
@given(slots())
def test_the_evidence_is_the_dense_marginal_likelihood(slot):
    from tnframe.learners.sparse.factor import add_evidence
    from tnframe.learners.sparse.priors import PRIORS

    found = np.zeros(PRIORS)
    add_evidence(slot.priors, 0, slot.sums, slot.bins, slot.work, found)
    each = [[evidence for evidence, _, _ in slot.dense(prior)] for prior in range(PRIORS)]
    expected = [special.logsumexp(logs, b=1 / len(logs)) for logs in each]
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


@checked
@settings(max_examples=40)
@given(slots(), st.integers(0, 23) | st.integers(28, 31))
def test_a_draw_is_the_dense_mean_plus_a_root_of_the_dense_covariance(slot, prior):
    """A draw is linear in its normal numbers, so a few draws give that map exactly."""
    size, ((_, mean, covariance),) = slot.bins[1], slot.dense(prior)
    seeds = range(3 * size + 6)
    draws = [slot.draw(prior, np.random.default_rng(seed)) for seed in seeds]
    normals = [np.r_[1, np.random.default_rng(seed).standard_normal(size + 1)] for seed in seeds]
    (found, *root), *_ = np.linalg.lstsq(np.array(normals), np.array(draws))
    np.testing.assert_allclose(found, mean, atol=1e-4)
    np.testing.assert_allclose(np.transpose(root) @ root, covariance, atol=1e-4)


@checked
@settings(max_examples=8)
@given(slots(), st.integers(24, 27))
def test_a_steps_draws_have_the_dense_mixtures_moments(slot, prior):
    evidences, means, spreads = map(np.array, zip(*slot.dense(prior), strict=True))
    shares, rng = special.softmax(evidences), np.random.default_rng(0)
    mean = shares @ means
    variance = shares @ (np.diagonal(spreads, 0, 1, 2) + (means - mean) ** 2)
    scores = (np.array([slot.draw(prior, rng) for _ in range(3000)]) - mean) / variance**0.5
    for moment in (scores, scores**2 - 1):
        assert (abs(moment.mean(0)) < 5 * moment.std(0) / len(moment) ** 0.5).all()


@checked
@settings(max_examples=10)
@given(st.integers(0, 2**30), st.integers(1, 40), st.integers(1, 5), st.sampled_from([1, 3]))
def test_a_chains_values_are_those_of_its_kept_draw(seed, rows, order, functions):
    from tnframe.learners.sparse.binning import Bins
    from tnframe.learners.sparse.draws import DrawSet, evaluate
    from tnframe.learners.sparse.plan import SumPrior
    from tnframe.learners.sparse.sweep import Design
    from tnframe.learners.sparse.terms import TermSum
    from tnframe.tables import Column, Schema

    rng = np.random.default_rng(seed)
    X = np.c_[rng.choice([0.0, 1.5, 2, 7, np.nan], rows), rng.integers(-2, 3, rows)]
    schema = Schema(None, ("number", "category"), ((), ("a", "b", "c")))
    bins = Bins.of(schema, list(map(Column.of, X.T)), 64)
    terms = TermSum.empty(Design(bins.codes(X), bins.counts), SumPrior(5, order, functions), rng)
    for _ in range(3):
        terms.redraw(rng.normal(size=(functions, rows)), np.full(rows, 4.0), rng)
    stacks = [DrawSet([terms.draw()], bins)]
    np.testing.assert_allclose(evaluate(stacks, X)[0], terms.values, atol=2e-3)
    assert np.isfinite(evaluate(stacks, np.array([[1e9, 1e9], [-1e9, np.nan]]))).all()
