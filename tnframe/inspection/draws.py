"""A sampler's draws at some rows, for ArviZ."""

from typing import Any

import numpy as np
import pandas as pd

from tnframe.backend import get_backend, to_numpy
from tnframe.fitting.diagnose import log_densities
from tnframe.models.fit import fit_of
from tnframe.tables import Rows
from tnframe.tables.facts import read_facts
from tnframe.tables.inputs import check_aligned, on_host


def to_arviz(estimator: Any, X: Any, y: Any, exposure: Any, censored: Any) -> Any:
    """As the estimators' method of this name."""
    import arviz

    check_aligned(X=X, y=y, censored=censored)
    fit = fit_of(estimator).on(get_backend())
    inputs, classes = (
        to_numpy(fit.at(on_host(X), type(estimator).__name__, exposure)[1]),
        fit.targets.classes,
    )
    y = np.ravel(on_host(y))
    if len(y) != len(inputs):
        raise ValueError(
            f"to_arviz needs one target for each of {len(inputs):,} rows; got {len(y):,}."
        )
    fit.require_facts(exposure=exposure, censored=censored)
    if "noise_std" in fit.facts:
        raise ValueError("A model keeps no row's noise_std, so it cannot give their likelihood.")
    known = y.astype(float) if classes is None else pd.Index(classes).get_indexer(y)
    if classes is not None and known.min() < 0:
        raise ValueError(f"y has the class {y[known.argmin()]!r}, which training did not have.")

    facts = read_facts(inputs, {} if censored is None else {"censored": censored})
    rows = Rows(inputs, known, np.ones(len(known)), facts=facts)

    def answers(model: Any) -> tuple[np.ndarray, np.ndarray]:
        forecast = (model if exposure is None else model.exposed()).forecast(inputs)
        if classes is None:
            return forecast.prediction, log_densities(forecast.target, rows, False, -np.inf)
        logs = forecast.target.log_probabilities()
        return np.exp(logs), logs[np.arange(len(known)), known]

    each = [[answers(model) for model in chain] for chain in fit.model.by_draw()]
    means, logs = (np.array([[own[k] for own in chain] for chain in each]) for k in (0, 1))
    name = "mean" if classes is None else "probability"
    return arviz.from_dict(
        {name: means},
        log_likelihood={"y": logs},
        observed_data={"y": known},
        dims={name: ["row", "class"][: means.ndim - 2], "y": ["row"]},
        coords=None if classes is None else {"class": classes},
    )
