"""The uncertainty methods: those that read a dense network, and those that refit any learner."""

from tnframe.fitting.conformal import Conformal
from tnframe.fitting.refitting import Refitting
from tnframe.models.calibration import Calibration
from tnframe.posteriors import Draws, Posterior, Predictor, Samples, Uncertainty, choose
from tnframe.posteriors.joint import Delta, Laplace
from tnframe.posteriors.linearized import Linearized
from tnframe.posteriors.networks import NetworkSum
from tnframe.posteriors.per_core import SingleCore, Unscented
from tnframe.posteriors.posterior import LowRankPosterior

__all__ = [
    "Calibration",
    "Conformal",
    "Delta",
    "Draws",
    "Laplace",
    "Linearized",
    "LowRankPosterior",
    "NetworkSum",
    "Posterior",
    "Predictor",
    "Refitting",
    "Samples",
    "SingleCore",
    "Uncertainty",
    "Unscented",
    "choose",
]
