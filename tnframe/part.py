"""What all kinds of plugin have in common."""

import math
from abc import ABC
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator


@dataclass(frozen=True)
class TableShape:
    """What the default rank and basis size are chosen from.

    Parameters
    ----------
    rows : float
        The sum of the sample weights.
    columns : int
    budget : float
        The number of coefficients that one column's core may have: the solver's
        `parameters_per_row` × rows / columns.
    """

    rows: float
    columns: int
    budget: float

    @property
    def size(self) -> int:
        """The default number of basis functions per column: √(1.25·budget), from 6 to 20."""
        return min(max(round(math.sqrt(1.25 * self.budget)), 6), 20)


@dataclass(frozen=True)
class Capability:
    """Something that one part may need of the others. Any plugin may define its own.

    Parameters
    ----------
    description : str
        It completes the error's sentence, "The solver X needs ...".
    """

    description: str


class IncompatibleParts(ValueError):
    """A part needs a `Capability` that none of the others offers."""


class Part(BaseEstimator, ABC):
    """A decomposition, feature map, likelihood, solver, uncertainty method or learner.

    As in scikit-learn, `__init__` only stores the settings, and what a part learns goes in
    attributes whose names end in an underscore. Estimators work on clones.
    """

    kind: ClassVar[str]
    needs: ClassVar[tuple[Capability, ...]] = ()
    """What some other part of the model must offer. It is checked before any work."""
    approximation: ClassVar[str] = ""
    """Why the spread that it gives is not the posterior's, however many rows there are."""

    def offers(self) -> set[Capability]:
        """What other parts may need of this one."""
        return set()

    def check_settings(self) -> None:
        """Raise ValueError for a setting that is out of range. Called before every fit."""

    def get_state(self) -> dict[str, Any]:
        """The fitted state to save, as named arrays and plain values."""
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take back what `get_state` returned."""
        for name, value in state.items():
            setattr(self, name, value)


def check_needs(part: Part, *others: Part) -> None:
    """Raise `IncompatibleParts` unless each of a part's `needs` is offered by one of the others."""
    for need in part.needs:
        if not any(need in other.offers() for other in others):
            names = ", ".join(dict.fromkeys(type(other).__name__ for other in others))
            raise IncompatibleParts(
                f"The {part.kind} {type(part).__name__} needs {need.description}. "
                f"None of these parts offers that: {names}."
            )


def check_number(
    owner: object,
    name: str,
    low: float = 0,
    high: float = math.inf,
    *,
    integer: bool = False,
    optional: bool = False,
    strict: bool = False,
) -> None:
    """Check that a setting is a finite number in [low, high].

    Parameters
    ----------
    owner : object
    name : str
        The owner's attribute that holds the setting.
    low, high : float, default 0 and inf
    integer, optional, strict : bool, default False
        Whether it must be an integer, may be None, and must lie in (low, high].
    """
    value: Any = getattr(owner, name)
    if value is None and optional:
        return
    number: Any = value if isinstance(value, Integral if integer else Real) else math.nan
    in_range = (number > low if strict else number >= low) and number <= high
    if isinstance(value, bool) or not (in_range and math.isfinite(number)):
        wanted = f"{'an integer' if integer else 'a number'} {'>' if strict else '>='} {low:g}"
        wanted += f" and <= {high:g}" * (high < math.inf) + ", or None" * optional
        raise ValueError(f"{type(owner).__name__}'s {name} must be {wanted}; got {value!r}.")


def check_level(level: float) -> None:
    """Check that an interval's level is a probability."""
    if not (isinstance(level, float | np.floating) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95; got {level!r}.")


def check_positive(**counts: Any) -> None:
    """Check that arguments, each given by its name, are positive integers."""
    for name, count in counts.items():
        if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
            raise ValueError(f"{name} must be a positive integer; got {count!r}.")


def check_count(owner: object, name: str, low: int = 1, high: float = math.inf) -> None:
    """Check that a setting is None (chosen from the table) or an integer in [low, high]."""
    check_number(owner, name, low, high, integer=True, optional=True)
