"""
Tensor-train kernel learning
============================

TTKL, from Kirstein, Sommer and Eigel's "Tensor Train Kernel Learning for Gaussian Process
Regression", puts a Gaussian process on the outputs of a tensor train. It helps where the target is
a sharp function of something simple: here, of the distance from a point in five dimensions.
"""

import matplotlib.pyplot as plt
import numpy as np

from tnframe import TensorKernelGP, TensorRegressor
from tnframe.decompositions import TT
from tnframe.features import H1


def profile(distance):
    return np.tanh(6 * (distance - 1.25))


rng = np.random.default_rng(0)
X, X_test = rng.uniform(-1, 1, size=(2, 2000, 5))
y = profile(np.linalg.norm(X, axis=1)) + 0.05 * rng.normal(size=2000)

network = {"decomposition": TT(4), "features": H1(3), "random_state": 0}
models = {
    "Tensor train": TensorRegressor(solver="als", **network).fit(X, y),
    "TTKL": TensorKernelGP(**network).fit(X, y),
}

# %%
# Both have the same small train of quadratics. Alone it cannot bend sharply enough.

distance = np.linalg.norm(X_test, axis=1)
_, axes = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    predicted = model.predict(X_test)
    ax.plot(distance, predicted, ".", markersize=3, label="predictions for new rows")
    ax.plot(np.sort(distance), profile(np.sort(distance)), "k", linewidth=1, label="truth")
    error = np.sqrt(np.mean((predicted - profile(distance)) ** 2))
    ax.set(title=f"{name}: RMSE {error:.3f}", xlabel="distance from the centre")
axes[0].legend()
plt.show()
