"""The speed and the honesty of explanations, on one thread. Seconds are CPU seconds."""

import time

import numpy as np
from numeric_cases import friedman, ishigami
from scipy import stats
from studies import cpu_seconds, run

from tnframe import SparseTensorRegressor, TensorRegressor, inspection


def table(rows, columns, seed=0):
    """Only the first five columns matter."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(rows, columns))
    return X, friedman(X) + rng.normal(size=rows)


def shapley(options):
    """KernelExplainer plays the same game, on 4 rows, with ever more samples until it is close."""
    from shap import KernelExplainer

    (X, y), new = table(3000, 20), table(1000, 20, seed=1)[0]
    model = SparseTensorRegressor(n_jobs=1, random_state=0).fit(X, y)
    exact = inspection.shapley_values(model, new[:4]).values
    seconds = cpu_seconds(inspection.shapley_values, model, new)
    yield "1,000 rows", "`shapley_values`", {"seconds": seconds, "error": 0}
    # `predict` is the fastest black box, and here it is the function.
    np.testing.assert_allclose(model.predict(new), model.mean_function()(new), atol=1e-2)
    for size in 2 ** np.arange(3, 8):
        levels = stats.qmc.LatinHypercube(20, rng=0).random(size)
        background = np.column_stack(list(map(np.quantile, X.T, levels.T)))
        explainer = KernelExplainer(model.predict, background)
        for subsets in 64, 96, 128, 192, 256, 512:
            start = time.process_time()
            found = explainer.shap_values(new[:4], nsamples=subsets, l1_reg=False, silent=True)
            seconds = 250 * (time.process_time() - start)
            if (error := np.linalg.norm(found - exact) / np.linalg.norm(exact)) <= 0.05:
                yield "1,000 rows", "shap's `KernelExplainer`", {"seconds": seconds, "error": error}
                return


def noise(options):
    """The share of new rows in which a noise column's 95% Shapley interval holds zero."""
    cases = (SparseTensorRegressor, 300), (SparseTensorRegressor, 3000), (TensorRegressor, 1000)
    for kind, rows in cases:
        held = []
        for seed in range(3):
            model = kind(n_jobs=1, random_state=seed).fit(*table(rows, 15, seed))
            ends = inspection.shapley_values(model, table(300, 15, 9)[0]).interval()[:, 5:]
            held += list((ends.prod(2) <= 0).mean(0))
        yield f"`{kind.__name__}`", f"{rows:,}", {"mean": np.mean(held), "worst": min(held)}


def sobol(options):
    """The largest error of Ishigami's six indices, from 200 rows, over five seeds."""
    parts = np.array([(1 + np.pi**4 / 50) ** 2 / 2, 49 / 8, np.pi**8 * 8 / 22500])
    exact = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 0], [1, 0, 1], [0, 1, 0], [0, 0, 1]]) @ parts
    for design in "A Latin hypercube", "Random":
        errors = {"as in training": 0, "uniform": 0}
        for seed in range(5):
            X = stats.qmc.LatinHypercube(3, rng=seed).random(200)
            X = np.random.default_rng(seed).random((200, 3)) if design == "Random" else X
            model = TensorRegressor(n_jobs=1, random_state=seed).fit(X, ishigami(X))
            for name, distribution in zip(errors, (None, (0, 1)), strict=True):
                found = inspection.sobol_indices(model, distribution=distribution)
                misses = np.r_[found["first"], found.total] - exact / sum(parts)
                errors[name] = max(errors[name], abs(misses).max())
        yield design, "dense", errors


if __name__ == "__main__":
    run(shapley, noise, sobol)
