"""Every estimator, at a size that fits in a moment. A new one inherits the tests of this folder."""

import warnings
from importlib.util import find_spec

import pytest
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

from tnframe.decompositions import CP, TT
from tnframe.features import Cosine
from tnframe.solvers import Gibbs
from tnframe.storage.names import ESTIMATORS

NETWORK = {"decomposition": CP(3), "features": Cosine(8), "solver": Gibbs(24, 1)}
SMALL = {
    "regressor": NETWORK,
    "classifier": NETWORK,
    "auto_regressor": {"budget": 0.02, "splitter": 2},
    "auto_classifier": {"budget": 0.02, "splitter": 2},
    "sparse_regressor": {"terms": 12, "sweeps": 40, "chains": 1},
    "sparse_classifier": {"terms": 12, "sweeps": 40, "chains": 1},
    "kernel_gp": {"decomposition": TT(2), "features": Cosine(8), "epochs": 1, "inducing_points": 8},
}
NAMES = [
    name
    for name, cls in ESTIMATORS.items()
    if cls.__module__.startswith("tnframe.") and hasattr(cls, "compress")  # the others cannot fit
]
CLASSIFIERS = [name for name in NAMES if is_classifier(ESTIMATORS[name]())]


def factory(name):
    """Takes any further settings, and gives an unfitted estimator."""
    if name == "kernel_gp" and not find_spec("gpytorch"):
        pytest.skip("kernel learning needs torch")
    settings = {"random_state": 0, "n_jobs": 1, **SMALL[name]}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The solver had not converged", ConvergenceWarning)
        yield lambda **others: ESTIMATORS[name](**settings | others)


@pytest.fixture(params=NAMES)
def estimator(request):
    yield from factory(request.param)


@pytest.fixture(params=[name for name in NAMES if name not in CLASSIFIERS])
def regressor(request):
    yield from factory(request.param)


@pytest.fixture(params=CLASSIFIERS)
def classifier(request):
    yield from factory(request.param)
