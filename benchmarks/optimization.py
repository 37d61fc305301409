"""Thompson sampling and BoTorch beside a Gaussian process, on Hartmann's function of six inputs."""

import numpy as np
from scipy import optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from studies import cpu_seconds, run

import tnframe
from tnframe import AutoTensorRegressor, SparseTensorRegressor, TensorRegressor

HARTMANN_SCALES = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)
HARTMANN_MAXIMUM = 3.32237


def hartmann6(X):
    distances = (HARTMANN_SCALES * (X[:, None] - HARTMANN_CENTRES) ** 2).sum(2)
    return np.exp(-distances) @ [1, 1.2, 3, 3.2]


def regret(method, seed):
    X, rng = stats.qmc.LatinHypercube(6, rng=seed).random(20), np.random.default_rng(seed)
    while len(X) < 100:
        X = np.r_[X, method(X, hartmann6(X), rng)]
    return HARTMANN_MAXIMUM - hartmann6(X).max()


def by_thompson_sampling(X, y, rng):
    model = TensorRegressor(n_jobs=1, random_state=rng).fit(X, y)
    return tnframe.suggest(model, (0, 1), 4, random_state=rng)


def by_expected_improvement(X, y, rng):
    """One point at a time, from a Matérn-5/2 GP with a length scale for each column."""
    kernel = kernels.ConstantKernel() * kernels.Matern(np.full(6, 0.5), (0.02, 20), nu=2.5)
    gp = GaussianProcessRegressor(kernel, alpha=1e-6, normalize_y=True).fit(X, y)

    def gain(rows):
        mean, std = gp.predict(rows, return_std=True)
        z = (mean - y.max()) / std.clip(1e-12)
        return std * (z * stats.norm.cdf(z) + stats.norm.pdf(z))

    def loss(row):
        values = -np.log(gain(np.r_[[row], row + 1e-6 * np.eye(6)]).clip(1e-300))
        return values[0], (values[1:] - values[0]) / 1e-6

    near = (X[y.argmax()] + 0.05 * rng.normal(size=(256, 6))).clip(0, 1)
    rows = np.r_[rng.random((2048, 6)), near]
    starts = rows[np.argsort(-gain(rows))[:3]]
    found = (optimize.minimize(loss, row, jac=True, bounds=[(0, 1)] * 6) for row in starts)
    return min(found, key=lambda each: each.fun).x[None]


MODELS = {
    "`TensorRegressor`": TensorRegressor(),
    "`SparseTensorRegressor`": SparseTensorRegressor(likelihood="gaussian"),
    "`matern_gp`": AutoTensorRegressor(0.05, 2, candidates=["matern_gp"], keep_rows=True),
}


def botorch_model(name, X, y, rng):
    import torch
    from botorch import fit_gpytorch_mll, models
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(rng.integers(2**31))
    if name in MODELS:
        return MODELS[name].set_params(n_jobs=1, random_state=rng).fit(X, y).to_botorch()
    process = models.SingleTaskGP(torch.tensor(X), torch.tensor(y[:, None]))
    fit_gpytorch_mll(ExactMarginalLogLikelihood(process.likelihood, process))
    return process


def acquired(model, best, q):
    """By the logarithm of expected improvement: analytic for one point, and sampled for more."""
    import torch
    from botorch import acquisition, optim

    kind = acquisition.qLogExpectedImprovement if q > 1 else acquisition.LogExpectedImprovement
    bounds = torch.tensor([[0.0] * 6, [1.0] * 6], dtype=torch.float64)
    return optim.optimize_acqf(kind(model, best), bounds, q, 5, 256, {"maxiter": 50})[0].numpy()


def by_botorch(X, y, rng):
    return acquired(botorch_model("`matern_gp`", X, y, rng), y.max(), 1)


METHODS = {
    "`matern_gp` in BoTorch": by_botorch,
    "`suggest`, in batches of four": by_thompson_sampling,
    "A GP with expected improvement": by_expected_improvement,
}


def hartmann(options):
    """Each method starts from the same 20 points, and picks 80 more."""
    for case, method in options.pairs(["Hartmann-6"], METHODS):
        regrets = np.array([regret(METHODS[method], seed) for seed in range(10)])
        yield case, method, {"median": np.median(regrets), "stuck": (regrets > 0.1).sum()}


def acquisition_times(options):
    """CPU seconds of `optimize_acqf` after 60 points: the median of three."""
    X, rng = stats.qmc.LatinHypercube(6, rng=0).random(60), np.random.default_rng(0)
    for case, name in options.pairs(["Hartmann-6"], [*MODELS, "`SingleTaskGP`"]):
        model, best = botorch_model(name, X, hartmann6(X), rng), hartmann6(X).max()
        each = [[cpu_seconds(acquired, model, best, q) for q in (1, 4)] for _ in range(3)]
        yield case, name, dict(zip(["analytic", "monte_carlo"], np.median(each, 0), strict=True))


if __name__ == "__main__":
    run(hartmann, acquisition_times)
