"""From a table's tasks and a learner to a model that has been diagnosed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from tnframe.backend import Array
from tnframe.fitting.balance import balanced
from tnframe.fitting.choice import choose_likelihood
from tnframe.fitting.diagnose import diagnosed
from tnframe.fitting.extremes import with_positive_times, without_wild_target
from tnframe.fitting.refitting import with_uncertainty
from tnframe.fitting.target import Scales, on_scale
from tnframe.learners import Learner, Task
from tnframe.learners.base import LikelihoodLike, likelihood_for
from tnframe.likelihoods import Likelihood
from tnframe.models import FittedModel, Outputs
from tnframe.registry import available, name_of, resolve


def fit_table(
    learner: Learner,
    tasks: Sequence[Task],
    likelihood: LikelihoodLike,
    flat: bool,
    kept: Array = None,
) -> FittedModel:
    """One model for all of a table's outputs, which a `flat` target has only one of."""
    whole, models = tasks[0], []
    earlier = [(start,) if whole.classes else models_of(start) for start in whole.starts]
    if earlier and len(earlier[0]) != len(tasks):
        raise ValueError(f"warm_start needs the same {len(earlier[0])} outputs as before.")
    for number, task in enumerate(tasks):
        task = replace(task, seed=(*task.seed, number), starts=tuple(e[number] for e in earlier))
        task = with_positive_times(task, likelihood)
        task = without_wild_target(task) if likelihood == "auto" else task
        scales = Scales(task)
        chosen = learner.choose_likelihood(task) if likelihood == "auto" else likelihood
        chosen = likelihood_for(task, choose_likelihood(scales) if chosen == "auto" else chosen)
        check_rows(task, chosen, kept)
        models.append(diagnosed(fit_output(learner, task, chosen, scales), task, chosen))
    return models[0] if flat else Outputs(tuple(models))


def fit_output(
    learner: Learner, task: Task, likelihood: LikelihoodLike, scales: Scales
) -> FittedModel:
    """The model of one target, with no checks and no warnings."""
    return with_uncertainty(partial(_fit, likelihood, scales), learner, task)


def count_models(task: Task, likelihood: LikelihoodLike) -> int:
    """One for each of several classes, unless the likelihood has them together."""
    together = task.classes <= 2 or resolve("likelihood", likelihood or "probit").joins_classes
    return 1 if together else task.classes


def models_of(model: FittedModel) -> tuple[FittedModel, ...]:
    """The one for each target, or for each class against the rest."""
    own = model.continuation().model
    return own.models if isinstance(own, Outputs) else (model,)


def check_rows(task: Task, likelihood: Likelihood, kept: Array = None) -> None:
    """Refuse facts and targets that the likelihood cannot hold. `kept` is as in `Table`."""
    name, facts = name_of(likelihood), list(task.rows.facts)
    if not all(map(likelihood.takes, facts)):
        known = available("likelihood").items()
        others = [repr(other) for other, cls in known if all(map(cls().takes, facts))]
        raise ValueError(
            f"The likelihood {name!r} cannot use {' together with '.join(facts)}. "
            + (f"Choose from {', '.join(others)}." if others else "Nor can any other.")
        )
    if likelihood.domain and not task.classes:
        likelihood.domain.check(f"For the likelihood {name!r}, y", task.rows.y, kept=kept)


def _fit(likelihood: LikelihoodLike, scales: Scales, learner: Learner, task: Task) -> FittedModel:
    count = count_models(task, likelihood)
    earlier = [own for own in map(models_of, task.starts) if len(own) == count]
    if count > 1:
        each = (task.against_the_rest(k, tuple(own[k] for own in earlier)) for k in range(count))
        return Outputs(tuple(_fit(likelihood, scales, learner, own) for own in each))
    fresh, starts = likelihood_for(task, likelihood), [own.continuation() for (own,) in earlier]
    # Another likelihood's parameters, scale and link would mean nothing to this one.
    starts = [start for start in starts if fresh.continues(start.likelihood or fresh)]
    task = replace(task, starts=tuple(start.model for start in starts))
    scale = None
    if not learner.raw_target:
        scale = scales.of(learner, fresh, starts[0].scale if starts else None)
    model = on_scale(lambda prepared: learner.fit(prepared, fresh), task, scale)
    return model if task.sweeps else balanced(model, task, fresh)  # a search balances its result
