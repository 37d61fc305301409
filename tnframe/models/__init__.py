"""What a learner returns, and the fitted models that are made of other fitted models."""

from tnframe.models.base import Continuation, Details, FittedModel
from tnframe.models.blend import Blend
from tnframe.models.calibration import Calibrated
from tnframe.models.handover import Handover
from tnframe.models.outputs import Outputs
from tnframe.models.pools import ClassPool, ShapedPool
from tnframe.models.posterior import PosteriorModel
from tnframe.models.stack import Stack
from tnframe.models.target import Bounded, TransformedTarget
from tnframe.models.wrappers import Corrected, Described, TransformedInput, Wrapper

__all__ = [
    "Blend",
    "Bounded",
    "Calibrated",
    "ClassPool",
    "Continuation",
    "Corrected",
    "Described",
    "Details",
    "FittedModel",
    "Handover",
    "Outputs",
    "PosteriorModel",
    "ShapedPool",
    "Stack",
    "TransformedInput",
    "TransformedTarget",
    "Wrapper",
]
