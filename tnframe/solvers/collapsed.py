"""Metropolis steps on a core's learnt prior, with the core integrated out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tnframe.solvers.hyperprior import LearntPrior
from tnframe.solvers.sweeps import CoreConditional, Given

_ROWS_PER_NAT, _MAX_NATS = 100, 15.0


def collapsed_step(
    prior: LearntPrior, conditional: CoreConditional, given: Given, rng: np.random.Generator
) -> tuple[LearntPrior, CoreConditional]:
    """A Metropolis step on the prior's scales, with the core integrated out.

    Given its hundreds of entries, a core's amplitude can only creep. This lets it jump.
    """
    proposed = prior.proposal(rng)
    log_odds = proposed.log_density() - prior.log_density()
    return _metropolis((prior, conditional), proposed, log_odds, given, rng)


def inclusion_log_odds(priors: Sequence[LearntPrior], index: int, rows: float) -> float:
    """The prior log odds that one column is on: −κ × the share of the others that are off.

    So the odds are even where all columns matter. κ is a nat for each 100 rows, which is what 2% of
    the squared error is worth, and at most 15.
    """
    others = [prior.off for other, prior in enumerate(priors[:-1]) if other != index]
    return -min(rows / _ROWS_PER_NAT, _MAX_NATS) * sum(others) / max(len(others), 1)


def switching_step(
    prior: LearntPrior,
    conditional: CoreConditional,
    given: Given,
    log_odds: float,
    rng: np.random.Generator,
    pruning: bool = False,
) -> tuple[LearntPrior, CoreConditional]:
    """A Metropolis step between the spike and the slab, whose prior `log_odds` these are.

    A small amplitude is not enough to keep a useless column out: its rough functions come to
    memorise the largest residuals, and the amplitude grows again. Such a column gains little more
    than its flexibility costs, so while `pruning` that cost counts twice. That step is inexact.
    """
    proposed = replace(prior, off=not prior.off)
    log_odds *= (-1) ** proposed.off
    return _metropolis((prior, conditional), proposed, log_odds, given, rng, 1.0 + pruning)


def _metropolis(
    present: tuple[LearntPrior, CoreConditional],
    proposed: LearntPrior,
    log_odds: float,
    given: Given,
    rng: np.random.Generator,
    occam: float = 1.0,
) -> tuple[LearntPrior, CoreConditional]:
    """Accept by the ratio of evidences, times the proposal's prior odds."""
    alternative = given(proposed.gaussian())
    gain = alternative.log_evidence(occam) - present[1].log_evidence(occam) + log_odds
    return (proposed, alternative) if gain > -rng.exponential() else present
