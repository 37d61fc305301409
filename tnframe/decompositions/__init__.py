"""How cores connect, and the networks made of them."""

from tnframe.decompositions.base import MULTILINEAR, NO_LOOPS, SQUARES, Decomposition
from tnframe.decompositions.cp import CP
from tnframe.decompositions.einsum import EinsumDecomposition
from tnframe.decompositions.interop import for_tensorly
from tnframe.decompositions.network import Network
from tnframe.decompositions.sum import Sum
from tnframe.decompositions.tangent import TangentSpace
from tnframe.decompositions.tree import TreeDecomposition
from tnframe.decompositions.tt import TT

__all__ = [
    "CP",
    "MULTILINEAR",
    "NO_LOOPS",
    "SQUARES",
    "TT",
    "Decomposition",
    "EinsumDecomposition",
    "Network",
    "Sum",
    "TangentSpace",
    "TreeDecomposition",
    "for_tensorly",
]
