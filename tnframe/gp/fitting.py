"""From a starting network to a predictor, by training it with its GP. This imports torch."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from tnframe.backend import Backend, get_backend, to_numpy
from tnframe.backend.threads import single_threaded
from tnframe.decompositions import Network
from tnframe.engine import Problem, Rows, State
from tnframe.gp.extractor import TensorExtractor
from tnframe.gp.posterior import KernelRun
from tnframe.gp.process import SparseProcess
from tnframe.gp.settings import Schedule, Settings
from tnframe.gp.training import Examples, Learner
from tnframe.likelihoods import Noise
from tnframe.records import moved
from tnframe.uncertainty import Predictor

_TILE_ROWS = 8192


def learn_kernel(
    problem: Problem, held_out: Rows | None, network: Network, settings: Settings
) -> Predictor:
    """Train `network` and a GP on its outputs, which continues `problem.start` if there is one."""
    xp = get_backend("torch", problem.backend.device)
    # The caller may be inside no_grad or inference_mode.
    with single_threaded(xp), torch.inference_mode(False), torch.enable_grad():
        extractor = TensorExtractor(network, problem.encoder).to(xp.device)
        keep = _feature_bytes(problem, held_out) <= problem.resources.max_memory
        train = _examples(extractor, problem.rows, xp, keep)
        latents = train.all_latents()
        process = _process(problem, latents, train.y, settings)

        def penalty() -> Tensor | float:
            return settings.regularization and (
                settings.regularization * extractor.network.squared_norm()
            )

        judges = _examples(extractor, held_out, xp, keep) if held_out else None
        learner = Learner(extractor, process, train, judges, penalty)
        error = math.sqrt(train.average((train.y - latents[:, 0]) ** 2))
        errors = learner.run(Schedule.of(settings, len(train.y), error), problem.rng("batches"))
        noise = Noise(learner.noise_variance())
        network = replace(network, cores=tuple(core.detach() for core in extractor.cores))
        posterior = moved(process.export(network), problem.backend)
        readout = _readout(posterior.network, train.all_latents(), learner.predict(train)[0])
    ends = (State(readout.on(problem.backend), noise),)
    run = KernelRun(ends, np.array([errors]), sampled=False, converged=True, process=posterior)
    return Predictor(posterior, (noise,), run)


def _process(problem: Problem, latents: Tensor, y: Tensor, settings: Settings) -> SparseProcess:
    if not isinstance(problem.start, KernelRun):
        count, rng = settings.inducing_points, problem.rng("inducing")
        return SparseProcess.around(latents, y, count, rng, settings.mean_field)
    earlier = problem.start.process
    points, lengthscales = (
        latents.new_tensor(to_numpy(each))
        for each in (earlier.inducing_points, earlier.lengthscales)
    )
    process = SparseProcess(points, settings.mean_field)
    process.assign(earlier.amplitude, lengthscales, problem.start.ends[-1].noise.variance)
    return process


def _feature_bytes(problem: Problem, held_out: Rows | None) -> int:
    rows = len(problem.rows) + len(held_out or ())
    return 8 * rows * sum(mode.size for mode in problem.modes)


def _examples(extractor: TensorExtractor, rows: Rows, xp: Backend, keep: bool) -> Examples:
    """With `keep` the features are computed once, and otherwise for each batch."""
    sizes = [mode.size for mode in extractor.encoder.modes]

    def compute(index: np.ndarray | slice) -> Tensor:
        return torch.cat(extractor.encoder.bases(xp.asarray(rows.X[index]))).T

    features: Callable[[np.ndarray], Tensor] = compute
    if keep:
        table = xp.zeros(len(rows), sum(sizes))
        for start in range(0, len(rows), _TILE_ROWS):
            table[start : start + _TILE_ROWS] = compute(slice(start, start + _TILE_ROWS))
        features = table.__getitem__

    def latents(index: np.ndarray) -> Tensor:
        return extractor.network.outputs(features(index).T.split(sizes)).T

    return Examples(latents, xp.asarray(rows.y), xp.asarray(rows.weight))


def _readout(network: Network, latents: Tensor, fitted: Tensor) -> Network:
    """The one-output network that is closest to the GP's mean. It gives the columns' slopes."""
    centered = to_numpy(latents - latents.mean(0))
    mix = np.linalg.lstsq(centered, to_numpy(fitted - fitted.mean()), rcond=1e-6)[0]
    head = np.tensordot(mix, to_numpy(network.head), 1)[None]
    return replace(network, cores=(*network.cores[:-1], head))
