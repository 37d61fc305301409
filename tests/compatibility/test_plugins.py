"""Plugins written for a release keep working, unchanged."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import numpy as np

from tnframe.features import Column, Power
from tnframe.testing import DecompositionContract
from tnframe.testing.problems import SMALL_TABLE
from tnframe.uncertainty import LowRankPosterior


def released(name):
    """A copy of a plugin that has since been rewritten."""
    path = Path(__file__).parents[1] / "fixtures" / "released" / f"{name}.py"
    spec = spec_from_file_location(f"released_{name}", path)
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class TestReleasedRing(DecompositionContract):
    part = released("ring").Ring(rank=2)


def test_a_method_overridden_under_either_name_answers_to_both():
    class Old(Power):
        def novelty(self, x):
            return 2 * super().novelty(x)

    class New(Old):
        def extrapolation_distance(self, x):
            return 1 + super().extrapolation_distance(x)

    class Mixin:
        def novelty(self, x):
            return 0 * x

    for cls, expected in (Old, 2), (New, 3), (type("Mixed", (Mixin, Power), {}), 0):
        fitted, x = cls().fit(Column.of(np.array([0.0, 1.0])), SMALL_TABLE), np.array([3.0])
        assert fitted.novelty(x) == fitted.extrapolation_distance(x) == expected


def test_a_posterior_that_defines_the_old_name_is_complete():
    class Old(LowRankPosterior):
        width = 1

        def spread(self, bases):
            return np.zeros(1), np.full((1, 1), 3.0)

    assert Old().moments([])[1] == 9
