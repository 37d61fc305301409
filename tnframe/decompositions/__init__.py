"""How cores connect, and the networks made of them."""

from tnframe.decompositions.base import Decomposition
from tnframe.decompositions.cp import CP
from tnframe.decompositions.einsum import EinsumDecomposition
from tnframe.decompositions.interop import for_tensorly
from tnframe.decompositions.network import Network
from tnframe.decompositions.tt import TT

__all__ = ["CP", "TT", "Decomposition", "EinsumDecomposition", "Network", "for_tensorly"]
