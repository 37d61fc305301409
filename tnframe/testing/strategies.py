"""Small hypothesis strategies that compose. Arrays come from a drawn seed, so they are generic."""

from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

import numpy as np
from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st

from tnframe.backend import Backend
from tnframe.decompositions import Decomposition, Network
from tnframe.engine import Problem, State
from tnframe.features import FeatureMap
from tnframe.hookspecs import HOOKS
from tnframe.likelihoods import Noise
from tnframe.part import IncompatibleParts, Part
from tnframe.registry import available, resolve
from tnframe.tables import Rows
from tnframe.testing.combination import Combination
from tnframe.testing.problems import random_bases, random_network, random_rows, small_problem
from tnframe.uncertainty import Refitting, Uncertainty

_PLAINEST = {"network", "cp", "legendre", "gaussian", "als", "laplace", "auto", "numpy", "float64"}


def seeds() -> st.SearchStrategy[int]:
    """Seeds for NumPy."""
    return st.integers(0, 2**31 - 1)


def names(kind: str) -> st.SearchStrategy[str]:
    """The registered names of one kind of part, installed plugins included."""
    return st.deferred(lambda: st.sampled_from(sorted(available(kind))))


@st.composite
def parts(draw: st.DrawFn, kind: str, **settings: st.SearchStrategy[Any]) -> Any:
    """A registered part.

    Parameters
    ----------
    kind : str
    **settings : strategy
        Each setting that the part has is drawn from its strategy.
    """
    part: Part = available(kind)[draw(names(kind))]()
    own = part.get_params()
    return part.set_params(**{name: draw(each) for name, each in settings.items() if name in own})


def decompositions(max_rank: int = 3) -> st.SearchStrategy[Decomposition]:
    """Any registered decomposition, of a small rank."""
    return parts("decomposition", rank=st.integers(1, max_rank))


def feature_maps() -> st.SearchStrategy[FeatureMap]:
    """Any registered feature map, unfitted, of size 4."""
    return parts("features", size=st.just(4))


@st.composite
def networks(
    draw: st.DrawFn,
    decomposition: st.SearchStrategy[Decomposition] | None = None,
    max_modes: int = 4,
    max_size: int = 4,
    max_outputs: int = 1,
) -> Network:
    """NumPy networks with standard normal cores. Move them with `Network.on`."""
    chosen = draw(decompositions() if decomposition is None else decomposition)
    sizes = draw(st.lists(st.integers(1, max_size), min_size=1, max_size=max_modes))
    return random_network(chosen, sizes, draw(st.integers(1, max_outputs)), draw(seeds()))


def bases(network: Network, max_rows: int = 9) -> st.SearchStrategy[list[np.ndarray]]:
    """Features of a few rows that fit this network."""
    return st.builds(random_bases, st.just(network), st.integers(1, max_rows), seeds())


@st.composite
def networks_with_bases(draw: st.DrawFn, **options: Any) -> tuple[Network, list[np.ndarray]]:
    """A network, and features that fit it.

    Parameters
    ----------
    **options
        Those of `networks`.
    """
    network = draw(networks(**options))
    return network, draw(bases(network))


def rows(min_rows: int = 20, max_rows: int = 60, max_columns: int = 3) -> st.SearchStrategy[Rows]:
    """Noisy samples of `simple_function`, with or without sample weights."""
    counts, columns = st.integers(min_rows, max_rows), st.integers(1, max_columns)
    return st.builds(random_rows, counts, columns, weighted=st.booleans(), seed=seeds())


def problems(
    backend: Backend | str = "numpy", **overrides: st.SearchStrategy[Any]
) -> st.SearchStrategy[Problem]:
    """Small problems over every decomposition and feature map, with normal noise.

    Parameters
    ----------
    backend : str or Backend, default "numpy"
    **overrides : strategy
        For `small_problem`'s arguments: ``likelihood=names("likelihood")``.
    """
    usual = {"rows": rows(), "decomposition": decompositions(), "features": feature_maps()}
    return st.builds(small_problem, backend=st.just(backend), seed=seeds(), **(usual | overrides))


@st.composite
def combinations(draw: st.DrawFn, *parts: Part) -> Combination:
    """Installed parts of every kind, on any backend and dtype. They shrink to the plainest.

    Parameters
    ----------
    *parts : Part
        These are in every one.
    """
    chosen: dict[str, Any] = {part.kind: part for part in parts}
    # Other learners have no use for a network's parts.
    if chosen.keys() & {"decomposition", "solver"} or isinstance(
        chosen.get("uncertainty"), Uncertainty
    ):
        chosen.setdefault("learner", "network")

    def choice(kind: str, options: Iterable[str]) -> Any:
        plainest_first = sorted(options, key=lambda name: (name not in _PLAINEST, name))
        return chosen.setdefault(kind, chosen.get(kind) or draw(st.sampled_from(plainest_first)))

    learner = resolve("learner", choice("learner", available("learner")))
    choice("likelihood", available("likelihood"))
    if learner.poses_problem:
        for kind in HOOKS:
            choice(kind, available(kind))
    else:
        methods = available("uncertainty")
        choice("uncertainty", ["auto", *(n for n in methods if issubclass(methods[n], Refitting))])
        choice(
            "features", ["auto", *(available("features") if "features" in vars(learner) else ())]
        )
        chosen |= {"decomposition": "auto", "solver": "auto"}
    choice("backend", ["numpy", *["torch"] * bool(find_spec("torch"))])
    choice("dtype", ["float64", "float32"])
    return Combination(**chosen)


def check_combinations(*parts: Part, examples: int = 20) -> None:
    """Check parts with installed ones of every other kind, and raise for the plainest that fails.

    Parameters
    ----------
    *parts : Part
        They need not be registered.
    examples : int, default 20
        Combinations whose parts refuse each other do not count.
    """

    @settings(
        max_examples=examples,
        deadline=None,
        derandomize=True,
        report_multiple_bugs=False,
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.filter_too_much],
    )
    @given(combinations(*parts))
    def check(combination: Combination) -> None:
        try:
            combination.check()
        except IncompatibleParts:
            reject()

    check()


@st.composite
def states(draw: st.DrawFn, problem: Problem) -> State:
    """A random network for this problem, on its backend, with a random noise variance."""
    rng = np.random.default_rng(draw(seeds()))
    cores = tuple(rng.standard_normal(shape) / np.sqrt(shape[0]) for shape in problem.core_shapes)
    noise = problem.likelihood.start()
    if problem.likelihood.learns_variance:
        noise = Noise(float(rng.uniform(0.2, 2)), noise.coefficients)
    return State(Network(problem.decomposition, cores).on(problem.backend), noise)
