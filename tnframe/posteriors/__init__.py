"""From a dense network's problem and a solver to a posterior over functions."""

from tnframe.posteriors.base import Predictor, Uncertainty, choose
from tnframe.posteriors.draws import Draws
from tnframe.posteriors.posterior import Posterior
from tnframe.posteriors.samples import Samples

__all__ = ["Draws", "Posterior", "Predictor", "Samples", "Uncertainty", "choose"]
