"""The kernel learning estimator."""

from dataclasses import dataclass
from typing import Any

from sklearn.utils.validation import check_is_fitted

from tnframe.backend import get_backend
from tnframe.estimators.compressed import Compressible
from tnframe.estimators.regression import Regression
from tnframe.learners import KernelGP
from tnframe.learners.gp.settings import Settings
from tnframe.storage import saved_as


@saved_as("kernel_gp")
@dataclass(eq=False, repr=False, kw_only=True)
class TensorKernelGP(Settings, Regression, Compressible):
    """A sparse variational GP with the kernel RBF(z(x), z(x')), where z is a tensor network.

    This is TTKL (Kirstein, Sommer and Eigel, 2022), and with ``decomposition="cp"`` CPKL. The
    network's first output is pre-trained on the target, and is the GP's prior mean. Adam then
    trains network, kernel and inducing points together. The intervals include the network's own
    uncertainty, by a Laplace approximation. Fitting needs the `torch` extra.

    Parameters
    ----------
    decomposition : str or Decomposition, default "tt"
    features : str, FeatureMap or dict, default "h1"
        As in `TensorRegressor`. A polynomial's degree is its `size` less one.
    solver : str, Solver or None, default "auto"
        The pre-training. "auto" is ALS with λ chosen on the validation rows, and None skips it.
        If no rank is given and `features` is a name, "auto" also chooses the rank and the size.
    uncertainty : str, Refitting or None, default "auto"
        "auto" is the GP's own. A method that refits, such as "conformal", also works.
    orthogonalize : bool, default True
        Whether to normalise the cores after pre-training, which moves their scale to the head.
    latent_size : int, optional
        The network's outputs. By default 3, or the number of columns if that is less.
    inducing_points : int, default 64
        At most 4,096. There are never more than distinct training rows.
    mean_field : bool, default True
        If False, the variational distribution has a full covariance.
    regularization : float, default 0
        The weight of ‖W‖²_F beside −ELBO / N. The solver has its own weight for pre-training.
    epochs : int, optional
        The most passes over the rows. By default enough for 5,000 steps, and at most 100.
    batch_size : int, optional
        By default a sixteenth of the rows, from 32 to 512.
    network_learning_rate : float, optional
        By default a fifth of the pre-trained network's standardised error, and at most 0.01.
    kernel_learning_rate : float, default 0.03
        For the lengthscales, the amplitude and the noise.
    variational_learning_rate : float, default 0.01
        For the inducing points and their distribution. All rates fall along a half cosine.
    validation : float, scikit-learn splitter or None, default 0.15
        The share of rows (or of `groups`) to hold out, or a splitter whose last split does so.
        They choose the epoch that is kept, and the noise is raised to what they show.
    patience : int or None, default 10
        Stop after this many epochs without a gain. None never stops early.
    backend : {"torch", "numpy"}, default "torch"
        Of pre-training and prediction. Adam always runs on torch, in float64 and on one thread.
    weighting, device, dtype, n_jobs, max_memory, warm_start, random_state, verbose
        As in `TensorRegressor`. A warm start skips pre-training, and keeps the inducing points.

    Attributes
    ----------
    network_ : Network, or a list with one for each output
        The trained network z.
    history_ : array of shape (1, epochs + 1), or a list with one for each output
        The held-out MSE of the standardised target, at the start and after each epoch.
    n_features_in_, feature_names_in_, encoder_, noise_variance_, feature_importances_
        As in `TensorRegressor`.

    References
    ----------
    Kirstein, Sommer and Eigel (2022). Tensor Train Kernel Learning for Gaussian Process Regression.

    Examples
    --------
    >>> from tnframe.datasets.kernel_learning import make_friedman
    >>> from tnframe.gp import TensorKernelGP
    >>> data = make_friedman(2000, noise_std=0.1, random_state=0)
    >>> model = TensorKernelGP(epochs=2, random_state=0).fit(data.X, data.y)
    >>> model.predict([[0.5, 1.0, 0.5, 0.5, 0.2]]).round()
    array([16.])
    """

    backend: str = "torch"
    max_memory: int | None = None
    warm_start: bool = False

    _learner_type = KernelGP

    def extractor(self, output: int = 0) -> Any:
        """A copy of one output's network, to use in a torch model of your own.

        Returns
        -------
        TensorExtractor
        """
        check_is_fitted(self)
        get_backend("torch")
        from tnframe.learners.gp.extractor import TensorExtractor

        details: Any = self.fit_.model.details()[output]
        return TensorExtractor(details.network, details.encoder).to(self.fit_.backend.device)
