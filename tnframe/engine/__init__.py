"""Row blocks, the Gram kernel, and the problem through which solvers ask for sums over rows."""

from tnframe.engine.expectations import Expectations, MeanField
from tnframe.engine.pairs import Pair
from tnframe.engine.problem import Problem
from tnframe.engine.resources import Resources
from tnframe.engine.state import CoreSums, Response, Run, State

__all__ = [
    "CoreSums",
    "Expectations",
    "MeanField",
    "Pair",
    "Problem",
    "Resources",
    "Response",
    "Run",
    "State",
]
