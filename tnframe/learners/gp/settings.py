"""The settings of kernel learning, and the schedule that they give for a table."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self


@dataclass(eq=False, repr=False)
class Settings:
    """As `TensorKernelGP` documents them."""

    decomposition: Any = "tt"
    features: Any = "h1"
    _: KW_ONLY
    solver: Any = "auto"
    uncertainty: Any = "auto"
    orthogonalize: bool = True
    latent_size: int | None = None
    inducing_points: int = 64
    mean_field: bool = True
    regularization: float = 0.0
    epochs: int | None = None
    batch_size: int | None = None
    network_learning_rate: float | None = None
    kernel_learning_rate: float = 0.03
    variational_learning_rate: float = 0.01
    validation: Any = 0.15
    patience: int | None = 10


@dataclass(frozen=True)
class Schedule:
    """How long to train. `rates` are the extractor's, the kernel's and the variational part's."""

    epochs: int
    batch_size: int
    rates: tuple[float, float, float]
    patience: int | None = None
    verbose: bool = False

    @classmethod
    def of(cls, settings: Settings, rows: int, error: float, verbose: bool) -> Self:
        """Fill in the defaults, for a network that starts with this root mean square `error`."""
        batch_size = settings.batch_size or min(max(math.ceil(rows / 16), 32), 512)
        epochs, rate = settings.epochs, settings.network_learning_rate
        if epochs is None:
            epochs = min(math.ceil(5000 / math.ceil(rows / batch_size)), 100)
        if rate is None:
            # Adam's steps do not shrink with the gradient, and would undo a close fit.
            rate = min(0.2 * error, 0.01)
        rates = rate, settings.kernel_learning_rate, settings.variational_learning_rate
        return cls(epochs, batch_size, rates, settings.patience, verbose)
