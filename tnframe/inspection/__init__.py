"""What a fit has learnt. For a classifier, it is the function whose sign gives the class."""

from tnframe.inspection.average import AverageEffect, OverlapWarning, average_effect
from tnframe.inspection.chains import ChainDiagnostics, chain_diagnostics
from tnframe.inspection.effects import Effect, PairEffect, column_effect, pair_effect
from tnframe.inspection.shapley import Attribution, shapley_values
from tnframe.inspection.structure import effective_rank, interactions, sobol_indices

__all__ = [
    "Attribution",
    "AverageEffect",
    "ChainDiagnostics",
    "Effect",
    "OverlapWarning",
    "PairEffect",
    "average_effect",
    "chain_diagnostics",
    "column_effect",
    "effective_rank",
    "interactions",
    "pair_effect",
    "shapley_values",
    "sobol_indices",
]
