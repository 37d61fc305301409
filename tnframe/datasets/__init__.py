"""Synthetic problems whose true function is known."""

from tnframe.datasets.kernel_learning import make_friedman, make_grid, make_high_dim_sin
from tnframe.datasets.rentals import make_rentals
from tnframe.datasets.synthetic import Synthetic
from tnframe.datasets.thesis import make_cp, make_curves, make_tyre

__all__ = [
    "Synthetic",
    "make_cp",
    "make_curves",
    "make_friedman",
    "make_grid",
    "make_high_dim_sin",
    "make_rentals",
    "make_tyre",
]
