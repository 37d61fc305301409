"""The classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from tnframe.estimators.classification import Classification
from tnframe.estimators.compressed import Compressible
from tnframe.learners import SingleNetwork
from tnframe.storage import saved_as


@saved_as("classifier")
@dataclass(eq=False, repr=False)
class TensorClassifier(Classification, Compressible):
    """Class probabilities from a tensor network, with their uncertainty.

    Two classes take one network. More take one each, against the rest, and their probabilities
    are normalised.

    Parameters
    ----------
    likelihood : str or Likelihood, default "probit"
        "gaussian" is least squares on ±1. With "softmax" or "ordinal", all classes share one
        network.
    class_weight : dict or "balanced", optional
        The relative importance of each label's rows. Probabilities are then those of a table in
        which the classes have these shares.
    decomposition, features, solver, uncertainty, weighting, warm_start, random_state
        As in `TensorRegressor`.
    backend, device, dtype, n_jobs, max_memory, verbose
        As in `TensorRegressor`.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    n_features_in_, feature_names_in_, likelihood_, uncertainty_, encoder_, network_, history_
        As in `TensorRegressor`. With more than two classes, each class is an output.
    feature_importances_ : array of shape (columns,)

    References
    ----------
    Smeenk (2023). Uncertainty quantification for tensor network constrained kernel machines.
    TU Delft. The model and its linearised intervals are from there; the Gibbs sampler is not.

    Examples
    --------
    >>> import numpy as np
    >>> from tnframe import TensorClassifier
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> y = np.where(X[:, 0] * X[:, 1] > 0, "same", "opposite")
    >>> model = TensorClassifier(random_state=0).fit(X, y)
    >>> model.predict([[1, 1], [1, -1]]).tolist()
    ['same', 'opposite']
    """

    decomposition: Any = "cp"
    features: Any = "cosine"
    _: KW_ONLY
    likelihood: Any = "probit"
    solver: Any = "gibbs"
    class_weight: Any = None
    max_memory: int | None = None
    warm_start: bool = False

    _learner_type = SingleNetwork
