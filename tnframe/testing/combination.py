"""One part of each kind, fitted together to tiny tables whose answers are known."""

import math
import warnings
from dataclasses import dataclass, field, replace
from itertools import permutations, product
from typing import Any, Self

import numpy as np
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from tnframe.backend import get_backend, to_numpy
from tnframe.decompositions import CP, MULTILINEAR
from tnframe.distributions import Forecast
from tnframe.engine import Problem
from tnframe.estimators import TensorClassifier, TensorRegressor
from tnframe.estimators.shells import shell_of
from tnframe.features import Legendre
from tnframe.fitting.path import fit_output
from tnframe.fitting.refitting import with_uncertainty
from tnframe.fitting.target import Scales
from tnframe.hookspecs import KINDS
from tnframe.inspection.chains import diagnose
from tnframe.learners import Learner, SingleNetwork, Task
from tnframe.likelihoods import Gaussian, Likelihood, Noise, ParametricLikelihood
from tnframe.models import FittedModel
from tnframe.registry import resolve
from tnframe.solvers import ALS, Adam, BayesianALS, Solution, Solver
from tnframe.tables import Rows
from tnframe.tables.table import Reader
from tnframe.testing import dense
from tnframe.testing.expect import assert_close, require, torch_backend
from tnframe.testing.formulas import dense_variance
from tnframe.testing.problems import known_forecast, simple_function, small_problem
from tnframe.testing.saturated import DRAWS, SaturatedTable, check_moments
from tnframe.uncertainty import Refitting, Unscented, choose

GRID = np.array(list(product(np.linspace(0, 1, 4), repeat=3)))
"""Three columns of four levels, which a categorical map can learn from as well as any other."""

_NETWORK_PARTS = ("decomposition", "features", "solver", "uncertainty")
_NOISE_SHARE = 0.1  # of the function's variance, for each copy of the grid


@dataclass(frozen=True)
class Combination:
    """A part of each kind, or its name. Those not given are small, quick built-in ones.

    The learner gets those of the other parts that it has a setting for, unless they are "auto".
    """

    decomposition: Any = field(default_factory=lambda: CP(rank=2))
    features: Any = field(default_factory=lambda: Legendre(size=4))
    likelihood: Any = field(default_factory=Gaussian)
    solver: Any = field(default_factory=lambda: ALS(sweeps=16))
    uncertainty: Any = field(default_factory=Unscented)
    learner: Any = field(default_factory=SingleNetwork)
    backend: str = "numpy"
    dtype: str = "float64"

    def with_settings(self, **settings: Any) -> Self:
        """The same parts, each with those of `settings` that it has."""
        named = (kind for kind in KINDS if getattr(self, kind) not in ("auto", None))
        parts = {kind: resolve(kind, getattr(self, kind)) for kind in named}
        for part in parts.values():
            part.set_params(**{name: settings[name] for name in settings.keys() & vars(part)})
        return replace(self, **parts)

    def check(self) -> None:
        """Every check below, on tiny networks. Parts that refuse each other raise that."""
        # A hurdle's two functions share the network's rank.
        rank = 1 + resolve("likelihood", self.likelihood).count_functions(0)
        tiny = self.with_settings(rank=rank, size=4, chains=1, steps=5, learning_rate=0.1)
        tiny = tiny.with_settings(resamples=2, epochs=2, inducing_points=16)
        takes_short_steps = isinstance(tiny.solver, Adam | BayesianALS)
        tiny.with_settings(sweeps=30 if takes_short_steps else 12).check_learns()
        converged = {"sweeps": 160, "burn_in": 0.25, "tol": 1e-6, "steps": 20, "batch_size": 4000}
        if getattr(tiny.solver, "regularization", "auto") != "auto":
            converged["regularization"] = 1e-8  # a fixed one grows with the rows, which never win
        tiny.with_settings(**converged, resamples=8).check_posterior()
        tiny.with_settings(sweeps=4).check_formula()
        if self.backend != "numpy":
            tiny.check_backends_agree()

    def fit(self, **options: Any) -> Any:
        """The estimator, with these `options`, fitted to noisy copies of `GRID`.

        It is a classifier of the targets' signs if the likelihood models only classes. A likelihood
        that is not additive draws its own targets, and more of them if they are noisy.
        """
        rows, own = self._rows(), {"backend": self.backend, "dtype": self.dtype}
        own |= {"likelihood": self.likelihood, "weighting": "frequency"}
        options = own | {"n_jobs": 1, "random_state": 0} | options
        if type(learner := self._learner()) is SingleNetwork:
            estimator = TensorRegressor if self._regresses else TensorClassifier
            model = estimator(**learner.get_params(deep=False), **options)
        else:
            model = shell_of(learner, self._regresses, **options)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(rows.X, rows.y if self._regresses else rows.y > 0)

    def answers(self, model: Any, X: Any = GRID) -> tuple[Any, Any]:
        """The function's mean and standard deviation at X."""
        if self._regresses:
            return model.predict(X, return_std=True, noise=False)
        low, high = model.decision_interval(X, level=0.6827, latent=True).T
        return (low + high) / 2, (high - low) / 2

    def check_learns(self, **options: Any) -> Any:
        """Gives a fit that explains 80% of the function, or 90% of its clear signs, or raises."""
        model, truth = self.fit(**options), self._function(GRID)
        mean, std = self.answers(model)
        if self._regresses:
            additive = self.likelihood.is_additive
            score = model.score(GRID, truth if additive else self._truth(GRID).prediction)
            require(score > 0.8, f"R² is {score:.3f}")
            new = model.predict_distribution(GRID)
            # A grade can be certain to the last digit.
            std = np.r_[std, new.std() + new.discrete]
        else:
            score = np.mean((mean * truth)[abs(truth) > 0.3] > 0)
            require(score > 0.9, f"only {score:.0%} of the clear signs are right")
        require(np.all(np.isfinite(std) & (std > 0)), "a standard deviation is 0 or not finite")
        return model

    def check_backends_agree(self, **options: Any) -> None:
        """NumPy and torch give the same means and deviations after three sweeps, in float64."""
        short = replace(self, dtype="float64").with_settings(sweeps=3)
        on_numpy, on_torch = (
            short.answers(short.fit(backend=backend, **options)) for backend in ("numpy", "torch")
        )
        assert_allclose(on_torch, on_numpy, rtol=1e-5, atol=1e-6)

    def check_device(self) -> None:
        """On a stand-in for a GPU, three sweeps give the intervals that they give on the CPU."""
        torch_backend()
        from tnframe.testing.device import stand_in_device

        short, X = self.with_settings(sweeps=3, resamples=2), np.r_[GRID, 1.5 * GRID - 0.2]

        def forecast(**where: str) -> np.ndarray:
            model = short.fit(backend="torch", **where)
            return model.predict_interval(X) if self._regresses else model.predict_proba(X)

        with stand_in_device() as device:
            found = forecast(device=device)
        # A device adds in another order, and Adam turns the rounding of a zero into a full step.
        assert_close(found, forecast(), "on the device", 1e-3)

    def check_posterior(self) -> None:
        """On a `SaturatedTable` the mean is exact, and so is any deviation that claims to be."""
        if not self.learner.follows(self.likelihood):
            return
        table = SaturatedTable.of(self.likelihood, self._is_symmetric)
        target_type = "number" if self._regresses else "class"
        read = Reader("A combination", target_type, weighting="frequency").read
        xp, seen = get_backend(self.backend, dtype=self.dtype), list[Rows]()
        whole = Task.of(read(table.rows.X, table.rows.y, table.rows.weight), backend=xp)

        def fit(learner: Learner, task: Task) -> FittedModel:
            seen.append(task.rows)  # a method may hold rows out of its first fit
            return fit_output(learner, task, self.likelihood, Scales(whole))

        model = with_uncertainty(fit, self._learner(), whole)
        function, (mean, std) = (
            whole.forecast(model, _at(table.cells)).function,
            table.posterior(seen[0]),
        )
        found = function.mean(), std if self._approximation() else function.std()
        draws = fewest = getattr(self.uncertainty, "resamples", DRAWS)
        if (traces := model.details()[0].traces) is not None:
            sizes = diagnose(to_numpy(traces).astype(float)).effective_size
            size, fewest = np.median(sizes), sizes.min()
            require(size >= DRAWS / 10, f"{size:.1f} effective draws are too few to check")
            draws = min(draws, size)
        check_moments(found, (mean, std), min(draws, DRAWS), fewest)

    def check_formula(self) -> None:
        """A method with a `dense_variance` has that, and the mean of the solver's networks."""
        if not self.learner.poses_problem or isinstance(self.uncertainty, Refitting):
            return
        own = {kind: getattr(self, kind) for kind in ("decomposition", "features", "likelihood")}
        xp = get_backend(self.backend)
        problem = small_problem(self._rows().canonical(), **own, backend=xp)
        method, solution = (
            choose(self.uncertainty, problem, self.solver),
            self.solver.solve(problem),
        )
        predictor = method.fit(problem, _Solved(solution))
        inflation = predictor.noises[-1].variance / solution.state.noise.variance
        bases = problem.bases(problem.rows)
        mean, variance = map(to_numpy, predictor.posterior.moments(bases))
        if (expected := dense_variance(method, problem, solution, inflation)) is not None:
            values = [dense.predict(state.network, bases) for state in solution.draws]
            assert_close(mean, np.mean(values, 0), "the mean", 1e-7)
            found, wanted = (np.array([variance, expected]) / expected.mean()) ** 0.5
            assert_close(found, wanted, "the deviation", 2e-3)
        elif predictor.run is solution.run and self.solver.approximation:
            expected = dense_variance(self.solver, problem, solution, inflation)
            if expected is None:
                raise AssertionError("the solver's approximation has no `dense_variance`")
            centre = dense.predict(solution.state.network, bases)
            check_moments((mean, variance**0.5), (centre, expected**0.5))
        else:
            require(not method.approximation, "the method's approximation has no `dense_variance`")

    def _learner(self) -> Learner:
        learner = resolve("learner", self.learner)
        given = {kind: getattr(self, kind) for kind in _NETWORK_PARTS if kind in vars(learner)}
        if "base" in vars(learner):  # the default's long chains would part on a rounding error
            given["base"] = SingleNetwork(CP(3), Legendre(4), ALS(sweeps=16))
        return learner.set_params(**{kind: part for kind, part in given.items() if part != "auto"})

    def _approximation(self) -> str:
        """That of the part which gives the function's variance."""
        learner: Any = self._learner()
        if not learner.poses_problem:
            return learner.approximation
        method, solver = learner.uncertainty, resolve("solver", learner.solver)
        while method != "auto" and isinstance(method := resolve("uncertainty", method), Refitting):
            if method.base is None:
                return method.approximation
            method = method.base
        method = choose(method, small_problem(decomposition=learner.decomposition), solver)
        is_linearized = dense_variance.dispatch(type(method)) is not dense_variance.dispatch(object)
        return method.approximation or ("" if is_linearized else solver.approximation)

    def _rows(self) -> Rows:
        if self.likelihood.is_additive:
            X = np.repeat(GRID, 2, axis=0)
            y = self._function(X) + 0.1 * np.random.default_rng(0).standard_normal(len(X))
        else:
            copies = max(math.ceil(_noise_share(self._truth(GRID)) / _NOISE_SHARE), 2)
            X = np.repeat(GRID, min(copies, 100), axis=0)
            y = self._truth(X).target.rvs(random_state=0)
        return Rows(X, y, np.ones(len(y)))

    def _function(self, X: np.ndarray) -> np.ndarray:
        if not self._is_symmetric:
            return simple_function(X)
        return np.mean([simple_function(X[:, order]) for order in permutations(range(3))], 0)

    def _truth(self, X: np.ndarray) -> Forecast:
        likelihood, f = self.likelihood, self._function(X)
        f, noise = 3 + f / 2 if likelihood.inverse_link else f, likelihood.start()
        if isinstance(likelihood, ParametricLikelihood):
            return _clear_signal(likelihood, f)
        noise = replace(noise, variance=0.01) if likelihood.learns_variance else noise
        return known_forecast(likelihood, f, noise)

    @property
    def _is_symmetric(self) -> bool:
        """Tied cores may be unable to tell the columns apart."""
        own = self.decomposition
        return own != "auto" and MULTILINEAR not in resolve("decomposition", own).offers()

    @property
    def _regresses(self) -> bool:
        return "number" in self.likelihood.target_types


class _Solved(Solver):
    """Hands an uncertainty method a solution that its reference can read too."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution

    def solve(self, problem: Problem) -> Solution:
        return self.solution


def _at(X: np.ndarray) -> Rows:
    return Rows(X, np.zeros(len(X)), np.ones(len(X)))


def _noise_share(forecast: Forecast) -> float:
    share = forecast.target.var().mean() / forecast.prediction.var()
    return share if share > 0 else np.inf


def _clear_signal(likelihood: Likelihood, f: np.ndarray) -> Forecast:
    """With parameters, and if need be a level or a scale of f, at which the noise is slight."""
    starts, options = likelihood.start().coefficients, []
    for own, ratios in product(
        (f, 3 + f / 2, 4 * f), product((1, 6, 1 / 6, 40, 1 / 40), repeat=len(starts))
    ):
        with np.errstate(all="ignore"):
            forecast = known_forecast(likelihood, own, Noise(1.0, starts * ratios))
            options.append((_noise_share(forecast), forecast))
        if options[-1][0] < 2 * _NOISE_SHARE:
            return forecast
    return min(options, key=lambda option: option[0])[1]
