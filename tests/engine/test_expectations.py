"""Sums over independent normal cores and over pairs of cores, against the full weight tensor."""

from itertools import product

import numpy as np
import pytest

from tnframe import available
from tnframe.backend import to_numpy
from tnframe.decompositions import NO_LOOPS, SQUARES, Sum
from tnframe.engine import Expectations, MeanField, Pair, Response, State
from tnframe.features import Legendre
from tnframe.likelihoods import Noise
from tnframe.posteriors.independent_cores import IndependentCores
from tnframe.registry import resolve
from tnframe.solvers import initial_state
from tnframe.testing import dense
from tnframe.testing.expect import assert_close
from tnframe.testing.problems import random_rows, small_problem

VARIANCE = 0.3
PARTS = [resolve("decomposition", name) for name in sorted(available("decomposition"))]
PARTS.append(Sum([part for part in PARTS if hasattr(part, "equation")]))


def offering(capability):
    parts = [part for part in PARTS if capability in part.offers()]
    return pytest.mark.parametrize("decomposition", parts, ids=lambda part: type(part).__name__)


def posed(decomposition, backend):
    rows = random_rows(12, columns=3, weighted=True)
    parts = {"decomposition": decomposition, "features": Legendre(3), "backend": backend}
    problem = small_problem(rows, **parts)
    network = initial_state(problem).network
    return problem, network, Response(State(network, Noise(VARIANCE))), problem.bases(rows)


@offering(SQUARES)
def test_expectations_equal_the_mean_over_sigma_points(decomposition, backend):
    """Under a covariance ssᵀ, the two cores mean ± s have the same first and second moments."""
    problem, network, response, bases = posed(decomposition, backend)
    rng, (y, weight) = np.random.default_rng(0), (problem.rows.y, problem.rows.weight / VARIANCE)
    steps = [backend.asarray(0.3 * rng.normal(size=tuple(core.shape))) for core in network.cores]
    field = MeanField(network, tuple(s.reshape(-1, 1) * s.reshape(-1) for s in steps))

    def points(fixed=None):
        pairs = enumerate(zip(network.cores, steps, strict=True))
        for cores in product(*([c] if d == fixed else [c - s, c + s] for d, (c, s) in pairs)):
            yield network.with_cores(dict(enumerate(cores)))

    values = np.array([dense.predict(each, bases) for each in points()])
    covariance, posterior = np.cov(values.T, bias=True), IndependentCores(field)
    assert_close(posterior.covariance(bases), covariance)
    assert_close(posterior.moments(bases), (values.mean(0), covariance.diagonal()))

    sums, squares = Expectations(problem), ((y - values) ** 2).mean(0)
    expected = -weight @ (squares + VARIANCE * np.log(2 * np.pi * VARIANCE)) / 2
    assert_close(sums.log_likelihood(field, response), expected)
    for index in (0, network.n_modes):
        designs = [dense.design(each, bases, index) for each in points(index)]
        gram = np.mean([C.T * weight @ C for C in designs], 0)
        right = np.mean(designs, 0).T @ (weight * y)
        found = sums.core_sums(field, index, response)
        assert_close(found.gram, gram)
        assert_close(found.gradient, right - gram @ to_numpy(network.cores[index]).ravel())


@offering(NO_LOOPS)
def test_a_pair_has_the_sums_of_its_dense_design(decomposition, backend):
    problem, network, response, bases = posed(decomposition, backend)
    y, weight = problem.rows.y, problem.rows.weight / VARIANCE
    for index in (1, network.n_modes - 1):
        pair = Pair(problem, network, index, response)
        first, second = pair.factors()
        units = product(*(backend.eye(len(each))[:, :, None] for each in (first, second)))
        C = np.array([dense.predict(pair.with_factors(*unit), bases) for unit in units]).T
        merged = first @ second.T
        assert_close(f := C @ to_numpy(merged).ravel(), dense.predict(network, bases))
        assert_close(pair.gradient(merged).reshape(-1), C.T @ (weight * (y - f)))
        assert_close(pair.gram_product(merged).reshape(-1), C.T @ (weight * f))
        gram = (C.T * weight @ C).reshape(*merged.shape, *merged.shape)
        scale = np.einsum("abab", gram) ** 0.5
        for found, trace in zip(pair.gram_factors(), ("abcb", "abad"), strict=True):
            assert_close(found, np.einsum(trace, gram) / scale)
