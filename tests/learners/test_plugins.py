"""The built-in learners obey their contract, and an outside one enters Auto's search."""

from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest

import tnframe
from tnframe import AutoTensorRegressor, load, registry
from tnframe.backend import backend_of
from tnframe.decompositions import CP
from tnframe.distributions import Forecast, Mixture
from tnframe.features import Cosine
from tnframe.learners import Boosted, KernelGP, Learner, MaternGP, SingleNetwork, Task
from tnframe.likelihoods import Gaussian, Ordinal
from tnframe.models import FittedModel
from tnframe.records import record
from tnframe.solvers import ALS, Gibbs
from tnframe.tables.table import Reader
from tnframe.testing import LearnerContract
from tnframe.testing.combination import Combination
from tnframe.testing.saturated import SaturatedTable

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def design(X):
    xp = backend_of(X)
    a, b = X[:, 0], X[:, 1]
    return xp.stack([xp.ones(len(X)), xp.sin(3 * a - 1.5), a, a * b, xp.sin(25 * (a + b))], 1)


@record("test_waves")
@dataclass(frozen=True, eq=False)
class Waves(FittedModel):
    mean: np.ndarray
    root: np.ndarray
    noise: float

    def forecast(self, X, threads=1):
        mean, variance = design(X) @ self.mean, ((design(X) @ self.root) ** 2).sum(1)
        return Forecast(mean, *(Mixture.normal(mean, variance + v) for v in (0, self.noise)))

    def draw(self, rng, output=0):
        scores = backend_of(self.mean).asarray(rng.standard_normal(len(self.mean)))
        return partial(lambda weights, X: design(X) @ weights, self.mean + self.root @ scores)


class WaveLearner(Learner):
    """Least squares on a few fixed functions."""

    def fit(self, task, likelihood):
        Z, y = design(task.rows.X), task.rows.y
        inverse = np.linalg.inv(Z.T @ Z + 1e-6 * np.eye(5))
        mean = inverse @ (y @ Z)
        noise = float(np.mean((y - Z @ mean) ** 2))
        model = Waves(mean, np.linalg.cholesky(noise * inverse), noise)
        return model.on(task.backend.accurate)


class Plugin:
    @tnframe.hookimpl
    def tnframe_learners(self):
        return {"waves": WaveLearner}


class TestOutsideLearner(LearnerContract):
    part = WaveLearner()


class TestSingleNetwork(LearnerContract):
    part = SingleNetwork(CP(3), Cosine(6), Gibbs(40, 2))


class TestMaternGP(LearnerContract):
    part = MaternGP()


class TestMaternGPOnRows(LearnerContract):
    part = MaternGP(1, keep_rows=True)


class TestBoosted(LearnerContract):
    part = Boosted(SingleNetwork(CP(2), Cosine(4), ALS()), 3)


@pytest.mark.skipif(not find_spec("gpytorch"), reason="kernel learning needs torch")
class TestKernelGP(LearnerContract):
    part = KernelGP(CP(2), Cosine(5), inducing_points=8, epochs=1)


def waves(count, seed, frequency=25):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(count, 2))
    return X, np.sin(frequency * X.sum(1)) + 0.1 * rng.normal(size=count)


def test_an_installed_learner_enters_the_search_and_is_saved(monkeypatch, tmp_path):
    monkeypatch.setattr(registry.installed(), "entries", list(registry.installed().entries))
    tnframe.register(Plugin)
    model = AutoTensorRegressor(0.02, 2, random_state=0).fit(*waves(100, 0))
    board, new = model.leaderboard_, waves(200, 1)
    assert (board.name[0], board.weight[0] > 0.9, len(board) > 1) == ("waves", True, True)
    model.save(tmp_path / "model.tnf")
    assert load(tmp_path / "model.tnf").score(*new) == pytest.approx(model.score(*new))
    assert model.score(*new) > 0.95


def test_only_the_candidates_given_are_tried():
    given = [WaveLearner(), SingleNetwork(CP(1), solver="als")]
    model = AutoTensorRegressor(0.02, 2, candidates=given, random_state=0).fit(*waves(100, 0))
    assert set(model.leaderboard_.name) == set(map(repr, given))


@pytest.mark.parametrize(("candidates", "cause"), [([], "empty"), (["nope"], "Unknown learner")])
def test_bad_candidates_are_named(candidates, cause):
    with pytest.raises(ValueError, match=cause):
        AutoTensorRegressor(candidates=candidates).fit(*waves(30, 0))


def test_boosting_mends_what_its_base_misses():
    base, (X, y) = SingleNetwork(CP(1), Cosine(3), ALS()), waves(200, 1, 7)
    task = Task.of(Reader("", "number").read(*waves(300, 0, 7)))
    plain, boosted = (each.fit(task, Gaussian()) for each in (base, Boosted(base, 20)))
    assert np.std(boosted.predict(X) - y) < 0.5 * np.std(plain.predict(X) - y)


def test_the_process_learns_classes_and_grades_of_a_few_distinct_inputs():
    Combination("auto", "auto", "softmax", "auto", "auto", "matern_gp").check()
    table = SaturatedTable.of(Ordinal())
    task = Task.of(Reader("", "number").read(table.rows.X, table.rows.y))
    means = table.rows.y.reshape(4, -1).mean(1)
    error = table.rows.y.reshape(4, -1).std(1) / 1000**0.5
    assert np.all(abs(MaternGP().fit(task, Ordinal()).predict(table.cells) - means) < 4 * error)
