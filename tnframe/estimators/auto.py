"""The estimators that choose their own learners."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from tnframe.auto import Search
from tnframe.estimators.classification import Classification
from tnframe.estimators.compressed import Compressible
from tnframe.estimators.regression import Regression
from tnframe.learners import Learner
from tnframe.storage import saved_as


@dataclass(eq=False, repr=False)
class _AutoEstimator(Compressible):
    budget: float | None = None
    splitter: Any = None
    _: KW_ONLY
    candidates: Any = None
    keep_rows: bool = False
    max_memory: int | None = None

    likelihood = "auto"

    def _learner(self) -> Learner:
        return Search(self.budget, self.splitter, self.candidates, self.uncertainty, self.keep_rows)


@saved_as("auto_regressor")
class AutoTensorRegressor(Regression, _AutoEstimator):
    """A pool of all learners, as held-out rows weigh them, with `TensorRegressor`'s methods.

    It tries the sparse sampler, a Gaussian process and dense networks.

    Parameters
    ----------
    budget : float, optional
        The work to spend on each output, in fits of the default dense network with chains of 150
        sweeps. By default each member is fitted for as long as its learner likes. Work is counted,
        not timed, so one seed gives one result.
    splitter : scikit-learn splitter or int, optional
        Its last five splits give the rows to judge on. By default they are chosen at random, by
        whole `groups` if `fit` is given any. Every row is fitted in the end.
    candidates : list of str or Learner, optional
        A learner's name stands for all that it offers, and an instance for itself. By default,
        what every registered learner offers.
    keep_rows : bool, default False
        Whether the Gaussian process rests on the rows themselves. That is more accurate, and the
        model and its file then carry every training row.
    uncertainty : str, Refitting or None, default "auto"
        A method that refits, such as "conformal", runs the whole search on the rows that it picks.
    weighting, backend, device, dtype, n_jobs, max_memory, random_state, verbose
        As in `TensorRegressor`.

    Attributes
    ----------
    leaderboard_ : DataFrame
        Every candidate that was tried, with its held-out scores and its weight.
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had names.
    noise_variance_ : float
        As in `TensorRegressor`.
    likelihood_, history_
        Those of the heaviest member that has them.
    network_, encoder_
        Those of the heaviest dense network, or of the best one that was tried.
    feature_importances_ : array of shape (columns,)

    References
    ----------
    Yao, Vehtari, Simpson and Gelman (2018). Using stacking to average Bayesian predictive
    distributions.

    Examples
    --------
    >>> import numpy as np
    >>> from tnframe import AutoTensorRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(100, 2))
    >>> y = np.sin(3 * X[:, 0]) + X[:, 1] + 0.05 * rng.normal(size=100)
    >>> model = AutoTensorRegressor(budget=0.05, random_state=0).fit(X, y)
    >>> model.predict([[0.5, 1.0]]).round()
    array([2.])
    """


@saved_as("auto_classifier")
@dataclass(eq=False, repr=False, kw_only=True)
class AutoTensorClassifier(Classification, _AutoEstimator):
    """`AutoTensorRegressor`'s search, with `TensorClassifier`'s methods.

    Parameters
    ----------
    budget, splitter, candidates, keep_rows, uncertainty
        As in `AutoTensorRegressor`.
    class_weight : dict or "balanced", optional
        As in `TensorClassifier`.
    weighting, backend, device, dtype, n_jobs, max_memory, random_state, verbose
        As in `TensorRegressor`.

    Attributes
    ----------
    classes_ : array
        The sorted labels.
    leaderboard_, n_features_in_, feature_names_in_, history_, network_, encoder_
        As in `AutoTensorRegressor`. With more than two classes, the leaderboard has the same rows
        for each as its `output`, and there is one network and one history for each.
    feature_importances_ : array of shape (columns,)

    References
    ----------
    Yao, Vehtari, Simpson and Gelman (2018). Using stacking to average Bayesian predictive
    distributions.

    Examples
    --------
    >>> import numpy as np
    >>> from tnframe import AutoTensorClassifier
    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> y = np.where(X[:, 0] > 0, "right", "left")
    >>> AutoTensorClassifier(budget=0.05, random_state=0).fit(X, y).predict([[2, 0]]).tolist()
    ['right']
    """

    class_weight: Any = None
