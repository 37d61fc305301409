"""The learnt size of a classifier's prior."""

import numpy as np
import pytest
from scipy import special

from tnframe import SparseTensorClassifier
from tnframe.learners import Task
from tnframe.learners.sparse.chain import Chain
from tnframe.learners.sparse.fitting import bins_of
from tnframe.learners.sparse.plan import PILOT
from tnframe.learners.sparse.sampling import Sampling
from tnframe.likelihoods import Softmax
from tnframe.tables.table import Reader


def test_the_gain_follows_its_conditional_posterior():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 1))
    task = Task.of(Reader("", "class").read(X, X[:, 0] > rng.logistic(size=40)))
    chain = Chain(Sampling.of(task, bins_of(task, PILOT), Softmax(), PILOT).data(task.rows), (0,))
    own, logs = chain.sums[0], []
    own.values = 0.3 * X.T
    for _ in range(6000):
        chain._redraw_gain()
        logs.append(np.log(own.gain))

    grid = np.linspace(-5, 5, 1001)
    fits = special.log_expit(np.exp(grid)[:, None] * 0.3 * X[:, 0] * task.rows.y).sum(1)
    exact = special.softmax(fits - grid**2 / 2)
    for power in 1, 2:
        batches = (np.reshape(logs, (20, -1)) ** power).mean(1)
        assert batches.mean() == pytest.approx(exact @ grid**power, abs=4 * batches.std() / 19**0.5)


@pytest.mark.parametrize("classes", [2, 3])
def test_classes_that_the_inputs_settle_get_sharp_probabilities(classes):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(classes, size=1500), rng.normal(size=(1500, 3))]
    model = SparseTensorClassifier(chains=2, n_jobs=1, random_state=0).fit(X[:1000], X[:1000, 0])
    right = model.predict_proba(X[1000:])[np.arange(500), X[1000:, 0].astype(int)]
    assert -np.log(right).mean() < classes / 1000  # Laplace's rule of succession gives this
