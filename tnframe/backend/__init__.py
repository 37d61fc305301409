"""Array arithmetic that reads the same on NumPy and torch, and selects nothing globally."""

from tnframe.backend.base import Array, Backend
from tnframe.backend.linalg import InverseRoot, inverse_root, square_root
from tnframe.backend.products import contract, outer_sum, row_products
from tnframe.backend.select import backend_of, check_real, get_backend, is_tensor, to_numpy

__all__ = [
    "Array",
    "Backend",
    "InverseRoot",
    "backend_of",
    "check_real",
    "contract",
    "get_backend",
    "inverse_root",
    "is_tensor",
    "outer_sum",
    "row_products",
    "square_root",
    "to_numpy",
]
