"""A kit for testing parts: one contract per kind, dense references and hypothesis strategies.

Subclass the contract of your part's kind in a test file, and pytest runs its laws::

    class TestRing(DecompositionContract):
        part = Ring(rank=2)

`tnframe.testing.strategies` needs hypothesis, from the ``testing`` extra.
"""

from tnframe.testing.contract import BrokenLaw, Contract, law
from tnframe.testing.decomposition_laws import DecompositionContract
from tnframe.testing.feature_laws import FeatureMapContract
from tnframe.testing.learner_laws import LearnerContract
from tnframe.testing.likelihood_laws import LikelihoodContract
from tnframe.testing.solver_laws import SolverContract
from tnframe.testing.uncertainty_laws import UncertaintyContract

__all__ = [
    "BrokenLaw",
    "Contract",
    "DecompositionContract",
    "FeatureMapContract",
    "LearnerContract",
    "LikelihoodContract",
    "SolverContract",
    "UncertaintyContract",
    "law",
]
