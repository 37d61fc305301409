"""Parts with one deliberate mistake each, and the law that must catch it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pytest

from tnframe import testing
from tnframe.backend import backend_of, to_numpy
from tnframe.decompositions import CP, TT, Network
from tnframe.distributions import Forecast, Mixture
from tnframe.engine import Response, Run, State
from tnframe.features import Legendre, Power, ProductBasis
from tnframe.hookspecs import KINDS
from tnframe.learners import Learner, SingleNetwork
from tnframe.likelihoods import (
    Gaussian,
    NegativeBinomial,
    Noise,
    Poisson,
    Probit,
    StudentT,
    Working,
)
from tnframe.models import FittedModel
from tnframe.solvers import ALS, Adam, CorePrior, Gibbs, Solution, Solver, Step, initial_state
from tnframe.solvers.als import sweep
from tnframe.solvers.priors import Conditional
from tnframe.testing import dense
from tnframe.uncertainty import Delta, LowRankPosterior, Posterior, Uncertainty, Unscented

CONTRACTS = {contract.kind: contract for contract in testing.Contract.__subclasses__()}
CONTRACTS["learner"] = testing.LearnerContract
SCALES = (1e-12, 0.25, 2)
WRONG = []


def breaks(law, **settings):
    def enter(cls):
        WRONG.append(pytest.param(cls(**settings), law, id=cls.__name__))
        return cls

    return enter


def breaks_at_every_scale(law):
    def enter(cls):
        for scale in SCALES:
            breaks(law)(type(f"{cls.__name__}_{scale}", (cls,), {"scale": scale}))
        return cls

    return enter


@breaks("environment is the derivative", rank=2)
class TransposedEnvironment(TT):
    def environment(self, left, right):
        return right, left


@breaks("environment is the derivative", rank=2)
class TransposedOnTheWayBack(TT):
    def pass_left(self, slices, right):
        square = slices.shape[0] == slices.shape[1]
        return super().pass_left(slices.swapaxes(0, 1) if square else slices, right)


@breaks("prediction is the dense inner product", rank=2)
class AddsSlices(CP):
    def pass_right(self, left, slices):
        return left + slices


@breaks("norm matrix gives the norm", rank=2)
class IgnoresCrossTerms(CP):
    def norm_matrix(self, cores, index):
        return np.diag(super().norm_matrix(cores, index).diagonal())


@breaks("identity changes nothing", rank=2)
class OnesForIdentity(TT):
    def identity(self, bonds):
        return np.ones(bonds)


@breaks("shifts keep the function", rank=2)
class DropsTheScale(CP):
    def shift_right(self, core, following):
        return super().shift_right(core, following)[0], following


@breaks("shifts keep the function", rank=2)
class ShiftsInPlace(CP):
    def shift_right(self, core, following):
        core /= 2
        return core, following * 2


@breaks("tensorly round trip", rank=2)
class DropsTheWeights(CP):
    def from_tensorly(self, tensor):
        return super().from_tensorly((None, tensor.factors))


@breaks("init only stores settings")
class ComputesInInit(CP):
    def __init__(self, rank=2):
        self.rank, self.squared = rank, rank**2


@breaks("product basis spans the products")
class WrongProductBasis(Legendre):
    """Multiplies Legendre polynomials by the rule for powers."""

    def modes(self):
        (mode,) = super().modes()
        rule = ProductBasis(mode.products.span, lambda i, j: np.eye(2 * mode.size - 1)[i + j])
        return [replace(mode, products=rule)]


@breaks("constant gives one")
class WrongConstant(Power):
    def modes(self):
        return [replace(mode, constant=np.ones(mode.size)) for mode in super().modes()]


@breaks("rows are independent")
class CentresEachBatch(Power):
    def unit(self, x):
        return (x - x.mean()) / self.width_


@breaks("far values stay finite and doubted")
class NeverDoubts(Power):
    def extrapolation_distance(self, x):
        return 0 * x


@breaks("features are the same on torch")
class OnlyNumpy(Power):
    def unit(self, x):
        return super().unit(to_numpy(x))


@breaks("predictions are differentiable")
class Detaches(Power):
    def unit(self, x):
        return backend_of(x).asarray(super().unit(to_numpy(x)))


@breaks("survives saving and pickling")
class HidesState(Power):
    def fit(self, column, table):
        self.stretch = 2.0  # no trailing underscore, so it is not saved
        return super().fit(column, table)

    def unit(self, x):
        return super().unit(x) * getattr(self, "stretch", 1.0)


@breaks("update finds the variance")
class HalvedNoise(Gaussian):
    def update(self, table, noise, rng):
        return Noise(super().update(table, noise, rng).variance / 2)


@breaks("predictive follows the density")
class HalvedPredictive(Gaussian):
    def predictive(self, draws, modes, bases):
        return super().predictive([Noise(each.variance / 2) for each in draws], modes, bases)


@breaks("density sums to one")
class Unnormalised(Gaussian):
    def log_density(self, rows, noise):
        return -self.deviance(rows, noise) / 2


@breaks("deviance follows the density")
class SquaredDeviance(StudentT):
    def deviance(self, rows, noise):
        return (rows.y - rows.f) ** 2 / noise.variance


@breaks("working values give the score")
class WeightHoldsTheVariance(Gaussian):
    def working(self, rows, noise):
        return Working(rows.y, np.ones(len(rows.y)) / noise.variance)


@breaks("working draws average to the score")
class DrawsIgnoreWeights(StudentT):
    def working(self, rows, noise):
        return super().working(replace(rows, sample_weight=np.ones(len(rows.y))), noise)


@breaks("fisher weight is the information")
class WorkingForFisher(StudentT):
    def fisher_weight(self, rows, noise):
        return self.working(rows, noise).weight


@breaks("a weight counts as copies")
class UpdateIgnoresWeights(Gaussian):
    def update(self, table, noise, rng):
        squares, count = table.total(lambda rows: (((rows.y - rows.f) ** 2).sum(), len(rows.y)))
        return Noise(squares / count)


@breaks("predictive includes the variance of f")
class SureOfItsRate(Poisson):
    def predictive_distribution(self, rows):
        known = Mixture.normal(rows.f.mean(), 0 * rows.f.var())
        return super().predictive_distribution(replace(rows, f=known))


@breaks("parameter draws have the posteriors spread")
class WideDispersions(NegativeBinomial):
    factor = 5

    def update(self, table, noise, rng):
        best, drawn = (NegativeBinomial.update(self, table, noise, own) for own in (None, rng))
        ratio = drawn.coefficients / best.coefficients
        return replace(drawn, coefficients=best.coefficients * ratio**self.factor)


@breaks("parameter draws have the posteriors spread")
class NarrowDispersions(WideDispersions):
    factor = 0.5


@breaks("posterior is exact")
class CountsRowsTwice(Probit):
    def working(self, rows, noise):
        working = super().working(rows, noise)
        return Working(working.target, 4 * working.weight)


@breaks("ends at a stationary point")
@breaks("priors state the objective")
class DropsThePenaltysGradient(Adam):
    def objective_gradient(self, problem, state, batch=None):
        return problem.gradient(state, batch) * (-2 * state.noise.variance / problem.total_weight)


class Hamiltonian(Solver):
    """Hamiltonian Monte Carlo for one core at a time, whose motion under a normal is exact."""

    uncertainty = ("samples",)
    believed = 0.5

    def solve(self, problem):
        state, rng, draws = initial_state(problem), problem.rng("momenta"), []
        cores = state.network.cores[:-1]
        for number in range(120):
            network, response = state.network, Response(state, (number,))
            for index, core in enumerate(cores):
                sums = problem.core_sums(network, index, response)
                own = CorePrior.independent(0 * core, self.believed)
                given = Conditional.of(network.cores[index], sums, own)
                network = network.with_core(index, given.relaxed(given.step, -np.cos(1.4), rng))
            draws.append(state := problem.update_noise(network, state.noise, (number, "noise")))
        priors = tuple(CorePrior.independent(0 * core, 0.5) for core in cores)
        return Solution(tuple(draws[20:]), priors, Run((state,), np.zeros((1, 120)), True, True))


@breaks("draws follow the prior")
class IgnoresItsPrior(Hamiltonian):
    believed = 100.0


@breaks("draws follow the prior")
class NarrowerThanItsPrior(Hamiltonian):
    believed = 0.25


def test_the_sampler_that_follows_its_prior_obeys_the_laws():
    suite = testing.SolverContract()
    suite.part = Hamiltonian()
    assert suite.test_draws_follow_the_prior() is suite.test_posterior_is_exact() is None


@breaks("runs on a device")
class MakesHostTensors(Power):
    def unit(self, x):
        return super().unit(x) * replace(backend_of(x), device="cpu").ones(len(x))


@breaks("posterior is exact")
class StatesNoFormula(Uncertainty):
    approximation = "The cores are independent."

    def fit(self, problem, solver):
        return Unscented().fit(problem, solver)


@breaks("posterior is exact")
class CountsCoresTwice(StatesNoFormula):
    approximation = ""


@breaks("the prior narrows the posterior")
class LeavesOutThePrior(Uncertainty):
    def fit(self, problem, solver):
        return Delta().fit(problem, ALS(1e-10, sweeps=2))


@breaks("learnable numbers move the features")
class IgnoresItsCentre(Power):
    def learnable(self):
        return {"centre_": np.linspace(0, 1, 5)}


@breaks("cores lie in their posterior", regularization=1e-4)
class OverstatesItsPrior(ALS):
    def priors(self, problem, state):
        return tuple(prior.scaled(1000) for prior in super().priors(problem, state))


@breaks("solution is complete")
class ReportsNoPriors(ALS):
    def priors(self, problem, state):
        return ()


@breaks("a seed fixes the solution")
class Unseeded(Gibbs):
    def solve(self, problem):
        return super().solve(replace(problem, seed=(np.random.default_rng().integers(2**62),)))


@breaks("continues from the start")
class StartsAfresh(ALS):
    def solve(self, problem):
        return super().solve(problem.starting_from(None))


@breaks("noise is estimated")
class KeepsTheFirstNoise(ALS):
    def iterate(self, problem, state, sweeps):
        while True:
            state = State(sweep(problem, state, 1e-4).network, state.noise)
            yield Step(state, problem.loss(state))


@breaks("follows the likelihood")
class AlwaysLeastSquares(ALS):
    def solve(self, problem):
        return super().solve(replace(problem, likelihood=Gaussian()))


@breaks("learns in an estimator")
class StandsStill(ALS):
    def iterate(self, problem, state, sweeps):
        yield Step(state, 1.0)


@breaks_at_every_scale("linear regression is exact")
class ScalesItsDraws(Gibbs):
    """Moves the function draws of a single column towards their mean, or away from it."""

    def solve(self, problem):
        solution = Gibbs(60, 1).solve(problem)
        weights = np.array([dense.weights(state.network) for state in solution.draws])
        weights = weights.mean(0) + self.scale**0.5 * (weights - weights.mean(0))
        networks = (Network(CP(1), (each, np.ones((1, 1)))) for each in weights)
        draws = tuple(State(network, solution.state.noise) for network in networks)
        return replace(solution, draws=draws)


@breaks_at_every_scale("linear regression is exact")
class ScalesItsNoise(ALS):
    def solve(self, problem):
        solution = ALS(1e-8).solve(problem)
        noise = Noise(self.scale * solution.state.noise.variance)
        return replace(solution, draws=(State(solution.state.network, noise),))


@breaks("linear regression is exact")
class ClaimsToKnowItsCores(ALS):
    def priors(self, problem, state):
        return tuple(CorePrior.independent(core, 1e-12) for core in state.network.cores[:-1])


@breaks("linear regression is exact")
class ShrinksItsAnswer(ALS):
    def solve(self, problem):
        return ALS(0.1).solve(problem)


@dataclass(frozen=True)
class Changed(LowRankPosterior):
    inner: Posterior
    change: Callable
    width = 1

    def mean_and_root(self, bases):
        return self.change(*self.inner.mean_and_root(bases))


class ChangedDelta(Delta):
    def fit(self, problem, solver):
        predictor = super().fit(problem, solver)
        return replace(predictor, posterior=Changed(predictor.posterior, self.change))


@breaks_at_every_scale("linear regression is exact")
class ScalesTheCovariance(ChangedDelta):
    def change(self, mean, root):
        return mean, self.scale**0.5 * root


@breaks("linear regression is exact")
class ShiftsTheMean(ChangedDelta):
    def change(self, mean, root):
        return mean + 0.06, root


@breaks("linear regression is exact")
class IgnoresCorrelations(ChangedDelta):
    def change(self, mean, root):
        return mean, np.diag(np.linalg.norm(root, axis=0))


@dataclass(frozen=True)
class Halved(LowRankPosterior):
    inner: Posterior
    width = 1

    def mean_and_root(self, bases):
        mean, root = self.inner.mean_and_root(bases)
        return mean, root / 2**0.5


@breaks("linear regression is exact")
class HalvedVariance(Delta):
    posterior = Halved

    def fit(self, problem, solver):
        predictor = super().fit(problem, solver)
        return replace(predictor, posterior=self.posterior(predictor.posterior))


@breaks("moments and covariance agree")
class HalvedCovarianceOnly(HalvedVariance):
    class posterior(Halved):
        def moments(self, bases):
            return self.inner.moments(bases)


@breaks("draws follow the moments")
class DrawsTooWide(HalvedVariance):
    class posterior(Halved):
        def draw(self, rng):
            return self.inner.draw(rng)


@breaks("noise is estimated")
class HalvedObservationNoise(Delta):
    def fit(self, problem, solver):
        predictor = super().fit(problem, solver)
        return replace(predictor, noises=tuple(Noise(n.variance / 2) for n in predictor.noises))


@dataclass(frozen=True, eq=False)
class Rescaled(FittedModel):
    """A model with the variances of its function, its noise and its draws multiplied."""

    inner: FittedModel
    function: float = 1.0
    noise: float = 1.0
    draws: float = 1.0

    def forecast(self, X, threads=1):
        own = self.inner.forecast(X)
        mean, variance = own.prediction, self.function * own.function.var()
        total = variance + self.noise * own.noise_variance()
        return Forecast(mean, Mixture.normal(mean, variance), Mixture.normal(mean, total))

    def draw(self, rng, output=0):
        drawn = self.inner.draw(rng)
        return lambda X: self.predict(X) + self.draws**0.5 * (drawn(X) - self.predict(X))


class WrappedLearner(Learner):
    def fit(self, task, likelihood):
        return self.wrap(SingleNetwork(CP(3), Legendre(4), ALS(1e-4, 5, 0)).fit(task, likelihood))


@breaks("learns with honest intervals")
class QuartersTheNoise(WrappedLearner):
    wrap = staticmethod(partial(Rescaled, noise=0.25))


@breaks("the error is as stated")
class SureOfItsFunction(WrappedLearner):
    wrap = staticmethod(partial(Rescaled, function=1e-12, draws=1e-12))


@breaks("answers agree")
class DrawsTooNarrow(WrappedLearner):
    wrap = staticmethod(partial(Rescaled, draws=0.25))


@breaks("the mean function is the mean of draws")
class ExplainsOneDraw(WrappedLearner):
    class wrap(Rescaled):
        def mean_function(self, output=0):
            return self.draw(np.random.default_rng(0))


@breaks("the model is saved and moved")
class ReturnsNoRecord(WrappedLearner):
    wrap = Rescaled


@breaks("a seed fixes the model")
class SeedsItself(SingleNetwork):
    def fit(self, task, likelihood):
        seed = (np.random.default_rng().integers(2**62),)
        return SingleNetwork(solver=ALS(1e-4, 2, 0)).fit(replace(task, seed=seed), likelihood)


def test_every_kind_has_three_broken_parts():
    counts = Counter(each.values[0].kind for each in WRONG)
    assert all(counts[kind] >= 3 for kind in KINDS)


@pytest.mark.parametrize("cls", [ScalesItsDraws, ScalesItsNoise, ScalesTheCovariance])
def test_the_scale_alone_breaks_the_law(cls):
    suite = CONTRACTS[cls.kind]()
    suite.part = type("Unscaled", (cls,), {"scale": 1})()
    assert suite.test_linear_regression_is_exact() is None


@pytest.mark.parametrize(("part", "law"), WRONG)
def test_the_message_names_the_broken_law(part, law):
    suite = CONTRACTS[part.kind]()
    suite.part = part
    with pytest.raises(testing.BrokenLaw, match=f'{type(part).__name__} breaks the law "{law}"'):
        getattr(suite, "test_" + law.replace(" ", "_"))()


def test_broken_laws_lists_only_what_is_broken():
    broken = testing.LikelihoodContract.broken_laws(Unnormalised())
    assert "exp(`log_density`) integrates to 1 over y." in broken["density sums to one"]
    assert "has a summary" in broken
    assert "learns in an estimator" not in broken
