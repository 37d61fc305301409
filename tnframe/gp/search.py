"""The random search of Kirstein, Sommer and Eigel, stopped early by successive halving."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import loguniform, randint
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import HalvingRandomSearchCV, ShuffleSplit
from sklearn.utils import check_random_state

from tnframe.estimators import TensorKernelGP


@dataclass(frozen=True)
class _OrZero:
    """A distribution's draw or 0, each as likely."""

    distribution: Any

    def rvs(self, random_state: Any = None) -> float:
        rng = check_random_state(random_state)
        return float(self.distribution.rvs(random_state=rng) * (rng.random() < 0.5))


def search_space(model: str, n_features: int) -> dict[str, Any]:
    """The published distributions of the settings, for any of scikit-learn's random searches.

    Parameters
    ----------
    model : {"ttkl", "cpkl", "tt"}
        The first two are for a `TensorKernelGP`, and "tt" for a `TensorRegressor`.
    n_features : int
        The latent size is drawn up to this.

    Returns
    -------
    dict
        From settings to distributions or lists. A polynomial of degree J has the size J + 1.
    """
    weights = loguniform(1e-10, 1e-1)
    tt = {
        "decomposition": ["tt"],
        "decomposition__rank": randint(2, 16),
        "features": ["h1"],
        "features__size": randint(3, 16),
        "solver": ["als"],
        "solver__regularization": weights,
    }
    process = {
        "latent_size": randint(1, n_features + 1),
        "inducing_points": randint(10, 1001),
        "regularization": _OrZero(weights),
        "network_learning_rate": loguniform(1e-5, 1e-1),
        "kernel_learning_rate": loguniform(1e-4, 1e-1),
        "variational_learning_rate": loguniform(1e-3, 1e-1),
        "batch_size": randint(4, 1025),
    }
    cp = {
        "decomposition": ["cp"],
        "decomposition__rank": randint(2, 16),
        "features": ["power"],
        "features__size": randint(3, 22),
        "solver": [None],
    }
    spaces = {
        "ttkl": tt | process | {"orthogonalize": [True, False]},
        "cpkl": cp | process,
        "tt": tt,
    }
    if model not in spaces:
        raise ValueError(f"model must be 'ttkl', 'cpkl' or 'tt'; got {model!r}.")
    return spaces[model]


def halving_search(
    space: dict[str, Any],
    estimator: Any = None,
    *,
    n_candidates: int = 27,
    max_epochs: int = 27,
    random_state: Any = None,
    **options: Any,
) -> HalvingRandomSearchCV:
    """An unfitted search in which each round keeps a third of the settings, for thrice the epochs.

    Candidates are scored by their squared error on 15% of the rows.

    Parameters
    ----------
    space : dict
        Such as that of `search_space`.
    estimator : TensorKernelGP, optional
        With the settings that stay fixed.
    n_candidates, max_epochs : int, default 27
        The candidates of the first round, and the most epochs of the last.
    random_state : int or RandomState, optional
    **options
        They go to the search.
    """
    cuts = len(np.base_repr(n_candidates, 3)) - 1  # ⌊log₃⌋, with no rounding error
    defaults = {
        "resource": "epochs",
        "max_resources": max_epochs,
        "min_resources": max(max_epochs // 3**cuts, 1),
        "cv": ShuffleSplit(1, test_size=0.15, random_state=0),
        "scoring": "neg_mean_squared_error",
        "return_train_score": False,
    }
    return HalvingRandomSearchCV(
        TensorKernelGP(random_state=random_state) if estimator is None else estimator,
        space,
        n_candidates=n_candidates,
        random_state=random_state,
        **defaults | options,
    )
