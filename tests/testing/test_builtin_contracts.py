"""Every built-in part obeys the contract of its kind."""

import pytest

from tnframe import builtin, testing
from tnframe.hookspecs import HOOKS

SMALL = {"rank": 2, "chains": 1}
# Long enough to converge on the contracts' tables.
SWEEPS = {"gibbs": 60, "adam": 40, "samples": 60}


def each_builtin(kind):
    """A fixture that runs a contract once for each built-in part of its kind."""
    classes = getattr(builtin, HOOKS[kind])()

    @pytest.fixture(autouse=True, params=classes)
    def fixture(self, request):
        self.part = classes[request.param]()
        settings = SMALL | {"sweeps": SWEEPS.get(request.param)}
        self.part.set_params(**{k: v for k, v in settings.items() if k in vars(self.part)})

    return fixture


class TestDecompositions(testing.DecompositionContract):
    parts = each_builtin("decomposition")


class TestFeatureMaps(testing.FeatureMapContract):
    parts = each_builtin("features")


class TestLikelihoods(testing.LikelihoodContract):
    parts = each_builtin("likelihood")


class TestSolvers(testing.SolverContract):
    parts = each_builtin("solver")


class TestUncertainty(testing.UncertaintyContract):
    parts = each_builtin("uncertainty")
