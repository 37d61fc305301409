"""Tensor-network kernel machines that say how sure they are."""

from pkgutil import iter_modules

import lazy_loader

# The stub's names and packages are imported on first use, so that the command line starts at once.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted(set(_names) - {module.name for module in iter_modules(__path__)})
