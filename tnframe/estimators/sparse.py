"""The estimators for everyday tables."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from tnframe.estimators.classification import Classification
from tnframe.estimators.compressed import Compressible
from tnframe.estimators.regression import Regression
from tnframe.learners import SparseSampler
from tnframe.storage import saved_as


@dataclass(eq=False, repr=False)
class _SparseEstimator(Compressible):
    terms: int | None = None
    order: int = 4
    _: KW_ONLY
    sweeps: int | None = None
    chains: int | None = None
    draws: int | None = None
    features: Any = None
    monotone: Any = None
    warm_start: bool = False

    _learner_type = SparseSampler


@saved_as("sparse_regressor")
@dataclass(eq=False, repr=False, kw_only=True)
class SparseTensorRegressor(Regression, _SparseEstimator):
    """Regression with intervals on a table as it comes, with no preparation and no tuning.

    f(x) = b + Σ_r h_r0(x) · Π_s (1 + h_rs(x)), where each h is a table over the bins of one column.
    A Gibbs sampler draws the tables, their smoothness and which columns they read.

    Parameters
    ----------
    terms : int, optional
        By default from 24 on a short table to 128 on a long one, and 40 at 3,000 rows.
    order : int, default 4
        The most columns in one term. With 1 the function is additive.
    sweeps, chains : int, optional
        The length and the number of chains. More of either is more accurate, and slower. A long
        table is dealt into shards of up to 524,288 rows, and each gets a chain at least.
    draws : int, optional
        How many to keep at least, as `to_arviz` needs. Chains grow to suit, unless `sweeps` is
        given. By default about 100, or fewer if the model would be large.
    features : str, FeatureMap or dict, optional
        A basis in place of the bins: one for all columns of numbers, or a dict from columns, by
        name or position, to theirs. Any map of one column with up to 128 functions will do.
    likelihood : str or Likelihood, default "auto"
        "auto" compares those that can hold the target, such as a count's, on held-out rows. For
        most numbers it is "warped_t", which learns a warp and the noise's size, tails and skew.
    uncertainty : str, Uncertainty or None, default "auto"
        "auto" is the spread of the draws. "conformal" calibrates it on held-out rows. With None the
        model only predicts means. Methods that linearise a dense network are refused.
    monotone : dict, optional
        From a column's name or position to 1 if the function must never fall along it, or to −1 if
        it must never rise. Every draw and `predict` obey it, outside the training range too.
    weighting, backend, device, dtype
        As in `TensorRegressor`. The last three are for predictions: the sampler runs on the CPU.
    n_jobs : int, optional
        Threads, at most one for each chain: all usable cores by default. It changes no bit.
    warm_start : bool, default False
        Whether `fit` continues the previous chains, keeping their bins and the target's warp.
        Under another likelihood, `features` or `monotone` it starts afresh.
    random_state : int, RandomState or Generator, optional
    verbose : bool, default False
        Whether to show a progress bar on standard error.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had names.
    likelihood_ : str, or a list with one for each output
        The name of the likelihood that was given or chosen.
    noise_variance_ : float, or a list with one for each output
        In the target's units, averaged over training rows.
    history_ : array of shape (chains, sweeps), or a list with one for each output
        The mean negative log density of the training rows, on the sampler's scale.
    feature_importances_ : array of shape (columns,)

    References
    ----------
    Chipman, George and McCulloch (2010). BART: Bayesian additive regression trees. The sampler is
    a relative of theirs, with tensor products in place of trees.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from tnframe import SparseTensorRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"area": rng.uniform(1, 3, 400), "town": rng.choice(["a", "b"], 400)})
    >>> y = X.area * X.town.map({"a": 10, "b": 20}) + rng.normal(size=400)
    >>> model = SparseTensorRegressor(random_state=0).fit(X, y)
    >>> model.predict_interval(pd.DataFrame({"area": [2.0], "town": ["b"]})).round()
    array([[38., 42.]])
    """

    likelihood: Any = "auto"


@saved_as("sparse_classifier")
@dataclass(eq=False, repr=False, kw_only=True)
class SparseTensorClassifier(Classification, _SparseEstimator):
    """Class probabilities on a table as it comes, with what is unknown about them.

    All classes share the terms of one `SparseTensorRegressor`'s function, each with its own
    loadings.

    Parameters
    ----------
    terms, order, sweeps, chains, draws, features, uncertainty, weighting
        As in `SparseTensorRegressor`.
    likelihood : str or Likelihood, default "softmax"
        One that only knows two classes, such as "probit", fits each against the rest.
    monotone : dict, optional
        As in `SparseTensorRegressor`: for the second of two classes, or for "ordinal" grades.
    class_weight : dict or "balanced", optional
        The relative importance of each label's rows. Probabilities are then those of a table in
        which the classes have these shares.
    backend, device, dtype, n_jobs, warm_start, random_state, verbose
        As in `SparseTensorRegressor`.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    n_features_in_, feature_names_in_, likelihood_, history_, feature_importances_
        As in `SparseTensorRegressor`.

    References
    ----------
    Polson, Scott and Windle (2013). Bayesian inference for logistic models using Pólya-Gamma latent
    variables.

    Examples
    --------
    >>> import numpy as np
    >>> from tnframe import SparseTensorClassifier
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> y = np.where(X[:, 0] > 0.5, "east", np.where(X[:, 1] > 0, "north", "south"))
    >>> model = SparseTensorClassifier(random_state=0).fit(X, y)
    >>> model.predict([[1.5, 0], [-1, 1], [-1, -1]]).tolist()
    ['east', 'north', 'south']
    """

    likelihood: Any = "softmax"
    class_weight: Any = None
