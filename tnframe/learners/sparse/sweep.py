"""One Gibbs sweep over f_k(x) = Σ_r l_rk · h_r0(x) · Π_s (1 + h_rs(x)), given Gaussian rows."""

import math
from typing import NamedTuple

import numpy as np

from tnframe.backend.compiler import kernel
from tnframe.learners.sparse import passes
from tnframe.learners.sparse.basis_factor import add_basis_evidence, draw_basis_factor, moments
from tnframe.learners.sparse.factor import NEGLIGIBLE, add_evidence, choose, draw_factor
from tnframe.learners.sparse.monotone import Monotone, allows, flatten_opposed, project, shrink
from tnframe.learners.sparse.points import Bases
from tnframe.learners.sparse.priors import MARGINS, PRIORS, Priors

_MAX_CANDIDATES = 2


class Design(NamedTuple):
    """Each row's bin on each axis (axes, n), and each axis's (ordered, size) numbers of bins.

    The bins of an axis that has a basis are its points. Kernels take `bases` as an argument of
    its own, so that their code for it is not compiled while it is None.
    """

    codes: np.ndarray
    bins: np.ndarray
    bases: Bases | None = None


class TermArrays(NamedTuple):
    """Each slot's axis (−1 if empty), prior and table, and each term's loadings on the functions.

    Slot 0 leads. A term whose leading slot is empty is zero. Under a basis, a table's values at the
    points are followed by its coefficients.
    """

    axes: np.ndarray
    priors: np.ndarray
    tables: np.ndarray
    loadings: np.ndarray


class SlotPrior(NamedTuple):
    """What a leading slot, or a later one, holds before the rows are seen.

    It is `empty` with that probability, or else has an axis by `axis_weights` and one of the
    `priors` by `log_weights`. `candidates` is the mean number of axes to compare, from 1 to 2.
    """

    empty: float
    axis_weights: np.ndarray
    priors: Priors
    log_weights: np.ndarray
    candidates: float


class Workspace(NamedTuple):
    """Room for one term's values at the rows, and for its candidates' histograms."""

    factors: np.ndarray
    product: np.ndarray
    own: np.ndarray
    pairs: np.ndarray
    copies: np.ndarray
    sums: np.ndarray
    work: np.ndarray
    scores: np.ndarray
    grams: np.ndarray
    candidates: np.ndarray


def workspace(order: int, rows: int, width: int, size: int = 0) -> Workspace:
    """The room for terms of this order, on axes of at most `width` bins or `size` functions."""
    single = ((order, rows), rows, (2, rows), 2 * rows, 2 * passes.COPIES * width)
    double = ((_MAX_CANDIDATES, 2, width), (4, max(width, PRIORS)), _MAX_CANDIDATES * PRIORS + 1)
    arrays: list[np.ndarray] = [np.empty(shape, np.float32) for shape in single]
    arrays += [np.empty(shape) for shape in (*double, (_MAX_CANDIDATES + 1, size + 1, size))]
    return Workspace._make([*arrays, np.empty(_MAX_CANDIDATES, np.int64)])


@kernel
def _score_candidates(
    design: Design,
    bases: Bases | None,
    prior: SlotPrior,
    monotone: Monotone,
    term: int,
    slot: int,
    current: int,
    room: Workspace,
    rng: np.random.Generator,
) -> int:
    """The log posterior of every prior of the current axis and of others drawn from the prior.

    Choosing among these and an empty slot leaves the posterior invariant: it is iterated
    importance resampling. Returns the number of scores, of which the last is the empty slot's.
    """
    count = int(prior.candidates + rng.random())
    for number in range(count):
        axis = current
        if number or current < 0:
            axis = choose(prior.axis_weights, len(prior.axis_weights), rng)
        room.candidates[number] = axis
        sums, scores = room.sums[number], room.scores[number * PRIORS :]
        passes.histogram(design.codes[axis], room.pairs, design.bins[axis, 1], room.copies, sums)
        for j in range(PRIORS):
            scores[j] = prior.log_weights[j]
        if bases is not None and bases.numbers[axis] >= 0:
            own, gram, root = bases.numbers[axis], room.grams[number], room.grams[-1]
            moments(bases, own, sums, design.bins[axis, 1], gram)
            add_basis_evidence(bases, own, prior.priors.precisions, gram, root, scores)
            continue
        flatten_opposed(monotone, term, slot, axis, design.bins[axis, 0], sums)
        add_evidence(prior.priors, axis, sums, design.bins[axis], room.work, scores)
    room.scores[count * PRIORS] = math.log(count * prior.empty / (1 - prior.empty))
    return count * PRIORS + 1


@kernel
def _choose_by_logs(scores: np.ndarray, count: int, rng: np.random.Generator) -> int:
    best = -math.inf
    for j in range(count):
        best = max(best, scores[j])
    for j in range(count):
        scores[j] = math.exp(scores[j] - best) if best - scores[j] < NEGLIGIBLE else 0.0
    return choose(scores, count, rng)


@kernel
def _score_without_rows(
    design: Design, prior: SlotPrior, room: Workspace, rng: np.random.Generator
) -> int:
    """As `_score_candidates`, for a factor of a term that is zero."""
    axis = room.candidates[0] = choose(prior.axis_weights, len(prior.axis_weights), rng)
    for i in range(design.bins[axis, 1]):
        room.sums[0, 0, i] = room.sums[0, 1, i] = 0.0
    for j in range(PRIORS):
        room.scores[j] = prior.log_weights[j]
    room.scores[PRIORS] = math.log(prior.empty / (1 - prior.empty))
    return PRIORS + 1


@kernel
def _redraw_slot(
    design: Design,
    bases: Bases | None,
    terms: TermArrays,
    monotone: Monotone,
    term: int,
    slot: int,
    prior: SlotPrior,
    room: Workspace,
    rng: np.random.Generator,
) -> None:
    """The slot's axis and prior with its table integrated out, and then the table."""
    axes, table = terms.axes[term], terms.tables[term, slot]
    if slot and axes[0] < 0:
        count = _score_without_rows(design, prior, room, rng)
        if bases is not None:
            passes.fill(room.grams[0].reshape(-1), 0.0)
    else:
        passes.multiply(room.factors, axes, slot, room.product)
        passes.weigh(room.product, room.own, slot > 0, room.pairs)
        count = _score_candidates(design, bases, prior, monotone, term, slot, axes[slot], room, rng)
    for number in range(count // PRIORS):
        axis = room.candidates[number]
        allowed = allows(monotone, term, slot, axis, axes, terms.tables[term], design.bins)
        if bases is not None and bases.numbers[axis] >= 0:  # it cannot lead with one sign
            allowed = slot > 0 or not monotone.signs[term]
        if prior.priors.shapes[axis] == MARGINS:  # two lines would go on as a parabola
            for other in range(len(axes)):
                allowed = allowed and (other == slot or axes[other] != axis)
        if not allowed:
            for j in range(PRIORS):
                room.scores[number * PRIORS + j] = -math.inf
    chosen = _choose_by_logs(room.scores, count, rng)
    if chosen == count - 1:
        axes[slot] = -1
        return
    axis, sums, j = room.candidates[chosen // PRIORS], room.sums[chosen // PRIORS], chosen % PRIORS
    axes[slot], terms.priors[term, slot] = axis, j
    ordered, size = design.bins[axis, 0], design.bins[axis, 1]
    if bases is not None and bases.numbers[axis] >= 0:
        own, gram, root = bases.numbers[axis], room.grams[chosen // PRIORS], room.grams[-1]
        table = table[: size + bases.sizes[own]]
        draw_basis_factor(bases, own, j, prior.priors.precisions, gram, root, rng, table)
        shrink(monotone, term, slot, axes, size, table)
    else:
        draw_factor(prior.priors, axis, j, sums, design.bins[axis], room.work, rng, table)
        project(monotone, term, slot, axes, ordered, sums[0], table[:size])
    passes.look_up(table, design.codes[axis], slot > 0, room.factors[slot])


@kernel
def _term_values(axes: np.ndarray, room: Workspace) -> np.ndarray:
    if axes[0] < 0:
        passes.fill(room.product, 0.0)
    else:
        passes.multiply(room.factors, axes, len(axes), room.product)
    return room.product


@kernel
def _draw_loading(
    values: np.ndarray, weight: np.ndarray, residual: np.ndarray, rng: np.random.Generator
) -> float:
    """Under a standard normal prior."""
    a, b = np.float32(1), np.float32(0)
    for i in range(len(values)):
        a, b = a + weight[i] * values[i] * values[i], b + residual[i] * values[i]
    return float(b / a) + rng.standard_normal() / math.sqrt(a)


@kernel
def sweep(
    design: Design,
    terms: TermArrays,
    monotone: Monotone,
    slot_priors: tuple[SlotPrior, SlotPrior],
    rows: np.ndarray,
    room: Workspace,
    rng: np.random.Generator,
) -> None:
    """Redraw every slot, and the loadings if there are several functions.

    `rows` is (3, functions, n): the weights, the weighted residuals, which follow the changes, and
    zeros, to which the new sum is added.
    """
    weights, residuals, f = rows[0], rows[1], rows[2]
    count, order = terms.axes.shape
    for term in range(count):
        axes, loadings = terms.axes[term], terms.loadings[term]
        for slot in range(order):
            if axes[0] >= 0 and axes[slot] >= 0:
                codes = design.codes[axes[slot]]
                passes.look_up(terms.tables[term, slot], codes, slot > 0, room.factors[slot])
        passes.remove_term(_term_values(axes, room), loadings, weights, residuals, room.own)
        # The leading slot comes last, so that a term that was zero is tried with fresh factors.
        for turn in range(1, order + 1):
            slot = turn % order
            prior = slot_priors[min(slot, 1)]
            _redraw_slot(design, design.bases, terms, monotone, term, slot, prior, room, rng)
        values = _term_values(axes, room)
        for k in range(len(loadings)):
            if len(loadings) > 1:
                loadings[k] = _draw_loading(values, weights[k], residuals[k], rng)
            passes.add_term(values, loadings[k], weights[k], residuals[k], f[k])
