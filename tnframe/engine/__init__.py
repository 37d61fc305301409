"""Row blocks, the Gram kernel, and the problem through which solvers ask for sums over rows."""

from tnframe.engine.problem import Problem
from tnframe.engine.rows import Resources, Rows
from tnframe.engine.state import CoreSums, Response, Run, State

__all__ = ["CoreSums", "Problem", "Resources", "Response", "Rows", "Run", "State"]
