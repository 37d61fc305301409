"""The kernel learning estimator."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from tnframe.backend import backend_of, get_backend
from tnframe.decompositions import Network
from tnframe.engine import Problem, Rows
from tnframe.estimators.regression import Regression
from tnframe.estimators.single import SingleNetworkEstimator
from tnframe.gp.posterior import KernelRun
from tnframe.gp.start import descend_regularization, hold_out, with_latents
from tnframe.likelihoods import Gaussian, Likelihood
from tnframe.part import check_count, check_number
from tnframe.registry import resolve
from tnframe.solvers import Solver
from tnframe.solvers.neutral import initial_state
from tnframe.storage import saved_as
from tnframe.uncertainty import Predictor

MAX_INDUCING_POINTS = 4096
MAX_LATENT_SIZE = 1024


@saved_as("kernel_gp")
class TensorKernelGP(Regression, SingleNetworkEstimator):
    """A sparse variational GP with the kernel RBF(z(x), z(x')), where z is a tensor network.

    This is TTKL (Kirstein, Sommer and Eigel, 2022), and with ``decomposition="cp"`` CPKL. The
    network's first output is pre-trained on the target, and is the GP's prior mean. Adam then
    trains network, kernel and inducing points together. Fitting needs the `torch` extra.

    Parameters
    ----------
    decomposition : str or Decomposition, default "tt"
    features : str, FeatureMap or dict, default "h1"
        As in `TensorRegressor`. A polynomial's degree is its `size` less one.
    solver : str, Solver or None, default "auto"
        The pre-training. "auto" is ALS with λ chosen on the validation rows, and None skips it.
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
    device, dtype, n_jobs, max_memory, warm_start, random_state, verbose
        As in `TensorRegressor`. A warm start skips pre-training, and keeps the inducing points.

    Examples
    --------
    >>> from tnframe.datasets.kernel_learning import make_friedman
    >>> from tnframe.gp import TensorKernelGP
    >>> data = make_friedman(2000, noise_std=0.1, random_state=0)
    >>> model = TensorKernelGP(epochs=2, random_state=0).fit(data.X, data.y)
    >>> model.predict([[0.5, 1.0, 0.5, 0.5, 0.2]]).round()
    array([16.])
    """

    def __init__(
        self,
        decomposition: Any = "tt",
        features: Any = "h1",
        *,
        solver: Any = "auto",
        orthogonalize: bool = True,
        latent_size: int | None = None,
        inducing_points: int = 64,
        mean_field: bool = True,
        regularization: float = 0.0,
        epochs: int | None = None,
        batch_size: int | None = None,
        network_learning_rate: float | None = None,
        kernel_learning_rate: float = 0.03,
        variational_learning_rate: float = 0.01,
        validation: Any = 0.15,
        patience: int | None = 10,
        backend: str = "torch",
        device: Any = None,
        dtype: Any = "float64",
        n_jobs: int | None = None,
        max_memory: int | None = None,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.decomposition = decomposition
        self.features = features
        self.solver = solver
        self.orthogonalize = orthogonalize
        self.latent_size = latent_size
        self.inducing_points = inducing_points
        self.mean_field = mean_field
        self.regularization = regularization
        self.epochs = epochs
        self.batch_size = batch_size
        self.network_learning_rate = network_learning_rate
        self.kernel_learning_rate = kernel_learning_rate
        self.variational_learning_rate = variational_learning_rate
        self.validation = validation
        self.patience = patience
        self.backend = backend
        self.device = device
        self.dtype = dtype
        self.n_jobs = n_jobs
        self.max_memory = max_memory
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose

    @property
    def network_(self) -> Network | list[Network]:
        """The network from the features to the latents, or one per output."""
        return self._per_model([self._latent_network(n) for n in range(len(self.fit_.models))])

    def extractor(self, output: int = 0) -> Any:
        """A copy of one output's network as a `TensorExtractor`, to use in a model of your own."""
        check_is_fitted(self)
        get_backend("torch")
        from tnframe.gp.extractor import TensorExtractor

        network = self._latent_network(output)
        return TensorExtractor(network, self.encoder_).to(backend_of(network.head).device)

    def _latent_network(self, output: int) -> Network:
        run: Any = self.fit_.models[output].lead.predictor.run
        return run.process.network

    def _likelihood(self) -> Likelihood:
        return Gaussian()

    def _parameters_per_row(self) -> float:
        return (self._solver() or Solver).parameters_per_row

    def _predictor(self, problem: Problem) -> Predictor:
        self._check_settings()
        get_backend("torch")
        from tnframe.gp.fitting import learn_kernel

        rows, held_out = hold_out(problem, self.validation)
        if isinstance(problem.start, KernelRun):
            network = self._continued(problem.start)
        else:
            # Each has its own problem, so that the solver's blocks are freed before Adam starts.
            network = self._pretrained(problem.subset(rows, "pre-train"), held_out)
            size = self.latent_size or min(problem.table.columns, 3)
            network = with_latents(problem.subset(rows), network, size, self.orthogonalize)
        return learn_kernel(problem.subset(rows), held_out, network, self)

    def _solver(self) -> Solver | None:
        return None if self.solver in (None, "auto") else resolve("solver", self.solver)

    def _pretrained(self, problem: Problem, held_out: Rows | None) -> Network:
        if solver := self._solver():
            solver.check_problem(problem)
            return solver.solve(problem).state.network
        if self.solver is None:
            return initial_state(problem).network
        return descend_regularization(problem, held_out)

    def _continued(self, run: KernelRun) -> Network:
        size = len(run.process.network.head)
        if self.latent_size not in (None, size):
            raise ValueError(
                f"warm_start continues with latent_size={size}, and it is now {self.latent_size}. "
                "Set warm_start=False to start afresh."
            )
        return run.process.network

    def _check_settings(self) -> None:
        check_count(self, "latent_size", 1, MAX_LATENT_SIZE)
        check_number(self, "inducing_points", 1, MAX_INDUCING_POINTS, integer=True)
        check_count(self, "epochs", 0)
        check_count(self, "batch_size")
        check_count(self, "patience")
        check_number(self, "network_learning_rate", 0, 1, optional=True)
        check_number(self, "kernel_learning_rate", 0, 1)
        check_number(self, "variational_learning_rate", 0, 1)
        check_number(self, "regularization")
