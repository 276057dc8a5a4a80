"""Recognising packing and covering programs, and bringing them to the form that `Covering` solves."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hedgerow.core.arrays import Floats
from hedgerow.core.bracket import Bracket
from hedgerow.core.budget import Budget
from hedgerow.core.matrices import row_maxima
from hedgerow.solvers.lp.covering import Covering
from hedgerow.solvers.lp.problem import LinearProgram


class Attempt(NamedTuple):
    """A point and the marginals of the minimisation, either of which may be None. Without x, y may be a ray."""

    x: Floats | None
    y: Floats | None
    iterations: int


class Plan(NamedTuple):
    """For `patience` and `outrun`, see `Covering.match_regrets`. `offset` is what the objective has in addition."""

    gap: float
    budget: Budget
    textbook: bool = False
    patience: int = 20_000
    offset: float = 0.0
    outrun: Callable[[], bool] = bool


def by_weights(problem: LinearProgram, plan: Plan) -> Attempt | None:
    """None unless the program packs or covers, and has an optimum for all that can be seen at once."""
    matrix, lows, costs = problem.matrix, problem.lows, problem.sign * problem.c
    if problem.inequalities < len(problem.limits) or np.isinf(lows).any() or (lows > problem.highs).any():
        return None
    limits, caps = problem.limits - matrix @ lows, problem.highs - lows
    offset, start = problem.sign * problem.offset + float(costs @ lows), plan.budget.history
    if (matrix.data > 0).all() and (costs < 0).any() and (limits >= 0).all():
        # Its dual covers, with one more variable for each upper bound.
        capped = np.isfinite(caps)
        variables = sparse.vstack([matrix, sparse.eye_array(len(caps), format="csr")[capped]], format="csr")
        prices = np.concatenate([limits, caps[capped]])
        dual = cover(variables, -costs, prices, np.full(len(prices), np.inf), plan._replace(offset=-offset))
        if dual is None or dual.y is None:
            return None
        found = Attempt(dual.y, None if dual.x is None else dual.x[: len(limits)], dual.iterations)
        start[:] = [(seconds, offset - upper, offset - lower) for seconds, lower, upper in start]
    elif (costs >= 0).all() and (
        direct := cover(-matrix.T.tocsr(), -limits, costs, caps, plan._replace(offset=offset))
    ):
        found = direct
        start[:] = [(seconds, offset + lower, offset + upper) for seconds, lower, upper in start]
    else:
        return None
    x = None if found.x is None else np.minimum(lows + found.x, problem.highs)
    return Attempt(x, None if found.y is None else 0.0 - found.y, found.iterations)


def cover(variables: sparse.csr_array, needs: Floats, costs: Floats, caps: Floats, plan: Plan) -> Attempt | None:
    """Minimise costs'x with x'variables >= needs and 0 <= x <= caps, where each constraint has entries of one sign.

    The marginals are at least 0. None if it is not of this kind, or plainly infeasible.
    """
    size, entries, places = len(needs), variables.data, variables.indices
    packs = np.zeros(size, bool)
    packs[places[entries < 0]] = True
    if packs.any() and (plan.textbook or packs[places[entries > 0]].any() or (needs[packs] >= 0).any()):
        return None
    x, y, free = np.zeros(len(costs)), np.zeros(size), costs == 0
    if free.any():
        own = variables[free]
        if (own.data < 0).any():
            return None
        x[free] = np.minimum(caps[free], row_maxima(own.indptr, needs[own.indices] / own.data))
        needs = np.where(x @ variables >= needs * (1 - 1e-14), np.minimum(needs, 0), needs - x @ variables)
    if not (short := needs > 0).any():
        return Attempt(x, y, 0)
    # How much of each variable alone would meet all its rows. An upper bound above that changes nothing.
    enough = row_maxima(variables.indptr, needs[places] / np.abs(entries))
    useful = (enough > 0) & ~free & (caps > 0)
    scaled = variables if useful.all() else variables[useful]
    kept = short | (packs & (np.bincount(scaled.indices, minlength=size) > 0) if packs.any() else False)
    scaled = scaled if kept.all() else scaled[:, kept]
    if not (np.minimum(caps, enough)[useful] @ scaled >= needs[kept] * (1 - 1e-13))[short[kept]].all():
        return None
    sizes, prices = np.abs(needs[kept]), costs[useful]
    with np.errstate(over="ignore", under="ignore"):
        data = scaled.data / sizes[scaled.indices] / prices.repeat(np.diff(scaled.indptr))
    if not 1e-50 < np.abs(data).min() <= np.abs(data).max() < 1e50:
        return None
    scaled, limits = sparse.csr_array((data, scaled.indices, scaled.indptr), scaled.shape), np.sign(needs[kept])
    if len(capped := np.flatnonzero((caps < enough * (1 - 1e-14))[useful])):
        if plan.textbook:
            return None
        bounds = (-1 / (caps[useful] * prices)[capped], (capped, np.arange(len(capped))))
        scaled = sparse.hstack([scaled, sparse.csr_array(bounds, (len(prices), len(capped)))], format="csr")
        limits = np.concatenate([limits, -np.ones(len(capped))])
    game = Covering(scaled, limits, Bracket(plan.budget, plan.gap, offset=plan.offset))
    if plan.textbook:
        game.hedge()
    else:
        game.match_regrets(plan.patience, plan.outrun)
    plan.budget.note(game.bracket.lower, game.bracket.upper)
    y[kept] = (game.bracket.below if game.ray is None else game.ray)[: len(sizes)] / sizes
    if math.isinf(game.bracket.upper):
        return Attempt(None, y, game.rounds)
    x[useful] = np.minimum(game.bracket.above / prices, caps[useful])
    return Attempt(x, y, game.rounds)
