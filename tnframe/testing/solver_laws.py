"""The laws of a solver."""

from dataclasses import replace
from typing import Any

import numpy as np

from tnframe.backend import inverse_root
from tnframe.decompositions import TT
from tnframe.engine import Problem
from tnframe.features import Legendre
from tnframe.likelihoods import Gaussian, StudentT
from tnframe.solvers import PenalizedSolver, Solution, initial_state
from tnframe.testing import dense
from tnframe.testing.contract import Contract, law
from tnframe.testing.expect import assert_close, require
from tnframe.testing.linear_gaussian import SIZE, check_posterior, linear_rows
from tnframe.testing.problems import random_rows, simple_function, small_problem
from tnframe.testing.saturated import STANDARD_ERRORS
from tnframe.uncertainty import Predictor, choose


class SolverContract(Contract):
    """Give `part` enough sweeps to converge on a table of 120 rows and two columns."""

    kind = "solver"

    def problem(self, **parts: Any) -> Problem:
        """A small problem with noise of variance 0.01."""
        usual = {"rows": random_rows(120), "decomposition": self.decomposition()}
        return small_problem(**{**usual, "features": Legendre(4), **parts})

    def short(self) -> Any:
        """The solver, held to three sweeps."""
        return self.combination().with_settings(sweeps=3).solver

    @law
    def test_solution_is_complete(self) -> None:
        """There is a prior for each mode's core, and an end and a finite history for each chain."""
        problem = self.problem(decomposition=TT(2))
        solution = self.short().solve(problem)
        shapes = [core.shape for core in solution.state.network.cores[:-1]]
        found = [prior.mean.shape for prior in solution.priors]
        require(found == shapes, f"the priors' shapes are {found}, and the cores' {shapes}")
        run = solution.run
        require(run.history.shape[:-1] == (len(run.ends),), "history is not (chains, sweeps)")
        require(np.isfinite(run.history).all(), f"the history is {run.history}")
        require(run.sampled or len(solution.draws) == 1, "several draws, yet not `sampled`")

    @law
    def test_a_seed_fixes_the_solution(self) -> None:
        """All randomness comes from `problem.rng` or `problem.seed`, and no state is kept."""
        solver = self.short()
        first, second = (solver.solve(self.problem()).state.network for _ in range(2))
        assert_close(dense.weights(second), dense.weights(first), "a second run", tol=0)

    @law
    def test_continues_from_the_start(self) -> None:
        """With `problem.start` set, the solver goes on from that run's end."""
        problem, solver = self.problem(), self.short()
        cold = solver.solve(problem)
        warm = solver.solve(problem.starting_from(cold.run))
        change = dense.weights(warm.state.network) - dense.weights(cold.state.network)
        require(change.any(), "the second run repeated the first")

    @law
    def test_cores_lie_in_their_posterior(self) -> None:
        """Given the rows and the reported prior, each core is near its mode, or a likely draw."""
        problem = self.problem()
        solution = self.fresh().solve(problem)
        for index, step in enumerate(_steps(problem, solution)):
            squared = float(step @ step) / len(step)
            require(squared < 4, f"core {index} is {squared**0.5:.1f} deviations from its mode")

    @law
    def test_ends_at_a_stationary_point(self) -> None:
        """Under a heavy penalty, a point solver ends within half a deviation of each mode."""
        solver = self.combination().with_settings(regularization=0.03, tol=0.0, sweeps=60).solver
        problem = self.problem()
        solution = solver.solve(problem)
        if solution.run.sampled or solution.posterior is not None:
            return
        for index, step in enumerate(_steps(problem, solution)):
            distance = np.linalg.norm(step)
            require(distance < 0.5, f"core {index} is {distance:.2g} deviations from its mode")

    @law
    def test_priors_state_the_objective(self) -> None:
        """A penalised solver's `objective_gradient` is the slope of its `objective`."""
        solver, problem = (
            self.combination().with_settings(regularization=0.03).solver,
            self.problem(),
        )
        if not isinstance(solver, PenalizedSolver):
            return
        state = initial_state(problem)
        vector = state.network.to_vector()
        step = 1e-6 * problem.rng("step").standard_normal(len(vector))
        ahead, behind = (
            solver.objective(problem, replace(state, network=state.network.with_vector(vector + s)))
            for s in (step, -step)
        )
        found = solver.objective_gradient(problem, state) @ step
        assert_close(1e6 * found, 1e6 * (ahead - behind) / 2, "the slope", 1e-6)

    @law
    def test_draws_follow_the_prior(self) -> None:
        """On six rows, a sampler's last cores have the spread that its reported prior gives."""
        parts = {"features": Legendre(8), "likelihood": Gaussian(0.3)}
        steps = []
        for seed in range(10):
            problem = self.problem(rows=random_rows(6, seed=seed), seed=seed, **parts)
            if not (solution := self.fresh().solve(problem)).run.sampled:
                return
            steps += _steps(problem, solution)
        squares = np.concatenate(steps) ** 2
        bound = STANDARD_ERRORS * (2 / len(squares)) ** 0.5
        require(abs(np.log(squares.mean())) < bound, f"their variance is {squares.mean():.2g}")

    @law
    def test_posterior_is_exact(self) -> None:
        """On a saturated table, "auto" has the exact mean, and deviation or else its formula's."""
        parts = self.combination(uncertainty="auto")
        parts.with_settings(sweeps=260, tol=1e-7, chains=1, burn_in=0.25).check_posterior()
        parts.check_formula()

    @law
    def test_linear_regression_is_exact(self) -> None:
        """With one column, its draws and its "auto" method have the known mean and covariance."""
        problem, solver = self.problem(rows=linear_rows(), features=Legendre(SIZE)), self.fresh()
        predictor = choose("auto", problem, solver).fit(problem, solver)
        check_posterior(predictor.posterior, problem, "with uncertainty='auto'")
        if predictor.run.sampled:
            check_posterior(Predictor.of(solver.solve(problem)).posterior, problem, "its draws")

    @law
    def test_noise_is_estimated(self) -> None:
        """Each state's noise comes from `problem.update_noise`, and so is near the true one."""
        solution = self.fresh().solve(self.problem(rows=random_rows(400, noise=0.3)))
        ratio = np.mean([state.noise.variance for state in solution.draws]) / 0.3**2
        require(0.7 < ratio < 1.3, f"the noise variance is {ratio:.2f} times the true one")

    @law
    def test_follows_the_likelihood(self) -> None:
        """Targets and weights come from the problem's sums, so `StudentT` ignores outliers."""
        rows = random_rows(120)
        wild = replace(rows, y=rows.y + 30 * (np.arange(len(rows)) < 6))
        problem = self.problem(rows=wild, decomposition=TT(2), likelihood=StudentT())
        error = _error(problem, self.fresh().solve(problem))
        require(error < 0.15, f"with 5% outliers, the function is off by {error:.2f}")

    @law
    def test_auto_uncertainty_exists(self) -> None:
        """The class's `uncertainty` names a registered method that accepts a small problem."""
        choose("auto", self.problem(), self.fresh())


def _steps(problem: Problem, solution: Solution) -> list[np.ndarray]:
    """From each core to its mode given the others, under normal noise and in deviations."""
    network, rows, steps = solution.state.network, problem.rows, []
    bases, precision = problem.bases(rows), 1 / solution.state.noise.variance
    for index, prior in enumerate(solution.priors):
        C, P = (
            dense.design(network, bases, index),
            np.kron(np.diag(prior.by_feature), prior.by_bond),
        )
        gradient = precision * (rows.y - dense.predict(network, bases)) @ C
        gradient += P @ (prior.mean - network.cores[index]).ravel()
        steps.append(inverse_root(precision * C.T @ C + P).whiten(gradient))
    return steps


def _error(problem: Problem, solution: Solution) -> float:
    bases = problem.bases(problem.rows)
    mean = np.mean([state.network.predict(bases) for state in solution.draws], axis=0)
    return float(np.sqrt(np.mean((mean - simple_function(problem.rows.X)) ** 2)))
