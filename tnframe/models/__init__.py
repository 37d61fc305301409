"""What a learner returns, and the fitted models that are made of other fitted models."""

from tnframe.models.base import Details, FittedModel
from tnframe.models.blend import Blend
from tnframe.models.outputs import Outputs
from tnframe.models.posterior import PosteriorModel
from tnframe.models.wrappers import Calibrated, Described, Sum, TransformedInput, TransformedTarget

__all__ = [
    "Blend",
    "Calibrated",
    "Described",
    "Details",
    "FittedModel",
    "Outputs",
    "PosteriorModel",
    "Sum",
    "TransformedInput",
    "TransformedTarget",
]
