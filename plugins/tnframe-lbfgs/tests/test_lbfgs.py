import pytest
from tnframe_lbfgs import LBFGS

from tnframe import available
from tnframe.solvers import ALS
from tnframe.testing import SolverContract
from tnframe.testing.problems import random_rows, small_problem


class TestLBFGS(SolverContract):
    part = LBFGS(steps=10)


def test_is_registered():
    assert available("solver")["lbfgs"] is LBFGS


def test_reaches_the_objective_of_als():
    problem = small_problem(random_rows(100))
    ours, theirs = (solver(1e-2, 30, 0).solve(problem).run.history for solver in (LBFGS, ALS))
    assert ours[0, -1] == pytest.approx(theirs[0, -1], rel=2e-3)
