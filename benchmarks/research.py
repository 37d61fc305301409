"""Learnt lengthscales beside a grid, gradients beside GPyTorch, and a Poisson equation."""

import time

import numpy as np
from scipy import stats
from sklearn.model_selection import GridSearchCV
from studies import run

from tnframe import Functional, TensorRegressor
from tnframe.decompositions import TT
from tnframe.features import RBF, Legendre
from tnframe.solvers import GaussNewton

# Each with its number of columns and its noise.
FUNCTIONS = {
    "Friedman": (
        lambda x: 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4],
        5,
        1.0,
    ),
    "Ripples": (lambda x: np.sin(25 * x[0]) * np.cos(14 * x[1]) + x[2], 3, 0.2),
    "Peak": (lambda x: np.exp(-12 * ((x - 0.4) ** 2).sum(0)), 3, 0.02),
}
LENGTHSCALES = [0.03, 0.06, 0.12, 0.25, 0.5, 1.0, 2.0]
BOREHOLE_LOW = np.array([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855])
BOREHOLE_HIGH = np.array([0.15, 50000, 115600, 1110, 116, 820, 1680, 12045])


def rmse(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2))


def timed(model, *data, **facts):
    start = time.process_time()
    return model.fit(*data, **facts), time.process_time() - start


def lengthscales(options):
    """From 500 rows. The grid's best is picked on the test rows, and its time is of three folds."""
    for solver in "als", "gibbs":  # so that no fit is charged for loading the compiled loops
        TensorRegressor(features="rbf", solver=solver).fit(np.c_[:500], np.sin(np.r_[:500] / 50))
    for name, solver in options.pairs(FUNCTIONS, ["als", "gibbs"]):
        (function, columns, noise), ratios = FUNCTIONS[name], []
        for seed in range(3):
            rng = np.random.default_rng(seed)
            X, new = rng.random((500, columns)), rng.random((2000, columns))
            y = function(X.T) + noise * rng.normal(size=len(X))
            models = [
                TensorRegressor(features=RBF(lengthscale=each), solver=solver, random_state=seed)
                for each in ("learn", *LENGTHSCALES)
            ]
            fits, seconds = zip(*(timed(each, X, y) for each in models), strict=True)
            learnt, *fixed = (rmse(each.predict(new), function(new.T)) for each in fits)
            if not seed:
                grid = GridSearchCV(models[1], {"features__lengthscale": LENGTHSCALES}, cv=3)
                share = seconds[0] / timed(grid, X, y)[1]
            ratios.append(learnt / min(fixed))
        yield name, solver, {"rmse_ratio": stats.gmean(ratios), "time_ratio": share}


def borehole(X):
    rw, r, tu, hu, tl, hl, length, kw = X.T
    logs = np.log(r / rw)
    return (
        2 * np.pi * tu * (hu - hl) / (logs * (1 + 2 * length * tu / (logs * rw**2 * kw) + tu / tl))
    )


def by_gpytorch(X, y, G, new):
    """An exact RBF process on values and gradients, with a lengthscale for each column."""
    import gpytorch
    import torch

    width, tasks = BOREHOLE_HIGH - BOREHOLE_LOW, X.shape[1] + 1
    U, V = (torch.tensor((each - BOREHOLE_LOW) / width) for each in (X, new))
    Y = torch.tensor(np.c_[y - y.mean(), G * width] / y.std())

    class Process(gpytorch.models.ExactGP):
        def __init__(self, likelihood):
            super().__init__(U, Y, likelihood)
            self.level = gpytorch.means.ConstantMeanGrad()
            own = gpytorch.kernels.RBFKernelGrad(ard_num_dims=X.shape[1])
            self.kernel = gpytorch.kernels.ScaleKernel(own)

        def forward(self, x):
            return gpytorch.distributions.MultitaskMultivariateNormal(self.level(x), self.kernel(x))

    likelihood = gpytorch.likelihoods.MultitaskGaussianLikelihood(tasks)
    process = Process(likelihood).double()
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(likelihood, process)
    optimizer = torch.optim.Adam(process.parameters(), 0.1)
    for _ in range(300):
        optimizer.zero_grad()
        (-evidence(process(U), Y)).backward()
        optimizer.step()
    with torch.no_grad(), gpytorch.settings.skip_posterior_variances():
        means = [process.eval()(rows).mean[:, 0] for rows in V.split(100)]
    return y.mean() + y.std() * torch.cat(means).numpy()


GRADIENT_METHODS = {
    "Values alone": lambda X, y, G, new: TensorRegressor(random_state=0).fit(X, y).predict(new),
    "With gradients": lambda X, y, G, new: (
        TensorRegressor(random_state=0).fit(X, y, gradients=G).predict(new)
    ),
    "GPyTorch with gradients": by_gpytorch,
}


def gradients(options):
    """From 40 runs of a Latin hypercube: the geometric mean over three designs."""
    for case, method in options.pairs(["Borehole"], GRADIENT_METHODS):
        errors, start = [], time.process_time()
        for seed in range(3):
            X, new = (
                stats.qmc.scale(each, BOREHOLE_LOW, BOREHOLE_HIGH)
                for each in (
                    stats.qmc.LatinHypercube(8, rng=seed).random(40),
                    np.random.default_rng(seed).random((1000, 8)),
                )
            )
            G = np.transpose([borehole(X + 1e-20j * step).imag for step in np.eye(8)]) / 1e-20
            errors.append(rmse(GRADIENT_METHODS[method](X, borehole(X), G, new), borehole(new)))
        yield (
            case,
            method,
            {"rmse": stats.gmean(errors), "seconds": (time.process_time() - start) / 3},
        )


def poisson(options):
    """−Δu = s on the unit cube in four dimensions: 2,000 points inside, 800 on its faces."""
    rng = np.random.default_rng(0)
    inside, faces, new = (rng.random((count, 4)) for count in (2000, 800, 2000))
    faces[np.arange(800), rng.integers(4, size=800)] = rng.integers(2, size=800)

    def solution(X):
        return np.sin(np.pi * X).prod(1) + np.exp(X.mean(1))

    source = 4 * np.pi**2 * np.sin(np.pi * inside).prod(1) - np.exp(inside.mean(1)) / 4
    laplacian = sum(Functional.derivative(inside, {column: 2}) for column in range(4))
    models = {
        "Defaults": TensorRegressor(random_state=0),
        "Legendre": TensorRegressor(features=Legendre(10), random_state=0),
        "Gauss-Newton": TensorRegressor(TT(3), Legendre(10), solver=GaussNewton(), random_state=0),
    }
    for case, method in options.pairs(["Poisson"], models):
        equation = [(-laplacian, source)]
        model, seconds = timed(models[method], faces, solution(faces), functionals=equation)
        truth, (low, high) = solution(new), model.predict_interval(new, noise=False).T
        measures = {"error": rmse(model.predict(new), truth) / rmse(0, truth), "seconds": seconds}
        yield case, method, measures | {"coverage": np.mean((low < truth) & (truth < high))}


if __name__ == "__main__":
    run(lengthscales, gradients, poisson)
