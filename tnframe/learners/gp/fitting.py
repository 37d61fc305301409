"""From a starting network to a fitted model, by training it with its GP. This imports torch."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from tnframe.backend import Backend, get_backend, to_numpy
from tnframe.backend.threads import single_threaded
from tnframe.decompositions import Network
from tnframe.engine import Problem
from tnframe.learners.gp.extractor import TensorExtractor
from tnframe.learners.gp.laplace import excess_variance, with_uncertain_network
from tnframe.learners.gp.posterior import LatentGP
from tnframe.learners.gp.process import SparseProcess
from tnframe.learners.gp.settings import Schedule, Settings
from tnframe.learners.gp.training import Examples, Trainer
from tnframe.learners.network.setup import model_of
from tnframe.likelihoods import Noise
from tnframe.models import Described, Details, FittedModel, PosteriorModel
from tnframe.records import moved
from tnframe.tables import Rows

_TILE_ROWS = 8192


def learn_kernel(
    whole: Problem,
    rows: Rows,
    held_out: Rows | None,
    network: Network,
    settings: Settings,
    earlier: PosteriorModel | None,
) -> FittedModel:
    """Train `network` and a GP on its outputs, from the `earlier` model's GP if there is one."""
    problem, xp = whole.subset(rows), get_backend("torch", whole.backend.device)
    # The caller may be inside no_grad or inference_mode.
    with single_threaded(xp), torch.inference_mode(False), torch.enable_grad():
        extractor = TensorExtractor(network, problem.encoder).to(xp.device)
        nbytes = 8 * (len(rows) + len(held_out or ())) * sum(mode.size for mode in problem.modes)
        keep = nbytes <= problem.resources.max_memory and not [
            *extractor.map_parameters.parameters()
        ]
        train = _examples(extractor, problem.rows, xp, keep)
        latents = train.all_latents()
        process = _process(problem, latents, train.y, settings, earlier)

        def penalty() -> Tensor | float:
            weight = settings.regularization
            return weight and weight * extractor.network.squared_norm()

        judges = _examples(extractor, held_out, xp, keep) if held_out else None
        trainer = Trainer(extractor, process, train, judges, penalty)
        error = math.sqrt(train.average((train.y - latents[:, 0]) ** 2))
        schedule = Schedule.of(settings, len(train.y), error, problem.resources.verbose)
        errors = trainer.run(schedule, problem.rng("batches"))
        trained, judged = process.noise_variance.item(), trainer.noise_variance()
        problem = replace(problem, encoder=extractor.fitted_encoder())
        network = replace(network, cores=tuple(core.detach() for core in extractor.cores))
        posterior = moved(process.export(network), problem.backend)
        readout = _readout(posterior.network, train.all_latents(), trainer.predict(train)[0])
        posterior = with_uncertain_network(posterior, problem, judged)
        noise = Noise(max(excess_variance(posterior, problem, held_out or problem.rows), trained))
    whole = replace(whole, encoder=problem.encoder)
    model = model_of(whole, posterior, [noise], readout.on(problem.backend))
    shown = Details(posterior.network, history=np.array([errors]), coefficients=whole.n_parameters)
    return Described(model, (shown,))


def _process(
    problem: Problem, latents: Tensor, y: Tensor, settings: Settings, earlier: PosteriorModel | None
) -> SparseProcess:
    if earlier is None or not isinstance(own := earlier.posterior, LatentGP):
        count, rng = settings.inducing_points, problem.rng("inducing")
        return SparseProcess.around(latents, y, count, rng, settings.mean_field)
    points, lengthscales = (
        latents.new_tensor(to_numpy(each)) for each in (own.inducing_points, own.lengthscales)
    )
    process = SparseProcess(points, settings.mean_field)
    process.assign(own.amplitude, lengthscales, earlier.noises[-1].variance)
    return process


def _examples(extractor: TensorExtractor, rows: Rows, xp: Backend, keep: bool) -> Examples:
    """With `keep` the features are computed once, and otherwise for each batch."""
    sizes = [mode.size for mode in extractor.encoder.modes]

    def compute(index: np.ndarray | slice) -> Tensor:
        return torch.cat(extractor.bases(xp.asarray(rows.X[index]))).T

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
