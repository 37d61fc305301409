"""What a fit has learnt. For a classifier, it is the function whose sign gives the class."""

from tnframe.inspection.chains import ChainDiagnostics, chain_diagnostics
from tnframe.inspection.effects import Effect, column_effect
from tnframe.inspection.structure import effective_rank, sobol_indices

__all__ = [
    "ChainDiagnostics",
    "Effect",
    "chain_diagnostics",
    "column_effect",
    "effective_rank",
    "sobol_indices",
]
