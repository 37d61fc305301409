"""Synthetic problems whose true function is known."""

from tnframe.datasets.synthetic import Synthetic

__all__ = ["Synthetic"]
