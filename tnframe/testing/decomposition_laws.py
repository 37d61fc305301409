"""The laws of a decomposition, checked against the full weight tensor."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from tnframe.backend import row_products
from tnframe.decompositions import MULTILINEAR, NO_LOOPS, SQUARES, Network, TangentSpace
from tnframe.decompositions.messages import Messages
from tnframe.decompositions.topology import chain
from tnframe.part import IncompatibleParts
from tnframe.solvers.neutral import initial_state
from tnframe.testing import dense
from tnframe.testing.contract import Contract, law
from tnframe.testing.expect import assert_close, require
from tnframe.testing.problems import random_bases, random_network, small_problem

_MODE_SIZES = ([3], [2, 4], [3, 1, 2], [2, 3, 2, 3])


class DecompositionContract(Contract):
    """Give `part` a rank of 2 or 3: at rank 1, a transposed bond goes unseen."""

    kind = "decomposition"

    def networks(self, outputs: int = 1) -> Iterator[Network]:
        """Random networks of one to four modes. Writing into their cores raises an error."""
        for seed, sizes in enumerate(_MODE_SIZES):
            network = random_network(self.fresh(), sizes, outputs, seed)
            for core in network.cores:
                core.flags.writeable = False
            yield network

    @law
    def test_prediction_is_the_dense_inner_product(self) -> None:
        """Messages passed from left to right give ⟨W, z_1 ⊗ ... ⊗ z_D⟩, for every output."""
        for network in (*self.networks(), *self.networks(outputs=2)):
            bases = random_bases(network)
            assert_close(network.outputs(bases).T, dense.outputs(network, bases), "outputs")

    @law
    def test_environment_is_the_derivative(self) -> None:
        """The Kronecker product of `environment`'s factors is ∂f/∂slice, in slice.ravel() order."""
        for network in self.networks():
            bases = random_bases(network)
            for index in range(len(network.cores)):
                found = row_products(Messages(bases).environment(network, index))
                assert_close(found.T, dense.environment(network, bases, index), f"core {index}")

    @law
    def test_norm_matrix_gives_the_norm(self) -> None:
        """‖W‖²_F = tr(V·Γ·Vᵀ), for every core V and its `norm_matrix` Γ."""
        for network in (*self.networks(), *self.networks(outputs=2)):
            for index in range(len(network.cores)):
                expected = dense.norm_matrix(network, index)
                assert_close(network.norm_matrix(index), expected, f"core {index}")

    @law
    def test_identity_changes_nothing(self) -> None:
        """A core whose slice is `identity`, put between two others, leaves f as it was."""
        decomposition = self.fresh()
        longer = random_network(decomposition, [2, 1, 3])
        if longer.topology.children != chain(4):
            return self._neutral_tree_is_not_zero(longer)
        first, middle, *rest = longer.cores
        longer = longer.with_core(1, decomposition.identity(middle.shape[1:]))
        shorter = Network(decomposition, (first, *rest))
        return assert_close(dense.weights(longer)[:, 0], dense.weights(shorter), "weights")

    def _neutral_tree_is_not_zero(self, network: Network) -> None:
        """A tree has no place between two cores, but its identities must let every leaf through."""
        for index, core in enumerate(network.cores[:-1]):
            neutral = network.decomposition.identity(core.shape[1:])
            network = network.with_core(index, np.broadcast_to(neutral, core.shape))
        for index in range(3):
            require(dense.embedding(network, index).any(0).all(), f"mode {index} is cut off")

    @law
    def test_shifts_keep_the_function(self) -> None:
        """`shift_right` and `shift_left` return new cores with the same W, even if one is zero."""
        for network in self.networks():
            for start in (network, network.with_core(0, 0 * network.cores[0])):
                right = start.shifted(0, start.n_modes)
                assert_close(dense.weights(right), dense.weights(start), "shift_right")
                left = start.shifted(start.n_modes, 0)
                assert_close(dense.weights(left), dense.weights(start), "shift_left")

    @law
    def test_algebra_is_the_full_tensors(self) -> None:
        """Sums, inner products, rounding and tangent projections follow W, or are refused."""
        for a, sizes in zip(self.networks(), _MODE_SIZES, strict=True):
            b = random_network(self.fresh(), sizes, 1, len(_MODE_SIZES))
            A, B, offers = dense.weights(a), dense.weights(b), a.decomposition.offers()
            with suppress(IncompatibleParts):
                assert_close(dense.weights(2 * a - b), 2 * A - B, "2a − b")
            if {SQUARES, MULTILINEAR} <= offers:
                assert_close(a.inner(b), np.vdot(A, B), "⟨a, b⟩")
            if {NO_LOOPS, MULTILINEAR} <= offers:
                assert_close(dense.weights((a + b).rounded(1e-12)), A + B, "a + b, rounded")
                span = np.hstack([dense.embedding(a, index) for index in range(len(a.cores))])
                nearest = span @ np.linalg.lstsq(span, B.ravel(), rcond=1e-10)[0]
                found = dense.weights(TangentSpace.at(a).project(b))
                assert_close(found.ravel(), nearest, "b, projected", 1e-7)

    @law
    def test_tensorly_round_trip(self) -> None:
        """`from_tensorly` of `to_tensorly` has the same W."""
        for network in self.networks():
            back = Network.from_tensorly(network.decomposition, network.to_tensorly())
            assert_close(dense.weights(back), dense.weights(network), "weights")

    @law
    def test_the_first_head_adds_no_freedom(self) -> None:
        """Point solvers keep the head they start with, so the other cores can stand in for it."""
        network = initial_state(small_problem(decomposition=self.part)).network
        *modes, head = (dense.embedding(network, index) for index in range(len(network.cores)))
        reachable = np.hstack(modes)
        missed = head - reachable @ np.linalg.lstsq(reachable, head, rcond=1e-10)[0]
        require(abs(missed).max() < 1e-8, "the head can change W in a way that no other core can")
