"""What a learner returns, and the fitted models that are made of other fitted models."""

from tnframe.models.base import Details, FittedModel
from tnframe.models.blend import Blend
from tnframe.models.outputs import Outputs
from tnframe.models.posterior import PosteriorModel
from tnframe.models.stack import Stack
from tnframe.models.wrappers import (
    Bounded,
    Calibrated,
    Described,
    Sum,
    TransformedInput,
    TransformedTarget,
)

__all__ = [
    "Blend",
    "Bounded",
    "Calibrated",
    "Described",
    "Details",
    "FittedModel",
    "Outputs",
    "PosteriorModel",
    "Stack",
    "Sum",
    "TransformedInput",
    "TransformedTarget",
]
