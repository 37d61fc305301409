"""
A first plugin
==============

A feature map of steps, for a target that jumps: a tariff by weight and distance. It takes a dozen
lines, and then works with every decomposition, solver and backend. :doc:`../plugins` goes on to
name a part and install it.
"""

import matplotlib.pyplot as plt
import numpy as np

from tnframe import TensorRegressor
from tnframe.backend import backend_of
from tnframe.features import Mode, NumericMap
from tnframe.plots import BandDisplay


class Steps(NumericMap):
    """The constant 1, and a steep ramp from 0 to 1 at each of the evenly spaced knots."""

    def modes(self):
        return [Mode(self._basis, constant=np.eye(self.size_)[0], roughness=np.zeros(self.size_))]

    def _basis(self, x):
        xp = backend_of(x)  # NumPy or torch
        knots = xp.asarray(np.r_[-1e9, 1 : self.size_][:, None] / self.size_)
        return xp.clip(0.5 + 1000 * (self.unit(x) - knots), 0.0, 1.0)


# %%
# An instance needs no registration.


def tariff(X):
    return 4 + np.floor(X[:, 0] / 2) * (1 + (X[:, 1] > 3))


rng = np.random.default_rng(0)
X = rng.uniform(0, 10, size=(400, 2))
y = tariff(X) + 0.3 * rng.normal(size=400)

_, axes = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
maps = {"Cosines, the default": "cosine", "Steps": Steps(size=10, bounds=(0, 10))}
for ax, (name, features) in zip(axes, maps.items(), strict=True):
    model = TensorRegressor(features=features, random_state=0).fit(X, y)
    BandDisplay.from_estimator(model, X, column=0, truth=tariff, ax=ax)
    ax.set(title=name, xlabel="weight", ylabel="price, at the median distance")
plt.show()
