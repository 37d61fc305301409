import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from tensorly.random import random_cp, random_tt

from tnframe.backend import row_products
from tnframe.decompositions import CP, TT, Network
from tnframe.decompositions.messages import Messages
from tnframe.testing import dense
from tnframe.testing.problems import random_bases, random_network
from tnframe.testing.strategies import networks, networks_with_bases


@given(networks_with_bases(max_outputs=3))
def test_outputs_and_norm_equal_the_dense_tensors(backend, drawn):
    network, bases = drawn
    moved = network.on(backend)
    outputs = moved.outputs([backend.asarray(z) for z in bases])
    assert_allclose(outputs.T, dense.outputs(network, bases), atol=1e-10)
    assert_allclose(moved.squared_norm(), dense.squared_norm(network), rtol=1e-10)


@given(networks_with_bases(max_modes=3))
def test_environments_and_norm_matrices_equal_the_dense_ones(backend, drawn):
    network, bases = drawn
    moved, messages = network.on(backend), Messages([backend.asarray(z) for z in bases])
    for index in range(len(network.cores)):
        environment = row_products(messages.environment(moved, index))
        assert_allclose(environment.T, dense.environment(network, bases, index), atol=1e-10)
        assert_allclose(moved.norm_matrix(index), dense.norm_matrix(network, index), atol=1e-9)


@given(networks_with_bases(), st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=8))
def test_remembered_messages_never_go_stale(drawn, edits):
    network, bases = drawn
    messages, count = Messages(bases), len(network.cores)
    for changed, asked in edits:
        network = network.with_core(changed % count, network.cores[changed % count] + 1)
        design = messages.design(network, asked % count)
        assert_allclose(design, Messages(bases).design(network, asked % count))
        assert_allclose(messages.values(network), dense.predict(network, bases), atol=1e-8)


@given(networks(), st.integers(0, 4), st.integers(0, 4))
def test_shifting_the_scale_keeps_the_tensor(backend, network, start, stop):
    count = len(network.cores)
    shifted = network.on(backend).shifted(start % count, stop % count)
    assert_allclose(dense.weights(shifted), dense.weights(network), atol=1e-10)


def test_an_orthogonalised_train_has_capped_ranks_and_the_identity_for_a_norm_matrix():
    network = random_network(TT(9), [2, 2, 2, 2]).shifted(4, 0).shifted(0, 2)
    assert [core.shape[2] for core in network.cores] == [2, 4, 2, 1, 1]
    assert_allclose(network.norm_matrix(2), np.eye(8), atol=1e-12)


def test_a_zero_component_survives_normalising():
    network = random_network(CP(2), [3, 3])
    network = network.with_core(0, network.cores[0] * [0, 1])
    assert_allclose(dense.weights(network.shifted(0, 2)), dense.weights(network))


@pytest.mark.parametrize(("decomposition", "make"), [(CP(), random_cp), (TT(), random_tt)])
def test_tensorly_tensors_convert_both_ways(backend, decomposition, make):
    tensor = make((3, 4, 2), rank=2, random_state=0)
    network = Network.from_tensorly(decomposition, tensor)
    bases = random_bases(network)
    expected = np.einsum("abc,an,bn,cn->n", tensor.to_tensor(), *bases)
    assert_allclose(network.predict(bases), expected)
    back = network.on(backend).to_tensorly()
    assert type(back) is type(tensor)
    assert_allclose(back.to_tensor(), tensor.to_tensor())


@given(networks())
def test_a_network_is_its_vector(network):
    doubled = network.with_vector(2 * network.to_vector())
    assert_allclose(dense.weights(doubled), 2**network.n_modes * dense.weights(network), atol=1e-9)
