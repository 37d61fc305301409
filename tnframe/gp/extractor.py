"""A network as a torch module. Importing this imports torch, or says how to install it."""

from tnframe.backend import get_backend

get_backend("torch")

from tnframe.learners.gp.extractor import TensorExtractor  # noqa: E402

__all__ = ["TensorExtractor"]
