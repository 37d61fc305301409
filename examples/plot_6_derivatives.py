"""
A Poisson equation, from noisy derivatives
==========================================

A plate is held at zero along its edges, and heated by a source s, so that its temperature obeys
−Δu = s. Here the source is measured with noise at 150 points, and u is never measured inside.
:doc:`../derivatives` also fits gradients and integrals.
"""

import matplotlib.pyplot as plt
import numpy as np

from tnframe import Functional, TensorRegressor


def wave(X, across, down):
    """It is zero along the edges, and its −Δ is π²·(across² + down²) times itself."""
    return np.sin(across * np.pi * X[:, 0]) * np.sin(down * np.pi * X[:, 1])


def temperature(X):
    return wave(X, 1, 1) + 0.4 * wave(X, 3, 2)


rng = np.random.default_rng(0)
inside, edges = rng.uniform(size=(150, 2)), rng.uniform(size=(60, 2))
edges[np.arange(60), np.arange(60) % 2] = rng.integers(2, size=60)
source = np.pi**2 * (2 * wave(inside, 1, 1) + 0.4 * 13 * wave(inside, 3, 2))
source += 5 * rng.normal(size=150)

laplacian = Functional.derivative(inside, {0: 2}) + Functional.derivative(inside, {1: 2})
model = TensorRegressor(features="legendre", random_state=0)
model.fit(edges, np.zeros(60), functionals=[(-laplacian, source)])

# %%
# The noise in the source becomes an interval for the temperature, which closes at the edges.

steps = np.linspace(0.005, 0.995, 60)
grid, line = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2), np.c_[steps, 0.3 + 0 * steps]
low, high = model.predict_interval(grid, noise=False).T
covered = np.mean((low <= temperature(grid)) & (temperature(grid) <= high))
print(f"The 95% intervals hold {covered:.0%} of the true solution")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
shades = left.contourf(steps, steps, model.predict(grid).reshape(60, 60), 14)
figure.colorbar(shades, label="fitted temperature")
left.plot(*inside.T, "k.", markersize=2)
left.plot(*line.T, "w--")
left.set(title="The source was measured at the dots", aspect="equal")
right.fill_between(
    steps, *model.predict_interval(line, noise=False).T, alpha=0.35, label="95% interval"
)
right.plot(steps, temperature(line), "k", linewidth=1, label="true solution")
right.set(title="Along the dashed line", ylabel="temperature")
right.legend()
plt.show()
