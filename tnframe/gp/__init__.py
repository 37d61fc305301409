"""Kernel learning: a sparse GP on a network's outputs. Importing this imports no torch."""

import lazy_loader

from tnframe.estimators import TensorKernelGP
from tnframe.gp.search import halving_search, search_space

__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"extractor": ["TensorExtractor"]})
__all__ = ["TensorKernelGP", "halving_search", "search_space"]
