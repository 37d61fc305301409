import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tnframe.decompositions import CP, Network
from tnframe.testing import dense, strategies


def test_a_network_small_enough_to_work_out():
    cores = np.array([[1.0], [2.0]]), np.array([[3.0], [0.0], [4.0]]), np.array([[2.0]])
    network, bases = Network(CP(), cores), [np.array([[1.0], [1.0]]), np.array([[1.0], [5], [2]])]
    assert dense.weights(network)[..., 0].tolist() == [[6, 0, 8], [12, 0, 16]]
    assert dense.squared_norm(network) == 500
    assert dense.predict(network, bases).tolist() == [66]
    assert dense.environment(network, bases, 1).tolist() == [[6]]
    assert dense.jacobian(network, bases).tolist() == [[22, 22, 6, 30, 12]]
    assert dense.norm_matrix(network, 0).tolist() == [[100]]
    assert dense.gram(network, bases, 2, weight=2.0).tolist() == [[2 * 33**2]]


@given(strategies.problems(), st.data())
def test_no_other_core_beats_the_ridge_core(problem, data):
    network = data.draw(strategies.states(problem)).network
    index = data.draw(st.integers(0, network.n_modes))
    rows, bases = problem.rows, problem.bases(problem.rows)

    def objective(core):
        changed = network.with_core(index, core)
        errors = rows.y - dense.predict(changed, bases)
        return np.average(errors**2, weights=rows.weight) + 0.01 * dense.squared_norm(changed)

    best = dense.ridge_core(network, bases, index, rows.y, 0.01, rows.weight)
    step = np.random.default_rng(0).normal(size=best.shape)
    assert_allclose(objective(best + step), objective(best - step), rtol=1e-7)
