from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tnframe.backend import get_backend
from tnframe.decompositions import CP, TT
from tnframe.engine import Response, gram
from tnframe.features import Cosine, Legendre
from tnframe.solvers.neutral import initial_state
from tnframe.testing import dense
from tnframe.testing.problems import random_rows, small_problem
from tnframe.testing.strategies import problems, states


class WithoutProducts(Legendre):
    def modes(self):
        return [replace(mode, products=None) for mode in super().modes()]


def assert_sums_are_dense(problem, state, tolerance=1e-10):
    network, bases = state.network, problem.bases(problem.rows)
    weight = problem.rows.weight / state.noise.variance
    pull = weight * (problem.rows.y - dense.predict(network, bases))
    for index in range(len(network.cores)):
        sums, design = (
            problem.core_sums(network, index, Response(state)),
            dense.design(network, bases, index),
        )
        for found, expected in (
            (sums.gram, (design.T * weight) @ design),
            (sums.gradient, pull @ design),
        ):
            assert_allclose(found, expected, atol=tolerance * abs(expected).max())


@given(st.data())
def test_the_fast_gram_matrix_equals_the_dense_one(backend, data):
    problem = data.draw(problems(backend))
    assert_sums_are_dense(problem, data.draw(states(problem)))


@given(st.data())
def test_a_map_without_a_product_basis_takes_the_same_path(backend, data):
    problem = data.draw(problems(backend, features=st.builds(WithoutProducts, st.integers(1, 5))))
    assert_sums_are_dense(problem, data.draw(states(problem)))


@pytest.mark.parametrize("decomposition", [CP(9), TT(4)], ids=str)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-10), ("float32", 2e-5)])
def test_sums_over_many_blocks_and_tiles(backend, decomposition, dtype, tolerance, monkeypatch):
    monkeypatch.setattr(gram, "_TILE_ENTRIES", 2**16)
    problem = small_problem(
        random_rows(5000, 2, weighted=True),
        decomposition=decomposition,
        features=Cosine(6),
        backend=get_backend(backend.name, dtype=dtype),
    )
    assert_sums_are_dense(problem, initial_state(problem), tolerance)


@given(st.data())
def test_joint_sums_and_the_loss_equal_the_dense_ones(backend, data):
    problem = data.draw(problems(backend))
    state, rows = data.draw(states(problem)), problem.rows
    jacobian = dense.jacobian(state.network, problem.bases(rows))
    residual = rows.y - dense.predict(state.network, problem.bases(rows))
    weighted = jacobian.T * rows.weight / state.noise.variance
    assert_allclose(problem.joint_gram(Response(state)), weighted @ jacobian, atol=1e-7)
    assert_allclose(problem.gradient(state), weighted @ residual, atol=1e-7)
    assert_allclose(problem.loss(state), np.average(residual**2, weights=rows.weight))


def test_the_gradients_of_all_batches_average_to_the_whole(backend):
    problem = small_problem(random_rows(5000, 2, weighted=True), backend=backend)
    state, batches = initial_state(problem), problem.batches(1000, "test")
    mean = sum(problem.gradient(state, batch) for batch in batches) / len(batches)
    assert_allclose(mean, problem.gradient(state), atol=1e-8)


def test_slopes_are_those_of_a_linear_function_per_range():
    problem = small_problem(decomposition=CP(2), features=Legendre(2, bounds=(0, 2)))
    cores = [np.eye(2), np.eye(2)[::-1], np.array([1.0, 3.0])]
    network = initial_state(problem).network
    for index, core in enumerate(cores):
        network = network.with_core(index, core)
    # The second Legendre function is √3·(2u − 1).
    assert_allclose(problem.slopes(network), 2 * 3**0.5 * np.array([3, 1]))


def test_a_core_past_the_limit_is_refused_before_any_work():
    with pytest.raises(ValueError, match="limit is 8,192"):
        small_problem(decomposition=TT(10**6))


def test_ranks_that_the_modes_cannot_use_do_not_count_against_the_limit():
    problem = small_problem(random_rows(30, 3), decomposition=TT(100))
    first, second, third = (mode.size for mode in problem.modes)
    assert problem.core_shapes == [
        (first, 1, first),
        (second, first, third),
        (third, third, 1),
        (1, 1, 1),
    ]
    assert np.isfinite(problem.loss(initial_state(problem)))
