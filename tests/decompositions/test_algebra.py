"""The algebra of networks is that of their full tensors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tnframe.decompositions import CP, NO_LOOPS, TT, Sum, TangentSpace
from tnframe.part import IncompatibleParts
from tnframe.testing import dense, strategies
from tnframe.testing.expect import assert_close
from tnframe.testing.problems import random_network

ADDING = strategies.decompositions().filter(lambda part: not isinstance(part, Sum))
TREES = strategies.decompositions().filter(lambda part: NO_LOOPS in part.offers())


@st.composite
def pairs(draw, decompositions):
    """Two networks of one decomposition and of any ranks."""
    first = draw(strategies.networks(decompositions, max_outputs=2))
    sizes = [len(core) for core in first.cores[:-1]]
    other = type(first.decomposition)(rank=draw(st.integers(1, 3)))
    other = first.decomposition if isinstance(other, Sum) else other
    for modes in range(1, len(sizes) + 1):  # a tree's inner cores are no modes
        second = random_network(other, sizes[:modes], len(first.head), draw(strategies.seeds()))
        if len(second.cores) == len(first.cores):
            return first, second
    raise AssertionError


@given(pairs(ADDING))
def test_sums_and_multiples(backend, pair):
    (a, b), (A, B) = (each.on(backend) for each in pair), map(dense.weights, pair)
    assert_close(dense.weights(np.float64(2.5) * a - b), 2.5 * A - B)
    assert_close((a + b).squared_norm(), ((A + B) ** 2).sum())


@given(pairs(strategies.decompositions()))
def test_the_inner_product(backend, pair):
    a, b = (each.on(backend) for each in pair)
    assert_close(a.inner(b), np.vdot(*map(dense.weights, pair)), tol=1e-8)


@given(strategies.networks(TREES), st.integers(0, 20))
def test_an_orthogonalized_networks_centre_has_its_norm(backend, network, centre):
    centre %= len(network.cores)
    found = network.on(backend).orthogonalized(centre)
    assert_close(dense.weights(found), dense.weights(network))
    gamma = dense.norm_matrix(found, centre)
    assert_close(gamma, np.eye(len(gamma)))


@given(pairs(TREES), st.sampled_from([1e-9, 0.1, 0.5]))
def test_rounding_keeps_its_tolerance_and_undoes_a_doubling(backend, pair, tol):
    a, b = (each.on(backend) for each in pair)
    exact = dense.weights(a + b)
    assert np.linalg.norm(dense.weights((a + b).rounded(tol)) - exact) <= tol * np.linalg.norm(
        exact
    )
    assert (a + a).rounded(1e-9).n_parameters <= a.n_parameters
    assert max(max(core.shape[1:]) for core in (a + b).rounded(rank=1).cores) == 1


def test_rounding_a_matrix_is_its_truncated_svd():
    network = random_network(TT(4), [5, 4])
    u, values, vt = np.linalg.svd(dense.weights(network)[..., 0])
    assert_close(dense.weights(network.rounded(rank=2))[..., 0], u[:, :2] * values[:2] @ vt[:2])


@given(pairs(TREES))
def test_the_projection_is_that_on_the_span_of_all_cores_changes(backend, pair):
    point, other = pair
    span = np.hstack([dense.embedding(point, index) for index in range(len(point.cores))])
    expected = span @ np.linalg.lstsq(span, dense.weights(other).ravel(), rcond=1e-10)[0]
    found = TangentSpace.at(point.on(backend)).project(other.on(backend))
    assert_close(dense.weights(found).ravel(), expected, tol=1e-7)


def test_a_tangent_vector_has_at_most_twice_the_ranks():
    space = TangentSpace.at(random_network(TT(2), [3] * 7))
    steps = [np.cos(own.cores[index]) for index, own in enumerate(space.centred)]
    changes = (own.with_core(index, steps[index]) for index, own in enumerate(space.centred))
    vector = space.vector(steps)
    assert_close(dense.weights(vector), sum(map(dense.weights, changes)))
    assert max(max(core.shape[1:]) for core in vector.cores) == 4


def test_what_cannot_be_done_is_named():
    network = random_network(CP(2), [3, 3])
    with pytest.raises(IncompatibleParts, match="any one bond cuts"):
        network.rounded(0.1)
    with pytest.raises(ValueError, match=r"CP with modes \[3, 3, 1\] and TT"):
        network + random_network(TT(2), [3, 3])
    with pytest.raises(IncompatibleParts, match="sum of two Sum"):
        random_network(Sum(), [3, 3]) + random_network(Sum(), [3, 3])
