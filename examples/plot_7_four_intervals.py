"""
Four intervals, side by side
============================

The three methods of Smeenk's "Uncertainty quantification for tensor network constrained kernel
machines", beside tnframe's sampler, on the thesis's tyre curve. The first three share one network
and are not tuned. :doc:`../thesis` tunes them as the thesis does.
"""

import matplotlib.pyplot as plt

from tnframe import TensorRegressor, metrics
from tnframe.datasets import make_tyre
from tnframe.decompositions import CP
from tnframe.features import QuantizedPower
from tnframe.plots import BandDisplay
from tnframe.solvers import BayesianALS

data = make_tyre(60, snr=12, random_state=0)
network = {"decomposition": CP(10), "features": QuantizedPower(8)}
methods = {
    "Delta method": network | {"solver": "als", "uncertainty": "delta"},
    "Single Bayesian core": network | {"solver": "als", "uncertainty": "single_core"},
    "Bayesian, unscented": network | {"solver": BayesianALS(1.0), "uncertainty": "unscented"},
    "Gibbs samples, the default": {},
}

# %%
# The dark band is for the function, and the light one for a new observation.

_, axes = plt.subplots(2, 2, figsize=(10, 7), sharex=True, sharey=True, layout="constrained")
for ax, (name, parts) in zip(axes.flat, methods.items(), strict=True):
    model = TensorRegressor(**parts, random_state=0).fit(data.X, data.y)
    covered = metrics.cicp(data.f, model.predict_interval(data.X, noise=False))
    BandDisplay.from_estimator(model, data.X, data.y, truth=data.function, ax=ax)
    ax.set(title=f"{name}: holds {covered:.0%} of the curve", xlabel="slip", ylabel="friction")
    ax.get_legend().set_visible(ax is axes.flat[0])
    ax.label_outer()
plt.show()
