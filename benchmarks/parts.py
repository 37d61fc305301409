"""The rbf map against KernelRidge, robust likelihoods by solver, and the time of combinations."""

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from studies import cpu_seconds, run

from tnframe import TensorClassifier, TensorRegressor, available
from tnframe.decompositions import CP
from tnframe.features import RBF
from tnframe.hookspecs import HOOKS
from tnframe.registry import resolve
from tnframe.solvers import ALS

SOLVERS = ("gibbs", "als", "bayesian_als", "gauss_newton", "adam")
ROWS, TEST_ROWS, SEEDS = 1000, 10_000, range(3)


def function(X: np.ndarray) -> np.ndarray:
    return np.sin(3 * X[:, 0]) * X[:, 1] + np.cos(4 * X[:, 1]) + X[:, -1] ** 2


def kernel_ridge_gap(size: int) -> float:
    """The largest difference of predictions, over the target's standard deviation."""
    rng, lengthscale, regularization = np.random.default_rng(0), 0.25, 1e-4
    X, X_test = rng.uniform(size=(2, 300, 2))
    y = function(X) + 0.1 * rng.normal(size=len(X))
    features, solver = RBF(size, (0, 1), lengthscale), ALS(regularization)
    ours = TensorRegressor(CP(size), features, solver=solver, uncertainty=None, random_state=0)
    exact = KernelRidge(len(X) * regularization, kernel="rbf", gamma=0.5 / lengthscale**2)
    expected = exact.fit(X, y - y.mean()).predict(X_test) + y.mean()
    return abs(ours.fit(X, y).predict(X_test) - expected).max() / y.std()


def outlier_errors(solver: str, seed: int) -> list[float]:
    """RMSE of the function: gaussian on clean and on spoilt targets, and student_t on spoilt."""
    rng = np.random.default_rng(seed)
    X, X_test = rng.uniform(size=(ROWS, 3)), rng.uniform(size=(TEST_ROWS, 3))
    clean = function(X) + 0.1 * rng.normal(size=ROWS)
    wild = rng.choice([-1, 1], ROWS) * rng.uniform(5, 50, ROWS) * (np.arange(ROWS) < ROWS / 20)
    errors = []
    for likelihood, y in (
        ("gaussian", clean),
        ("gaussian", clean + wild),
        ("student_t", clean + wild),
    ):
        model = TensorRegressor(likelihood=likelihood, solver=solver, random_state=seed).fit(X, y)
        errors.append(np.sqrt(np.mean((model.predict(X_test) - function(X_test)) ** 2)))
    return errors


def coverages(solver: str, seed: int) -> list[float]:
    """Of 95% intervals in the quiet and the noisy half: gaussian, then heteroscedastic."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(ROWS + TEST_ROWS, 3))
    y = function(X) + 0.03 * 10 ** X[:, 0] * rng.normal(size=len(X))
    quiet, shares = X[ROWS:, 0] < 0.5, []
    for likelihood in ("gaussian", "heteroscedastic"):
        model = TensorRegressor(likelihood=likelihood, solver=solver, random_state=seed)
        low, high = model.fit(X[:ROWS], y[:ROWS]).predict_interval(X[ROWS:]).T
        inside = (low < y[ROWS:]) & (y[ROWS:] < high)
        shares += [inside[quiet].mean(), inside[~quiet].mean()]
    return shares


def ridge(options):
    for size in (8, 12, 16, 20):
        yield size, "rbf", {"difference": kernel_ridge_gap(size)}


def _by_solver(measure, names):
    for solver in SOLVERS:
        means = np.mean([measure(solver, seed) for seed in SEEDS], axis=0)
        yield f"`{solver}`", "", dict(zip(names, means, strict=True))


def outliers(options):
    yield from _by_solver(outlier_errors, ("clean", "spoilt", "robust"))


def varying_noise(options):
    yield from _by_solver(coverages, ("even quiet", "even noisy", "quiet", "noisy"))


def fit_seconds(names: dict[str, str]) -> float:
    """Of one fit to 400 rows of three columns, at default sizes. NaN if the parts are refused."""
    rng, likelihood = np.random.default_rng(0), resolve("likelihood", names["likelihood"])
    X = rng.uniform(size=(400, 3))
    y, kind = function(X) + 0.1 * rng.normal(size=len(X)), TensorRegressor
    X = (6 * X).round() if names["features"] == "categorical" else X
    if "number" not in likelihood.target_types:
        y, kind = y > np.median(y), TensorClassifier
    elif not likelihood.is_additive:
        y = 1.0 + rng.poisson(np.exp(y)).clip(max=9) - (names["likelihood"] == "hurdle")
    settings = dict(names)
    if refits := names["uncertainty"] == "bootstrap":
        settings["uncertainty"] = resolve("uncertainty", "bootstrap").set_params(resamples=2)
    try:
        return cpu_seconds(kind(**settings, n_jobs=1, random_state=0).fit, X, y) / (1 + refits)
    except ValueError:
        return np.nan


def sampled_combinations(count: int, seed: int = 0) -> list[dict[str, str]]:
    rng = np.random.default_rng(seed)
    return [{k: str(rng.choice(sorted(available(k)))) for k in HOOKS} for _ in range(count)]


def combinations(options):
    """A seeded sample of the installed parts' combinations."""
    sample = sampled_combinations(200)
    seconds = np.array(list(map(fit_seconds, sample)))
    slowest = ", ".join(f"`{name}`" for name in sample[np.nanargmax(seconds)].values())
    times = {"median": np.nanmedian(seconds), "most": np.nanmax(seconds), "slowest": slowest}
    yield len(sample), "", {"fitted": np.isfinite(seconds).sum()} | times


if __name__ == "__main__":
    run(ridge, outliers, varying_noise, combinations)
