"""How targets scatter around the function."""

from tnframe.likelihoods.base import (
    Likelihood,
    NewRows,
    Noise,
    Observations,
    RowSums,
    Working,
    mean_variance,
    next_variance,
)
from tnframe.likelihoods.gaussian import Gaussian
from tnframe.likelihoods.heteroscedastic import Heteroscedastic
from tnframe.likelihoods.probit import Probit
from tnframe.likelihoods.random import RowRandom
from tnframe.likelihoods.softmax import Softmax
from tnframe.likelihoods.student_t import StudentT
from tnframe.likelihoods.warped import WarpedStudentT

__all__ = [
    "Gaussian",
    "Heteroscedastic",
    "Likelihood",
    "NewRows",
    "Noise",
    "Observations",
    "Probit",
    "RowRandom",
    "RowSums",
    "Softmax",
    "StudentT",
    "WarpedStudentT",
    "Working",
    "mean_variance",
    "next_variance",
]
