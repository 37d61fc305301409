import numpy as np
from tensorly.random import random_tr
from tnframe_ring import Ring

from tnframe import available
from tnframe.decompositions import Network
from tnframe.testing import DecompositionContract, dense


class TestRing(DecompositionContract):
    part = Ring(rank=2)


def test_is_registered():
    assert available("decomposition")["ring"] is Ring


def test_reads_a_tensorly_ring_of_unequal_ranks():
    tensor = random_tr((3, 4, 2), rank=[2, 3, 4, 2], random_state=0)
    network, full = Network.from_tensorly(Ring(), tensor), tensor.to_tensor()
    picks = [np.eye(size)[:, 1:2] for size in full.shape]
    np.testing.assert_allclose(network.predict(picks), full[1, 1, 1])
    np.testing.assert_allclose(network.norm_matrix(1), dense.norm_matrix(network, 1))
