"""The regressor."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from tnframe.estimators.compressed import Compressible
from tnframe.estimators.regression import Regression
from tnframe.learners import SingleNetwork
from tnframe.storage import saved_as


@saved_as("regressor")
@dataclass(eq=False, repr=False)
class TensorRegressor(Regression, Compressible):
    """A kernel machine whose weights are a tensor network, with intervals. One network per output.

    Each part is a registered name, which means its defaults, or an instance.

    Parameters
    ----------
    decomposition : str or Decomposition, default "cp"
    features : str, FeatureMap or dict, default "cosine"
        A dict maps columns, by name or position, to the maps that differ from the default.
        A frame's text, category and boolean columns get `Categorical` unless the dict names them.
    likelihood : str or Likelihood, default "gaussian"
    solver : str or Solver, default "gibbs"
    uncertainty : str, Uncertainty or None, default "auto"
        "auto" is the solver's own choice. With None the model only predicts means.
    share_cores : bool, default False
        Whether several outputs come from one network, with a last mode that tells them apart. Each
        keeps its own noise. It helps where they depend on the columns in similar ways.
    weighting : {"auto", "frequency", "relative"}, default "auto"
        What sample weights mean. A frequency of k is k copies of the row. Relative weights, such
        as exposures, only compare rows, and are scaled to their effective sample size. "auto" takes
        whole numbers, and repeated rows, as frequencies only where the table shows that they are.
    backend : {"numpy", "torch", "pytorch", "tensorly"}, default "numpy"
        "pytorch" is TensorLy's name for torch, and "tensorly" is the one selected there at `fit`.
    device : str, optional
        A torch device. The CPU by default.
    dtype : {"float64", "float32"}, default "float64"
        Of the arithmetic over rows. Sums and solves are always float64.
    n_jobs : int, optional
        Threads: by default all usable cores, up to OMP_NUM_THREADS. It changes no bit, if all rows
        are cached.
    max_memory : int, optional
        Bytes for features and messages, on Dask for each worker. What does not fit is recomputed.
        By default a quarter of the machine's memory if that holds all rows, and else 1.25 GiB.
    warm_start : bool, default False
        Whether `fit` continues from the previous fit, keeping its feature maps, scaling and ranks.
        It starts afresh if the table has new categories or wider ranges, or the likelihood is new.
    random_state : int, RandomState or Generator, optional
    verbose : bool, default False
        Whether to show a progress bar on standard error.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had names.
    encoder_ : Encoder
        The fitted feature maps.
    network_ : Network, or a list with one for each output
        The final network, or a sampler's last draw, of the standardised target.
    history_ : array of shape (chains, sweeps), or a list with one for each output
        A sampler's training loss, or another solver's objective.
    likelihood_, uncertainty_ : str, or a list with one for each output
        The registered names of the likelihood, and of the uncertainty method if there is one.
    noise_variance_ : float, or a list with one for each output
        In the target's units, averaged over training rows.
    feature_importances_ : array of shape (columns,)
        Total Sobol indices, scaled to sum to 1. Each read computes them afresh.

    References
    ----------
    Smeenk (2023). Uncertainty quantification for tensor network constrained kernel machines.
    TU Delft. The model and its linearised intervals are from there; the Gibbs sampler is not.

    Examples
    --------
    >>> import numpy as np
    >>> from tnframe import TensorRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(200, 2))
    >>> y = np.sin(3 * X[:, 0]) * X[:, 1] + 0.05 * rng.normal(size=200)
    >>> model = TensorRegressor(random_state=0).fit(X, y)
    >>> model.predict_interval([[0.5, 0.5]]).round(1)
    array([[0.4, 0.6]])
    """

    decomposition: Any = "cp"
    features: Any = "cosine"
    _: KW_ONLY
    likelihood: Any = "gaussian"
    solver: Any = "gibbs"
    share_cores: bool = False
    max_memory: int | None = None
    warm_start: bool = False

    _learner_type = SingleNetwork
