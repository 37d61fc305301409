"""
A simulator's sensitivity and optimum
=====================================

A dense network can stand in for a simulator that is slow to run. Here that is Ishigami and Homma's
function of three inputs, whose Sobol indices and maximum are known.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import qmc

from tnframe import TensorRegressor, inspection, plots


def simulate(X):
    return np.sin(X.a) * (1 + 0.1 * X.c**4) + 7 * np.sin(X.b) ** 2


bounds = (-np.pi, np.pi)
X = pd.DataFrame(np.pi * (2 * qmc.LatinHypercube(3, rng=0).random(200) - 1), columns=[*"abc"])
model = TensorRegressor(random_state=0).fit(X, simulate(X))

# %%
# The indices come in closed form, with no further runs. The exact first-order ones are 0.314, 0.442
# and 0, and the totals 0.558, 0.442 and 0.244.

print(inspection.sobol_indices(model, distribution=bounds)[["first", "total"]].round(3))

# %%
# The true maximum is 17.74. To close in on one over several rounds of runs, use
# :func:`tnframe.suggest`.

best = model.mean_function().maximize(bounds)
print(f"Best of the 200 runs: {simulate(X).max():.2f}")
print(f"At the model's optimum: {simulate(best.x):.2f}, where it expected {best.value:.2f}")

# %%
# The input c does nothing alone. It acts only together with a.

_, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
plots.ImportanceDisplay.from_estimator(model, ax=left)
plots.PairDisplay.from_estimator(model, ("a", "c"), joint=True, ax=right)
plt.show()
