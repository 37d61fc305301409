"""The calculus against sums over every combination of the columns' values."""

from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tnframe import inspection

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def over_seeds(test):
    quiet = [HealthCheck.function_scoped_fixture, HealthCheck.differing_executors]
    tuned = settings(max_examples=5, derandomize=True, deadline=None, suppress_health_check=quiet)
    return tuned(given(seed=st.integers(0, 10**6))(test))


def given_only(dense, weights, kept):
    """E[f | the kept columns], in the shape of `dense`."""
    mean = dense
    for axis in set(range(dense.ndim)) - set(kept):
        mean = np.average(mean, axis, weights[axis], keepdims=True)
    return mean + 0 * dense


def variance(dense, weights):
    return given_only((dense - given_only(dense, weights, [])) ** 2, weights, []).flat[0]


def over_subsets(dense, weights):
    count, values = dense.ndim, np.zeros((dense.size, dense.ndim))
    for column in range(count):
        for size in range(count):
            for rest in combinations(set(range(count)) - {column}, size):
                gain = given_only(dense, weights, [*rest, column]) - given_only(
                    dense, weights, rest
                )
                values[:, column] += gain.ravel() / count / comb(count - 1, size)
    return values


def dense_draws(c, count):
    return [f(c.grid).reshape(c.dense.shape) for f in c.model.sample_functions(count, 0)]


@over_seeds
def test_shapley_values_are_the_sum_over_subsets(case, seed):
    c = case(seed)
    why = inspection.shapley_values(c.model, c.grid, draws=2)
    assert why.exact
    assert_allclose(why.values, over_subsets(c.dense, c.weights), atol=1e-8)
    assert_allclose(why.values.sum(1) + why.base_values, c.dense.ravel(), atol=1e-8)


@over_seeds
def test_sobol_indices_are_dense_sums(case, seed):
    c, expected = case(seed), []
    columns = range(c.dense.ndim)
    for dense in dense_draws(c, 2):

        def share(kept, dense=dense):
            return variance(given_only(dense, c.weights, kept), c.weights) / variance(
                dense, c.weights
            )

        first, total = [share([j]) for j in columns], [1 - share({*columns} - {j}) for j in columns]
        pairs = [share(pair) - first[pair[0]] - first[pair[1]] for pair in combinations(columns, 2)]
        expected.append([*first, *total, *pairs])
    indices, pairs = (
        inspection.sobol_indices(c.model, draws=2),
        inspection.interactions(c.model, draws=2),
    )
    assert indices.attrs["exact"]
    assert pairs.share.is_monotonic_decreasing
    by_pair = pairs.set_index(["column", "other"]).share.to_dict()
    found = [
        *indices["first"],
        *indices["total"],
        *(by_pair.get(p, 0) for p in combinations(columns, 2)),
    ]
    assert_allclose(found, np.mean(expected, 0), atol=1e-8)


@over_seeds
def test_integrals_sections_and_effects_are_dense_sums(case, seed):
    c = case(seed)
    f, last = c.model.mean_function(), c.dense.ndim - 1
    mean = given_only(c.dense, c.weights, [])
    assert f.integrate() == pytest.approx(mean.flat[0], abs=1e-8)
    assert f.fix(dict(enumerate(c.grid[-1]))) == pytest.approx(c.dense.flat[-1], abs=1e-8)
    if not last:
        return
    expected = given_only(c.dense, c.weights, range(last))
    assert_allclose(f.integrate([last])(c.grid[:, :-1]), expected.ravel(), atol=1e-8)
    section = f.fix({0: c.values[0][-1]})(c.grid[:, 1:]).reshape(c.dense.shape)
    assert_allclose(section[0], c.dense[-1], atol=1e-8)
    main = (given_only(c.dense, c.weights, [0]) - mean).reshape(len(c.dense), -1)[:, 0]
    assert_allclose(inspection.column_effect(c.model, 0, draws=2).mean, main, atol=1e-8)
    if last > 1:
        one, other, both = (given_only(c.dense, c.weights, own) for own in ([0], [1], [0, 1]))
        for joint, surface in (False, both - one - other + mean), (True, both - mean):
            found = inspection.pair_effect(c.model, (1, 0), joint=joint, draws=2).mean
            assert_allclose(found.T, surface.reshape(*found.T.shape, -1)[..., 0], atol=1e-8)


@over_seeds
def test_gradients_are_autograds(case, seed):
    torch, c = pytest.importorskip("torch"), case(seed)
    X = 1.2 * np.random.default_rng(seed).normal(size=(12, c.dense.ndim))
    (draw,), model = c.model.sample_functions(1, seed), c.model.to("torch")
    for f, reference in (model.mean_function(), model.predict), (draw, draw.to_torch()):
        tensor = torch.tensor(X, requires_grad=True)
        (expected,) = torch.autograd.grad(reference(tensor).sum(), tensor)
        assert_allclose(f.gradient(X), expected, atol=1e-6 * (1 + abs(expected).max().item()))


@over_seeds
def test_sums_products_and_rounding_are_the_dense_tensors(case, seed):
    c = case(seed, max_rank=2)  # a ring's product is a train of this rank to the fourth power
    (f, g), (a, b) = c.model.sample_functions(2, 0), dense_draws(c, 2)
    for function, dense in (f + g, a + b), (2 - f * g / 4, 2 - a * b / 4):
        assert function.exact
        assert_allclose(function(c.grid), dense.ravel(), atol=1e-9)
        assert function.integrate() == pytest.approx(given_only(dense, c.weights, []).flat[0])
    for tol in 1e-7, 0.05:
        for function, dense in (f + g, a + b), (f * g, a * b):
            error = function.round(tol)(c.grid).reshape(dense.shape) - dense
            squared = given_only(error**2, c.weights, []).flat[0]
            assert squared <= tol**2 * variance(dense, c.weights) + 1e-20
