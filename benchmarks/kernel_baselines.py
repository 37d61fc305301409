"""The baselines of the kernel learning benchmark, sized for two cores: sparse GP, DNN and DKL.

Each takes standardised training and validation rows. It gives its parameter count, and a
function from inputs to the predictive mean and variance (None for the DNN).
"""

import copy
import math
from itertools import pairwise

import numpy as np
import torch

from tnframe.learners.gp.process import SparseProcess
from tnframe.learners.gp.settings import Schedule
from tnframe.learners.gp.training import Examples, Trainer

HIDDEN = (256, 128, 32)
BATCH = 256


def schedule(rows, steps, rates):
    return Schedule(min(math.ceil(steps / math.ceil(rows / BATCH)), 200), BATCH, rates, patience=20)


def perceptron(inputs, outputs, seed):
    torch.manual_seed(seed)
    layers = [
        layer
        for sizes in pairwise((inputs, *HIDDEN, outputs))
        for layer in (torch.nn.Linear(*sizes), torch.nn.ReLU())
    ]
    return torch.nn.Sequential(*layers[:-1]).double()


def count(*modules):
    return sum(parameter.numel() for module in modules for parameter in module.parameters())


def gp_on(extractor, points, train, validation, plan, seed):
    """The same variational GP and training as TTKL's, on another extractor and with zero mean."""

    def examples(X, y):
        X, y = torch.tensor(X), torch.tensor(y)
        return Examples(lambda rows: extractor(X[rows]), y, torch.ones_like(y))

    rng, rows = np.random.default_rng(seed), examples(*train)
    process = SparseProcess.around(rows.all_latents(), rows.y, points, rng, skip=False)
    trainer = Trainer(extractor, process, rows, examples(*validation))
    trainer.run(plan, rng)
    noise = trainer.noise_variance()

    def predict(X):
        mean, variance = trainer.predict(examples(X, np.zeros(len(X))))
        return mean.numpy(), variance.numpy() + noise

    return count(extractor, process), predict


def sparse_gp(train, validation, seed, steps, points, rate):
    plan = schedule(len(train[1]), steps, (0.0, rate, rate))
    return gp_on(torch.nn.Identity(), points, train, validation, plan, seed)


def dkl(train, validation, seed, steps, points, rate):
    extractor = perceptron(train[0].shape[1], 3, seed)
    plan = schedule(len(train[1]), steps, (rate, 0.03, 0.01))
    return gp_on(extractor, points, train, validation, plan, seed)


def dnn(train, validation, seed, steps, rate):
    X, y = map(torch.tensor, train)
    network, epochs = perceptron(X.shape[1], 1, seed), schedule(len(y), steps, ()).epochs
    optimizer = torch.optim.Adam(network.parameters(), rate, fused=True)
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(
        optimizer, epochs * math.ceil(len(y) / BATCH)
    )

    @torch.no_grad()
    def predict(X):
        return network(torch.tensor(X))[:, 0].numpy(), None

    least, best = math.inf, None
    for _ in range(epochs):
        for batch in torch.randperm(len(y)).split(BATCH):
            optimizer.zero_grad()
            (network(X[batch])[:, 0] - y[batch]).square().mean().backward()
            optimizer.step()
            decay.step()
        error = np.mean((predict(validation[0])[0] - validation[1]) ** 2)
        if error < least:
            least, best = error, copy.deepcopy(network.state_dict())
    network.load_state_dict(best)
    return count(network), predict
