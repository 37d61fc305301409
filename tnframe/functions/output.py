"""Which of a model's functions is meant, by position, by class or by the target's name."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from tnframe.calculus import Expansion
from tnframe.distributions import Transform
from tnframe.functions.domain import InputSpace
from tnframe.likelihoods import Softmax
from tnframe.models.fit import Fit, fit_of
from tnframe.tables.spellings import labels, listing, matched


@dataclass(frozen=True, eq=False)
class Output:
    """The function at a `position`, and its `name`, such as "class high", if it has one.

    Two classes share the second's function, so the first has the `sign` −1. Ordered grades share
    one that rises with the grade.
    """

    fit: Fit
    position: int
    name: str | None
    sign: int = 1
    label: int | None = None
    """For a classifier, the position of the class that was meant."""

    @classmethod
    def of(cls, model: Any, output: Any) -> Self:
        """An integer is a position if there is one. Anything else is a class or a target's name."""
        fit = fit_of(model)
        classes, count = fit.targets.classes, fit.model.outputs
        known = list(fit.targets.names or ()) if classes is None else labels(classes)
        shared = int(classes is not None and count == 1)
        graded = shared and len(known) > 2
        (label,) = matched([output], known)
        is_integer = isinstance(output, int | np.integer) and not isinstance(output, bool)
        if is_integer and -count <= output < count:
            at = output % count + shared
            if classes is not None and not shared and label in known and label != known[at]:
                warnings.warn(
                    f"output={output} is taken for a position, which is that of the class "
                    f"{known[at]}. For the class {output}, pass the text {label!r}.",
                    stacklevel=3,
                )
        elif label in known:
            at = known.index(label)
        else:
            names = f" Their names are {listing(known)}." * bool(known)
            raise ValueError(f"There is no output {output!r} among {count}.{names}")
        if graded:
            return cls(fit, 0, "grade", label=at)
        name = "class " * (classes is not None) + known[at] if known else None
        position, sign = max(at - shared, 0), -1 if at < shared else 1
        return cls(fit, position, name, sign, None if classes is None else at)

    @cached_property
    def domain(self) -> InputSpace:
        """The function's columns."""
        return InputSpace.of(self.fit)

    @property
    def inverse_link(self) -> Transform | None:
        """From the function to the target's units, if these differ."""
        return self.fit.model.inverse_link_of(self.position)

    @property
    def scale(self) -> str:
        """What the function is, such as "price", "log price" or "log odds of class high"."""
        name, link = self.name or "target", self.inverse_link
        if self.fit.targets.classes is not None:
            are_odds = isinstance(self.fit.model.continuation().likelihood, Softmax)
            return f"{'log odds' if are_odds else 'score'} of {name}"
        return link.describe_inverse(name) if link else name

    def mean(self) -> Expansion:
        """The posterior mean of the function."""
        return self.fit.mean_function(self.position).scaled(self.sign)

    def draws(self, count: int, rng: np.random.Generator) -> Iterator[Expansion]:
        """Functions from the posterior."""
        return (self.fit.draw(rng, self.position).scaled(self.sign) for _ in range(count))
