import pytest
from tnframe_riemannian import Riemannian

from tnframe.decompositions import TT
from tnframe.solvers import ALS
from tnframe.testing import SolverContract
from tnframe.testing.problems import random_rows, small_problem


class TestRiemannian(SolverContract):
    part = Riemannian()


def test_reaches_the_objective_of_als():
    problem = small_problem(random_rows(200, 3), decomposition=TT(2))
    ours, theirs = (solver(1e-2, 40, 0).solve(problem).run.history for solver in (Riemannian, ALS))
    assert ours[0, -1] == pytest.approx(theirs[0, -1], rel=2e-3)
