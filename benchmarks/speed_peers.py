"""Other packages' ALS in float64, from tnframe's starting cores and with its features ready-made.

Each function returns one that makes the package's next sweep, and one that gives its predictions.
"""

from functools import reduce

import jax
import numpy as np
import teneva
from tnkm.features import ProductFeatures
from tnkm.features.base import Feature
from tnkm.models import CPKM, TTKM
from tnkm.optim.als import als_step, prepare_state

jax.config.update("jax_enable_x64", True)


class Ready(Feature):
    """One column's features, read from a table of shape (columns, rows, size)."""

    def __init__(self, column, size):
        self.column, self.size = column, size

    def __call__(self, x):
        return x[self.column]

    @property
    def params(self):
        return {"column": self.column}

    @property
    def local_dim(self):
        return self.size


def tnkm_als(bases, cores, y, regularization):
    """For CP factors or TT cores. Its TT sweep goes there and back."""
    features = ProductFeatures([Ready(d, z.shape[1]) for d, z in enumerate(bases)])
    kind = CPKM if cores[0].ndim == 2 else TTKM
    model = kind(features, cores[0].shape[-1], seed=0, dtype=np.float64)
    model.params = cores
    table, y = jax.numpy.asarray(np.stack(bases)), jax.numpy.asarray(y)
    state = prepare_state(model, table)

    def sweep():
        als_step(state, model, table, y, len(y) * regularization, 1.0, None, "tensor")
        jax.block_until_ready(model.params)

    return sweep, lambda: np.asarray(model.predict(table))


def teneva_als(bases, cores, y, regularization):
    """For TT cores. Its sweep goes there and back, and its penalty is on each core's own norm."""
    cores, columns = list(cores), np.zeros((len(y), len(bases)))
    features = [lambda _, z=z: z.T for z in bases]

    def sweep():
        cores[:] = teneva.als_func(
            columns, y, cores, nswp=1, fh=features, lamb=len(y) * regularization, thr_pow=0
        )

    def predict():
        slices = (np.tensordot(z, core, (1, 1)) for z, core in zip(bases, cores, strict=True))
        return reduce(np.matmul, slices).ravel()

    return sweep, predict
