"""How targets scatter around the function."""

from tnframe.likelihoods.amounts import CensoredLogNormal, Gamma, LogNormal
from tnframe.likelihoods.base import (
    Level,
    Likelihood,
    NewRows,
    Noise,
    Observations,
    RowSums,
    Working,
    mean_variance,
    next_variance,
)
from tnframe.likelihoods.counts import NegativeBinomial, Poisson
from tnframe.likelihoods.gaussian import Gaussian
from tnframe.likelihoods.heteroscedastic import Heteroscedastic
from tnframe.likelihoods.hurdle import Hurdle
from tnframe.likelihoods.mixture import WarpedStudentT
from tnframe.likelihoods.ordinal import Ordinal
from tnframe.likelihoods.parametric import ParametricLikelihood
from tnframe.likelihoods.probit import Probit
from tnframe.likelihoods.random import RowRandom
from tnframe.likelihoods.softmax import Softmax
from tnframe.likelihoods.student_t import StudentT
from tnframe.likelihoods.warped import WarpedLikelihood
from tnframe.tables.facts import Domain

__all__ = [
    "CensoredLogNormal",
    "Domain",
    "Gamma",
    "Gaussian",
    "Heteroscedastic",
    "Hurdle",
    "Level",
    "Likelihood",
    "LogNormal",
    "NegativeBinomial",
    "NewRows",
    "Noise",
    "Observations",
    "Ordinal",
    "ParametricLikelihood",
    "Poisson",
    "Probit",
    "RowRandom",
    "RowSums",
    "Softmax",
    "StudentT",
    "WarpedLikelihood",
    "WarpedStudentT",
    "Working",
    "mean_variance",
    "next_variance",
]
