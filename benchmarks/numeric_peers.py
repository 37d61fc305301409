"""LightGBM, a Gaussian process and NGBoost. Each takes standardised data and runs on one thread.

A regression peer returns the mean and standard deviation at the test rows, and a classification
peer the probability of the class 1.
"""

import gpytorch
import lightgbm
import numpy as np
import torch
from ngboost import NGBRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.svm import SVC

SMALL = 3000


def _boosted(kind, X, y):
    """Stop early on 15% of the rows, then refit on all. Also returns the held-out residuals."""
    model = kind(
        n_estimators=5000,
        learning_rate=0.03,
        num_leaves=15 if len(y) < SMALL else 127,
        min_child_samples=5 if len(y) < SMALL else 20,
        subsample=0.8,
        subsample_freq=1,
        colsample_bytree=0.8,
        n_jobs=1,
        random_state=0,
        verbose=-1,
    )
    X_fit, X_held, y_fit, y_held = train_test_split(X, y, test_size=0.15, random_state=0)
    stop = lightgbm.early_stopping(100, verbose=False)
    model.fit(X_fit, y_fit, eval_set=[(X_held, y_held)], callbacks=[stop])
    residuals = y_held - model.predict(X_held)
    return model.set_params(n_estimators=model.best_iteration_).fit(X, y), residuals


def boosted_trees(X, y, X_test):
    model, residuals = _boosted(lightgbm.LGBMRegressor, X, y)
    return model.predict(X_test), np.sqrt(np.mean(residuals**2))


def natural_boosting(X, y, X_test):
    """Normal NGBoost with trees of depth 3, stopped early on 15% of the rows."""
    X_fit, X_held, y_fit, y_held = train_test_split(X, y, test_size=0.15, random_state=0)
    model = NGBRegressor(
        n_estimators=500, learning_rate=0.05, minibatch_frac=0.5, verbose=False, random_state=0
    )
    model.fit(X_fit, y_fit, X_held, y_held, early_stopping_rounds=50)
    forecast = model.pred_dist(X_test, max_iter=model.best_val_loss_itr + 1)
    return forecast.params["loc"], forecast.params["scale"]


def exact_gp(X, y, X_test):
    """Matérn 5/2 with a lengthscale per column: the likelier of two starts."""

    def fitted(lengthscale, least_noise):
        kernel = ConstantKernel() * Matern(np.full(X.shape[1], lengthscale), nu=2.5)
        return GaussianProcessRegressor(kernel + WhiteKernel(0.1, (least_noise, 10))).fit(X, y)

    models = fitted(1.0, 1e-5), fitted(3.0, 1e-10)
    best = max(models, key=lambda model: model.log_marginal_likelihood_value_)
    return best.predict(X_test, return_std=True)


class _SparseGP(gpytorch.models.ApproximateGP):
    def __init__(self, inducing):
        posterior = gpytorch.variational.CholeskyVariationalDistribution(len(inducing))
        super().__init__(gpytorch.variational.VariationalStrategy(self, inducing, posterior))
        matern = gpytorch.kernels.MaternKernel(2.5, ard_num_dims=inducing.shape[1])
        matern.lengthscale = inducing.shape[1] ** 0.5
        self.mean, self.kernel = gpytorch.means.ConstantMean(), gpytorch.kernels.ScaleKernel(matern)

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))


def sparse_gp(X, y, X_test):
    """The same kernel with 512 inducing points, and 3,000 Adam steps of 512 rows, in float32."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    X, y, X_test = (torch.tensor(values, dtype=torch.float32) for values in (X, y, X_test))
    model = _SparseGP(X[torch.randperm(len(y))[:512]])
    likelihood = gpytorch.likelihoods.GaussianLikelihood()
    bound = gpytorch.mlls.VariationalELBO(likelihood, model, len(y))
    optimizer = torch.optim.Adam(bound.parameters(), lr=0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 3000)
    for _ in range(3000):
        batch = torch.randint(len(y), (512,))
        optimizer.zero_grad()
        (-bound(model(X[batch]), y[batch])).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        forecast = likelihood(model.eval()(X_test))
    torch.set_flush_denormal(False)
    return forecast.mean.numpy(), forecast.stddev.numpy()


def gaussian_process(X, y, X_test):
    return (exact_gp if len(y) < SMALL else sparse_gp)(X, y, X_test)


def boosted_classes(X, y, X_test):
    return _boosted(lightgbm.LGBMClassifier, X, y)[0].predict_proba(X_test)[:, 1]


def support_vectors(X, y, X_test):
    """An RBF machine, calibrated by cross-validation, with the least log loss on a grid."""
    grid = {"estimator__C": [1, 10, 100], "estimator__gamma": [0.01, 0.1, 1]}
    calibrated = CalibratedClassifierCV(SVC(), cv=3, ensemble=False)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(calibrated, grid, cv=folds, scoring="neg_log_loss")
    return search.fit(X, y).predict_proba(X_test)[:, 1]


REGRESSORS = {"LightGBM": boosted_trees, "GP": gaussian_process, "NGBoost": natural_boosting}
CLASSIFIERS = {"LightGBM": boosted_classes, "SVC": support_vectors}
