"""Mean-field variational Bayes (Kilic and Batselier's Bayesian tensor network kernel machine)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tnframe.backend import to_numpy
from tnframe.decompositions import MULTILINEAR, SQUARES
from tnframe.engine import Expectations, MeanField, Problem, Response, Run, State
from tnframe.likelihoods import Noise
from tnframe.part import check_count, check_number
from tnframe.solvers.base import Solution, Solver
from tnframe.solvers.dual import covariance_root
from tnframe.solvers.neutral import initial_state
from tnframe.solvers.relevance import RelevancePrior
from tnframe.solvers.sweeps import DAMPINGS

_DEFAULT_SWEEPS = 100
# Under a large noise every term looks useless, and one that has vanished never comes back.
_WARM_UP_SWEEPS, _EARLY_VARIANCE = 10, 0.01
# A trial goes on while this many more sweeps like its last would catch up.
_PATIENCE, _MAX_TRIAL_SWEEPS = 10, 50
_FIRST_GAP = 8
_MAX_DOUBLINGS = 6


class Variational(Solver):
    """Mean-field variational Bayes, which learns its priors and prunes a CP network's rank.

    The posterior is a product of normal cores. A sweep sets each to N(A⁻¹(E[C]ᵀWt + Pm), A⁻¹),
    with A = E[CᵀWC] + P, and then the prior variances and the noise. Each step raises the evidence
    lower bound, whose negative, per row, is the history.

    Parameters
    ----------
    sweeps : int, optional
        The most passes to make: 100 by default.
    tol : float, default 1e-4
        Stop when a sweep raises the bound by less than this per row. 0 never stops early.
    prune : bool, default True
        Whether to drop a term if trial sweeps without it reach both a higher bound and a lower
        deviance information criterion. The bound alone drops terms that help to predict. This acts
        on networks that are sums of terms, as CP is, whose `rank` is then the most that is kept.
    """

    needs = (MULTILINEAR, SQUARES)
    uncertainty = ("samples",)
    approximation = "The cores are independent and normal: a mean field."
    parameters_per_row = 8.0
    centers_target = False

    def __init__(self, sweeps: int | None = None, tol: float = 1e-4, prune: bool = True) -> None:
        self.sweeps = sweeps
        self.tol = tol
        self.prune = prune

    def check_settings(self) -> None:
        check_count(self, "sweeps")
        check_number(self, "tol")

    def solve(self, problem: Problem) -> Solution:
        problem.check_needs(self)
        sweeps, fit = self.sweeps or _DEFAULT_SWEEPS, _Fit.start(problem)
        warm_up = min(sweeps // 4, _WARM_UP_SWEEPS) if problem.start is None else 0
        history: list[float] = []
        due, failures, settled = 2 * warm_up, 0, False
        with problem.progress(sweeps, "Variational") as tick:
            for number in range(sweeps):
                fit = fit.warmed() if number < warm_up else fit.swept()
                gain = history[-1] - fit.objective if number > warm_up else math.inf
                settled = abs(gain) < self.tol
                if self.prune and (settled or number >= due):
                    if smaller := fit.pruned(failures):
                        fit, failures, settled = smaller, 0, False
                    else:
                        due, failures = number + _FIRST_GAP * 2**failures, failures + 1
                history.append(fit.objective)
                tick()
                if settled:
                    break
        run = Run((fit.state,), np.array([history]), False, converged=settled or not self.tol)
        priors = tuple(prior.gaussian() for prior in fit.priors[:-1])
        return Solution((fit.state,), priors, run, fit.field)


@dataclass(frozen=True, eq=False)
class _Fit:
    """The posterior of the cores, with the present estimates of their priors and of the noise."""

    problem: Problem
    sums: Expectations
    field: MeanField
    priors: tuple[RelevancePrior, ...]
    noise: Noise

    @classmethod
    def start(cls, problem: Problem) -> Self:
        """Cores that are certain, since the prior's variance would drown their means."""
        state = initial_state(problem)
        field, priors = MeanField.at(state.network), RelevancePrior.of(problem, state.network)
        if problem.start is not None:
            priors = tuple(map(RelevancePrior.updated, priors, *field.moments))
        return cls(problem, Expectations(problem), field, priors, state.noise)

    @cached_property
    def state(self) -> State:
        return State(self.field.network, self.noise)

    @cached_property
    def response(self) -> Response:
        return Response(self.state)

    @cached_property
    def objective(self) -> float:
        return -self._bound(self.field) / self.problem.total_weight

    @cached_property
    def risk(self) -> float:
        """Half the deviance information criterion, per row: about the log loss on new rows."""
        own = self.field, self.response
        total = self.sums.degrees_of_freedom(*own) / 2 - self.sums.log_likelihood(*own)
        return total / self.problem.total_weight

    def warmed(self) -> Self:
        """A sweep with the noise held down, or if it cannot be, the cores' covariances."""
        likelihood = self.problem.likelihood
        if likelihood.learns_variance and likelihood.is_additive:
            held = replace(self.noise, variance=min(self.noise.variance, _EARLY_VARIANCE))
            field = replace(self, noise=held)._ascended(1.0)
        else:
            field = self._ascended(_EARLY_VARIANCE)
        # Learnt from the held noise, its shape would take most rows for outliers.
        return replace(self, field=field, noise=self.sums.update_noise(field, self.noise).noise)

    def swept(self) -> Self:
        """The cores, and then the priors and the noise."""
        field = self._extrapolated(self._ascended(1.0))
        priors = tuple(map(RelevancePrior.updated, self.priors, *field.moments))
        noise = self.sums.update_noise(field, self.noise).noise
        return replace(self, field=field, priors=priors, noise=noise)

    def pruned(self, place: int) -> Self | None:
        """The fit without one term, if that is soon the better one. Place 0 is the weakest."""
        head, axis = self.field.network.head, self.problem.decomposition.term_axis
        if axis is None or head.shape[axis] == 1:
            return None
        scores = to_numpy(head**2 / self.field.covariances[-1].diagonal().reshape(head.shape))
        by_term = np.moveaxis(scores, axis, 0).reshape(head.shape[axis], -1).sum(1)
        kept = np.sort(np.delete(np.argsort(by_term), place % len(by_term)))
        priors = tuple(prior.restricted(axis, kept) for prior in self.priors)
        trial = replace(self, field=self.field.restricted(axis, kept), priors=priors)
        last = math.inf
        for _ in range(_MAX_TRIAL_SWEEPS):
            trial = trial.swept()
            behind = max(trial.objective - self.objective, trial.risk - self.risk)
            if behind <= 0:
                return trial
            if _PATIENCE * (last - behind) < behind:
                break
            last = behind
        return None

    def _ascended(self, spread: float) -> MeanField:
        """Each core from the head down, damped until the bound rises."""
        for damping in (*DAMPINGS, math.inf):
            field = self._cores(damping, spread)
            if self.problem.likelihood.majorizes:
                break
            if self._bound(field) >= self._bound(replace(field, network=self.field.network)):
                break
        return field

    def _cores(self, damping: float, spread: float) -> MeanField:
        field = self.field
        for index in reversed(range(len(self.priors))):
            prior, core = self.priors[index].gaussian(), field.network.cores[index]
            sums = self.sums.core_sums(field, index, self.response)
            root = covariance_root(prior.add_to(sums.gram))
            step = root @ ((sums.gradient + prior.gradient(core)) @ root)
            field = field.with_core(
                index, core.reshape(-1) + step / damping, spread * root @ root.T
            )
        return field

    def _extrapolated(self, field: MeanField) -> MeanField:
        """The means' step, doubled while the bound rises. Nearly parallel terms make it short."""
        best, start = self._bound(field), self.field.network.cores
        for _ in range(_MAX_DOUBLINGS):
            cores = tuple(
                2 * new - old for new, old in zip(field.network.cores, start, strict=True)
            )
            further = replace(field, network=replace(field.network, cores=cores))
            if not (bound := self._bound(further)) > best:
                break
            field, best = further, bound
        return field

    def _bound(self, field: MeanField) -> float:
        divergence = sum(map(RelevancePrior.divergence, self.priors, *field.moments))
        return self.sums.log_likelihood(field, self.response) - divergence
