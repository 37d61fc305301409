"""The calculus of trees, sums, pruned networks and maps of several columns."""

from itertools import product

import numpy as np
import pytest

from tnframe import TensorRegressor, available, inspection
from tnframe.decompositions import TreeDecomposition
from tnframe.testing.combination import Combination
from tnframe.testing.expect import assert_close

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


class Crossed(TreeDecomposition):
    """Joins the first column to the third, and the second to the fourth."""

    def ranks(self, modes, table):
        return [2] * modes

    def children(self, count):
        return [(), (), (0,), (1,), (2, 3)]


@pytest.mark.parametrize(
    ("decomposition", "features", "solver", "exact"),
    [
        ("sum", "legendre", "als", True),
        ("sum", "legendre", "variational", True),
        ("tt", "legendre", "dmrg", True),
        ("tucker", "legendre", "als", True),
        ("hierarchical", "quantized_power", "gibbs", True),
        ("hierarchical", "legendre", "dmrg", True),
        (Crossed(), "legendre", "als", False),
        ("cp", "spatial", "als", False),
    ],
    ids=str,
)
def test_functions_and_shapley_values_follow_the_model(decomposition, features, solver, exact):
    for kind, name in ("decomposition", decomposition), ("features", features):
        if isinstance(name, str) and name not in available(kind):
            pytest.skip(f"the {name} plugin is not installed")
    X = np.array(list(product([0.0, 0.4, 1.0], repeat=4)))
    y = X[:, 0] * X[:, 3] + np.sin(3 * X[:, 1]) * X[:, 2] + 0.05 * np.cos(np.arange(81) ** 2)
    parts = Combination(decomposition, features, solver=solver)
    parts = parts.with_settings(rank=3, size=4, sweeps=6, chains=1)
    model = TensorRegressor(
        parts.decomposition, parts.features, solver=parts.solver, random_state=0
    )
    model.fit(X, y)

    mean, (draw,) = model.mean_function(), model.sample_functions(1, random_state=0)
    assert mean.exact == draw.exact == exact
    assert_close(mean(X), model.predict(X))
    posterior = model.fit_.model
    while not hasattr(posterior, "posterior"):
        posterior = posterior.model
    own, plain = (each.draw(np.random.default_rng(0)) for each in (posterior, posterior.posterior))
    assert_close(own(X), posterior.offset + plain(posterior.encoder.bases(X)))

    why = inspection.shapley_values(model, X[::20])
    assert_close(why.values.sum(1) + why.base_values, model.predict(X[::20]), tol=1e-6)
