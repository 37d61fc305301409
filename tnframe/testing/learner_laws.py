"""The laws of a learner, and of the fitted model that it returns."""

import pickle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tnframe import storage
from tnframe.backend import get_backend
from tnframe.fitting.path import fit_output
from tnframe.fitting.target import Scales
from tnframe.learners import Task
from tnframe.likelihoods import Gaussian
from tnframe.models import FittedModel
from tnframe.models.base import draw_in_target_units
from tnframe.tables.table import Reader
from tnframe.testing.combination import Combination
from tnframe.testing.contract import PartContract, law
from tnframe.testing.expect import assert_close, require, torch_backend
from tnframe.testing.problems import random_rows, simple_function

_NEW = random_rows(400, noise=0.3, seed=1)


class LearnerContract(PartContract):
    """The laws of a learner. Give `part` settings that learn a smooth function from 200 rows."""

    kind = "learner"

    def combination(self) -> Combination:
        """The learner with its own parts, and normal noise."""
        return Combination("auto", "auto", Gaussian(), "auto", "auto", self.fresh())

    def fitted(self) -> FittedModel:
        """The model of two columns, with normal noise of standard deviation 0.3."""
        rows = random_rows(200, noise=0.3)
        task = Task.of(Reader("The contract", "number").read(rows.X, rows.y))
        return fit_output(self.fresh(), task, "gaussian", Scales(task))

    @law
    def test_learns_with_honest_intervals(self) -> None:
        """The model explains 80% of a simple function, and 90% intervals cover 80% to 98%."""
        model, truth = self.fitted(), simple_function(_NEW.X)
        score = 1 - np.mean((model.predict(_NEW.X) - truth) ** 2) / truth.var()
        require(score > 0.8, f"R² is {score:.3f}")
        low, high = model.interval(_NEW.X, 0.9, True)
        covered = np.mean((low <= _NEW.y) & (_NEW.y <= high))
        require(0.8 <= covered <= 0.98, f"the intervals cover {covered:.0%}")

    @law
    def test_the_error_is_as_stated(self) -> None:
        """The function's standard deviation is from a third to three times its actual error."""
        function = self.fitted().forecast(_NEW.X).function
        error = np.mean((function.mean() - simple_function(_NEW.X)) ** 2)
        ratio = (function.var().mean() / error) ** 0.5
        require(1 / 3 < ratio < 3, f"the deviation is {ratio:.2g} times the error")

    @law
    def test_posterior_is_exact(self) -> None:
        """On a saturated table, f has the exact mean, and deviation unless it is approximate."""
        self.combination().check_posterior()

    @law
    def test_runs_on_a_device(self) -> None:
        """On a device that refuses host tensors and NumPy, a fit forecasts as on the CPU."""
        self.combination().check_device()

    @law
    def test_answers_agree(self) -> None:
        """`predict`, `forecast`, `covariance` and `draw` describe one distribution."""
        model, X, rng = self.fitted(), _NEW.X[:8], np.random.default_rng(0)
        forecast = model.forecast(X)
        mean, std = forecast.function.mean(), forecast.function.std()
        assert_close(model.predict(X), forecast.prediction, "the prediction")
        assert_close(model.forecast(X[:1]).target.std(), forecast.target.std()[:1], "one row")
        assert_close(
            model.covariance(X).diagonal() / std**2, np.ones(8), "the variances' ratio", 0.01
        )
        scores = np.array([(draw_in_target_units(model, rng)(X) - mean) / std for _ in range(400)])
        assert_close(scores.mean(0), 0 * mean, "the draws' mean, in deviations", 0.25)
        assert_close(scores.var(0).mean(), 1.0, "the draws' ratio of variances", 0.25)

    @law
    def test_the_mean_function_is_the_mean_of_draws(self) -> None:
        """`mean_function`, which explanations read, is the mean of `draw` on the link's scale."""
        model, X, rng = self.fitted(), _NEW.X[:8], np.random.default_rng(0)
        values = np.array([model.draw(rng)(X) for _ in range(200)])
        offsets = (model.mean_function()(X) - values.mean(0)) / values.std(0)
        assert_close(offsets, np.zeros(8), "its offset, in deviations", 0.5)

    @law
    def test_a_seed_fixes_the_model(self) -> None:
        """All randomness comes from the task's seed."""
        assert_close(self.fitted().predict(_NEW.X), self.fitted().predict(_NEW.X), tol=0)

    @law
    def test_the_model_is_saved_and_moved(self) -> None:
        """Saved and loaded, pickled, or moved to torch, the model gives the same intervals."""
        model, X = self.fitted(), _NEW.X[:8]
        with TemporaryDirectory() as folder:
            storage.write(model, Path(folder, "model.tnf"))
            loaded = storage.read(Path(folder, "model.tnf")).on(get_backend())
        expected = model.interval(X, 0.9, True)
        for how, copy in ("loaded", loaded), ("unpickled", pickle.loads(pickle.dumps(model))):
            assert_close(copy.interval(X, 0.9, True), expected, how)
        xp = torch_backend()
        assert_close(xp.stack(model.on(xp).interval(xp.asarray(X), 0.9, True)), expected, "torch")
