"""Neutral cores, which leave the function as it is, and the networks that solvers start from."""

import numpy as np

from tnframe.decompositions import Decomposition, Network
from tnframe.engine import Problem, State
from tnframe.features import Mode


def neutral_core(decomposition: Decomposition, mode: Mode, bonds: tuple[int, ...]) -> np.ndarray:
    """(M, \\*bonds): the mode's coefficients for the constant 1, times the identity slice."""
    return np.multiply.outer(mode.constant, decomposition.identity(tuple(bonds)))


def decay(roughness: np.ndarray, knee: float, power: float) -> np.ndarray:
    """(M,): the Matérn spectrum (1 + (roughness / knee)²)^(−power), scaled to sum to 1."""
    spectrum = (1 + (roughness / knee) ** 2) ** -power
    return spectrum / spectrum.sum()


def initial_state(problem: Problem, chain: int = 0) -> State:
    """Where the earlier run ended, or else neutral cores plus a little smooth noise.

    Random cores would make products over many modes underflow. The noise shrinks with the number
    of modes, so that their product stays of order one.
    """
    if problem.start is not None:
        return problem.start.ends[chain % len(problem.start.ends)]
    rng, cores = problem.rng("start", chain), []
    modes = problem.modes
    for mode, shape in zip(modes, problem.core_shapes, strict=False):
        identity = problem.decomposition.identity(shape[1:])
        fan_in = identity.size / (identity**2).sum()
        variances = decay(mode.roughness, 2, 2) / (len(modes) * fan_in)
        noise = (rng.standard_normal(shape).T * np.sqrt(variances)).T
        cores.append(neutral_core(problem.decomposition, mode, shape[1:]) + noise)
    head = problem.decomposition.first_head(problem.core_shapes[-1])
    network = Network(problem.decomposition, (*cores, head))
    network = network.with_vector(network.to_vector())  # which ties the cores that must be
    return State(network.on(problem.backend), problem.likelihood.start())
