"""The hooks that a plugin implements. Each returns ``{registered name: class}``."""

import pluggy

hookspec = pluggy.HookspecMarker("tnframe")
hookimpl = pluggy.HookimplMarker("tnframe")

HOOKS = {
    "decomposition": "tnframe_decompositions",
    "features": "tnframe_features",
    "likelihood": "tnframe_likelihoods",
    "solver": "tnframe_solvers",
    "uncertainty": "tnframe_uncertainty",
}
"""The hook for each kind of part that a single network is assembled from."""
KINDS = HOOKS | {"learner": "tnframe_learners"}
"""The hook for every kind of part."""


@hookspec
def tnframe_decompositions() -> dict[str, type]:  # type: ignore[empty-body]
    """Subclasses of `tnframe.decompositions.Decomposition`: how cores connect."""


@hookspec
def tnframe_features() -> dict[str, type]:  # type: ignore[empty-body]
    """Subclasses of `tnframe.features.FeatureMap`: basis functions of one column."""


@hookspec
def tnframe_likelihoods() -> dict[str, type]:  # type: ignore[empty-body]
    """Subclasses of `tnframe.likelihoods.Likelihood`: how targets scatter around the function."""


@hookspec
def tnframe_solvers() -> dict[str, type]:  # type: ignore[empty-body]
    """Subclasses of `tnframe.solvers.Solver`: from sums over rows to networks."""


@hookspec
def tnframe_uncertainty() -> dict[str, type]:  # type: ignore[empty-body]
    """Subclasses of `tnframe.uncertainty.Uncertainty`: from a solver to a predictor."""


@hookspec
def tnframe_learners() -> dict[str, type]:  # type: ignore[empty-body]
    """Subclasses of `tnframe.learners.Learner`: from a table to a fitted model."""
