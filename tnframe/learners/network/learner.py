"""The learner of one dense network."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from tnframe.engine import Run
from tnframe.learners.base import Candidate, Learner, LikelihoodLike
from tnframe.learners.network.evidence import learnt_columns, with_learnt_features
from tnframe.learners.network.functionals import (
    counting,
    features_for,
    kinds_of,
    noise_of_values,
    with_common_noise,
    with_kinds,
)
from tnframe.learners.network.recipes import default_recipe, other_recipes, sweep_cost
from tnframe.learners.network.setup import (
    check_continuation,
    continued,
    fit_encoder,
    model_of,
    problem_of,
)
from tnframe.learners.task import Task
from tnframe.likelihoods import Gaussian, Likelihood
from tnframe.models import Described, Details, FittedModel
from tnframe.posteriors import Predictor, choose
from tnframe.records import moved
from tnframe.registry import name_of, resolve
from tnframe.solvers import Solver

# A chain that only moves to more rows has little to forget.
_LATER_BURN_IN = 0.25


@dataclass(eq=False, repr=False)
class SingleNetwork(Learner):
    """One dense network, from a decomposition, feature maps, a solver and an uncertainty method.

    To the Auto estimators it offers its defaults, and up to seven variations on them.

    Parameters
    ----------
    decomposition, features, solver, uncertainty
        As in `TensorRegressor`.
    """

    streams = iterates = poses_problem = takes_functionals = minds_noise_columns = True

    decomposition: Any = "cp"
    features: Any = "cosine"
    solver: Any = "gibbs"
    uncertainty: Any = "auto"

    def fit(self, task: Task, likelihood: Likelihood) -> FittedModel:
        solver, decomposition = self._solver(task), resolve("decomposition", self.decomposition)
        task = counting(task, kinds := kinds_of(task))
        shape = task.shape(solver.parameters_per_row)
        # Cores suit their features, so maps that are learnt from the new rows start afresh.
        earlier = [own for own in continued(task, likelihood) if not learnt_columns(own.encoder)]
        run = _all_ends([model.run for model in earlier if model.run])
        if run:
            check_continuation(decomposition, run.ends[-1].network.decomposition)
        parts = decomposition, shape, features_for(task, self.features)
        values = problem_of(task, likelihood, *parts, earlier=earlier[0] if earlier else None)
        problem = (with_kinds(values, task, kinds) if kinds else values).starting_from(run)
        problem.check_needs(solver)
        solver.check_problem(problem)
        if not earlier and (learnt := with_learnt_features(problem, solver)) is not problem:
            problem = learnt
            values = replace(values, encoder=replace(values.encoder, maps=learnt.encoder.maps))
        if kinds and not earlier:
            problem = problem.starting_from(solver.solve(with_common_noise(problem)).run)
        if self.uncertainty is None:
            predictor, name = Predictor.of(solver.solve(problem), has_spread=False), None
        else:
            method = choose(self.uncertainty, problem, solver)
            predictor, name = method.fit(problem, solver), name_of(method)
        run, noises = predictor.run, [noise_of_values(problem, each) for each in predictor.noises]
        model = model_of(values, predictor.posterior, noises, run.ends[-1].network)
        details = Details(uncertainty=name, converged=run.converged)
        # A sampler averages over the noise, and a stated noise needs no residuals.
        if likelihood.learns_variance and not (run.sampled or kinds):
            # The noise has been corrected by N / (N − degrees of freedom).
            share = 1 - run.ends[-1].noise.variance / predictor.noises[-1].variance
            spent = share * problem.total_weight
            details = replace(details, degrees_of_freedom=spent, coefficients=problem.n_parameters)
        return Described(replace(model, run=moved(run, problem.backend)), (details,))

    @property
    def centers_target(self) -> bool:
        return resolve("solver", self.solver).centers_target

    def choose_likelihood(self, task: Task) -> LikelihoodLike:
        """Normal noise, unless the rows have a fact that it cannot use."""
        unusable = set(task.rows.facts) - {*Gaussian.facts}
        return "auto" if unusable else super().choose_likelihood(task)

    def takes(self, task: Task, likelihood: Likelihood) -> bool:
        return True

    def cost(self, task: Task, rows: int) -> float:
        shape = task.shape(self._solver(task).parameters_per_row)
        sizes = [mode.size for mode in fit_encoder(task, shape, self.features).modes]
        return sweep_cost(resolve("decomposition", self.decomposition), sizes, shape, rows)

    def candidates(self, task: Task, max_cost: float) -> Iterator[Candidate]:
        default = default_recipe(task)
        for recipe in default, *other_recipes(default, task, max_cost):
            learner = SingleNetwork(recipe.decomposition, recipe.feature_map)
            own = recipe.likelihood, recipe.axes, recipe.settings(), recipe.cost
            yield Candidate(recipe.name, learner, *own)

    def _solver(self, task: Task) -> Solver:
        solver = resolve("solver", self.solver)
        if task.sweeps is None:
            return solver
        given = {"sweeps": task.sweeps, "chains": len(task.starts) or 1}
        given |= {"burn_in": _LATER_BURN_IN} if task.starts else {}  # type: ignore[dict-item]
        return solver.set_params(**{name: given[name] for name in given.keys() & vars(solver)})


def _all_ends(runs: list[Run]) -> Run | None:
    return replace(runs[0], ends=tuple(end for run in runs for end in run.ends)) if runs else None
