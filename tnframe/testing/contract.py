"""How a law is stated and reported, and the laws that parts of every kind obey."""

import inspect
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, TypeVar
from unittest import SkipTest

import numpy as np
from sklearn.base import clone, is_classifier

from tnframe.backend import is_tensor, to_numpy
from tnframe.decompositions import CP, MULTILINEAR, NO_LOOPS, TT, Decomposition
from tnframe.estimators import load
from tnframe.registry import installed, resolve
from tnframe.solvers import GaussNewton, Gibbs
from tnframe.testing.combination import GRID, Combination
from tnframe.testing.expect import assert_close, require, torch_backend
from tnframe.uncertainty import Laplace, Samples

C = TypeVar("C", bound="PartContract")


class BrokenLaw(AssertionError):
    """A part breaks a law of its contract. The message names the law and states it."""


def law(test: Callable[[C], None]) -> Callable[[C], None]:
    """Make a ``test_`` method a law: its name and docstring go into any error that it raises.

    Returns
    -------
    method
        It raises `BrokenLaw` where the test fails.
    """

    @wraps(test)
    def checked(self: C) -> None:
        try:
            test(self)
        except SkipTest:
            raise
        except Exception as error:
            raise BrokenLaw(
                f'{type(self.part).__name__} breaks the law "{_title(test.__name__)}".\n'
                f"{inspect.getdoc(test)}\n{type(error).__name__}: {error}"
            ) from error

    return checked


def _title(method: str) -> str:
    return method.removeprefix("test_").replace("_", " ")


class PartContract:
    """The laws of every kind of part, learners included."""

    kind: ClassVar[str]
    part: Any

    @classmethod
    def broken_laws(cls, part: Any) -> dict[str, str]:
        """Run every law on a part, without pytest: ``{law: message}`` for those that it breaks."""
        suite, broken = cls(), {}
        suite.part = part
        for method in (name for name in dir(cls) if name.startswith("test_")):
            try:
                with suppress(SkipTest):
                    getattr(suite, method)()
            except BrokenLaw as error:
                broken[_title(method)] = str(error)
        return broken

    def fresh(self) -> Any:
        """An unfitted copy of the part."""
        return resolve(self.kind, self.part)

    @law
    def test_init_only_stores_settings(self) -> None:
        """`__init__` keeps each argument, unchanged, under its own name, and each has a default."""
        default = type(self.fresh())()
        clone(default).check_settings()
        extra = vars(default).keys() - default.get_params(deep=False).keys()
        require(not extra, f"__init__ also sets {sorted(extra)}")

    @law
    def test_has_a_summary(self) -> None:
        """The class has its own docstring, whose first line `tnframe plugins` shows."""
        require((type(self.part).__doc__ or "").strip(), "there is no docstring")


class Contract(PartContract):
    """The laws of a network's parts. Subclass the contract of one kind, and set `part`."""

    def combination(self, **others: Any) -> Combination:
        """The part among small built-in ones, or among `others`."""
        parts = {"decomposition": self.decomposition(), **others, self.kind: self.fresh()}
        if MULTILINEAR not in parts["decomposition"].offers():
            parts |= {"solver": GaussNewton(), "uncertainty": Laplace()}
        return Combination(**parts)

    def decomposition(self) -> Decomposition:
        """A CP network of rank 2, or a tensor train if the part needs one."""
        return TT(2) if NO_LOOPS in self.fresh().needs else CP(2)

    def combinations(self) -> list[Combination]:
        """The part with ALS and a linearised posterior, and with Gibbs and its draws."""
        sampling = {"solver": Gibbs(20, 1), "uncertainty": Samples(20, 1)}
        return [self.combination(), self.combination(**sampling)]

    @law
    def test_learns_in_an_estimator(self) -> None:
        """With ALS or with Gibbs, a simple function is learnt, with finite, positive deviations."""
        for combination in self.combinations():
            combination.check_learns()

    @law
    def test_learns_in_float32(self) -> None:
        """The same holds with ``dtype="float32"``."""
        for combination in self.combinations():
            combination.check_learns(dtype="float32")

    @law
    def test_backends_agree(self) -> None:
        """After three sweeps from one seed, NumPy and torch predict the same."""
        torch_backend()
        self.combination().check_backends_agree()

    @law
    def test_runs_on_a_device(self) -> None:
        """On a device that refuses host tensors and NumPy, a fit forecasts as on the CPU."""
        for combination in self.combinations():
            combination.check_device()

    @law
    def test_predictions_are_differentiable(self) -> None:
        """Moved to torch, a model's mean and deviation have the gradients of finite differences."""
        xp, combination = torch_backend(), self.combination().with_settings(sweeps=3)
        model, points = combination.fit(), np.random.default_rng(0).uniform(size=(4, 3))
        step = 1e-6 * np.array([1.0, -2.0, 3.0])
        ahead, behind = (sum(combination.answers(model, points + s)) for s in (step, -step))
        X = xp.asarray(points).requires_grad_()
        total: Any = sum(combination.answers(model.to("torch"), X))
        require(is_tensor(total), "a tensor went in, and none came out")
        # The term in X covers features that are steps, and so have no graph.
        (total.sum() + 0 * X.sum()).backward()
        assert_close(to_numpy(X.grad) @ step * 1e6, (ahead - behind) / 2 * 1e6, "gradient", 1e-5)

    @law
    def test_survives_saving_and_pickling(self) -> None:
        """A model that was saved and loaded, or pickled, gives the same means and intervals."""
        for combination in self.combinations():
            model = combination.fit()
            with installed().lending(type(self.part)), TemporaryDirectory() as folder:
                model.save(Path(folder, "model.tnf"))
                loaded = load(Path(folder, "model.tnf"))
            X = np.r_[GRID, 1.5 * GRID - 0.2]
            interval = "decision_interval" if is_classifier(model) else "predict_interval"
            for how, copy in ("loaded", loaded), ("unpickled", pickle.loads(pickle.dumps(model))):
                assert_close(combination.answers(copy, X), combination.answers(model, X), how)
                assert_close(getattr(copy, interval)(X, 0.9), getattr(model, interval)(X, 0.9), how)
