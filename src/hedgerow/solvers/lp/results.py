"""What `solve_lp` returns, and its checks, which share nothing with the solvers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow.core.checks import is_vector
from hedgerow.core.solution import Solution
from hedgerow.solvers.lp.problem import LinearProgram, as_program

# How far a constraint may be missed, as a share of the size of its terms.
TOLERANCES = {"exact": 1e-11, "tolerance": 1e-7}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class LpSolution(Solution):
    """`primal` is a feasible x, worth `value`. `dual` has each row's marginal, as in scipy, and proves the other side.

    If it is infeasible, `dual` weighs the rows into one that no x within the bounds meets. If it is unbounded, `primal`
    is a direction of endless gain from the feasible point `origin`.

    Attributes:
        method: Which ran: "multiplicative", "hedge" or "highs".
        residuals: The most by which the primal and the dual miss a constraint, as a share of its terms.
        relaxed: How many integer variables were taken as real ones.
    """

    kind = "lp"
    value_is = "the objective is"
    outcomes = ("solved", "stopped", "infeasible", "unbounded")

    method: str
    residuals: Sequence[float] = (0.0, 0.0)
    relaxed: int = 0
    origin: Any = None

    def pose(self, problem: Any) -> LinearProgram:
        return as_program(*problem) if isinstance(problem, tuple) else as_program(problem)

    def _holds(self, problem: LinearProgram) -> bool:
        tolerance, sign = TOLERANCES.get(self.proof, 0.0), problem.sign
        bound, reached = sorted([sign * self.lower, sign * self.upper])
        if self.status == "infeasible":
            return bound == sign * self.value == math.inf and proves_infeasible(problem, self.dual)
        if self.status == "unbounded":
            feasible = primal_residual(problem, np.asarray(self.origin, dtype=float)) <= tolerance
            return reached == sign * self.value == -math.inf and feasible and proves_unbounded(problem, self.primal)
        offset, holds, scale = sign * problem.offset, True, abs(problem.offset)
        if reached < math.inf:
            if not primal_residual(problem, self.primal) <= tolerance:
                return False
            terms = np.append(sign * problem.c * self.primal, offset)
            scale += np.abs(terms).sum()
            holds = sign * self.value == reached and abs(reached - terms.sum()) <= 1e-12 * np.abs(terms).sum()
        if bound > -math.inf:
            proven, size, residual = dual_bound(problem, sign * problem.c, sign * np.asarray(self.dual, dtype=float))
            holds &= residual <= tolerance and abs(bound - proven - offset) <= tolerance * (size + abs(offset))
            scale += size
        return bool(holds and (self.status != "solved" or self.gap_floor <= 1.01e-6 * scale + 1e-300))


def _worst(misses: Any, sizes: Any) -> float:
    return float((misses[misses > 0] / sizes[misses > 0]).max(initial=0.0))


def primal_residual(problem: LinearProgram, x: Any, *, direction: bool = False) -> float:
    """The most by which x misses a row. A `direction` must keep a feasible point feasible."""
    lows, highs, limits = problem.lows, problem.highs, problem.limits
    if direction:
        lows, highs, limits = np.where(np.isinf(lows), lows, 0), np.where(np.isinf(highs), highs, 0), 0 * limits
    if not is_vector(x, len(lows)) or (x < lows).any() or (x > highs).any():
        return math.inf
    misses = problem.matrix @ x - limits
    misses[problem.inequalities :] = np.abs(misses[problem.inequalities :])
    return _worst(misses, abs(problem.matrix) @ np.abs(x) + np.abs(limits))


def dual_bound(problem: LinearProgram, costs: Any, y: Any) -> tuple[float, float, float]:
    """The least of costs'x + y'(limits - matrix x) within the bounds; the size of its terms; and the residual.

    That is the largest slope that had to be taken as zero, since it leads to an infinite bound.
    """
    if not is_vector(y, len(problem.limits)) or (y[: problem.inequalities] > 0).any():
        return -math.inf, 0.0, math.inf
    slopes, sizes = costs - y @ problem.matrix, np.abs(costs) + np.abs(y) @ abs(problem.matrix)
    ends = np.where(slopes > 0, problem.lows, problem.highs)
    flat = np.isinf(ends) | (np.abs(slopes) <= 1e-14 * sizes)
    # A slope of mere rounding is taken at the bound that is nearest to zero.
    ends = np.where(flat, np.clip(0, problem.lows, problem.highs), ends)
    size = np.abs(y) @ np.abs(problem.limits) + sizes @ np.abs(ends)
    return float(y @ problem.limits + slopes @ ends), float(size), _worst(np.abs(slopes) * flat, sizes)


def proves_infeasible(problem: LinearProgram, y: Any) -> bool:
    bound, size, residual = dual_bound(problem, 0 * problem.c, y)
    return bool((problem.lows > problem.highs).any()) or (residual <= 1e-9 and bound > 1e-12 * size)


def proves_unbounded(problem: LinearProgram, ray: Any) -> bool:
    keeps_feasible = primal_residual(problem, ray, direction=True) <= 1e-9
    return keeps_feasible and bool(problem.sign * problem.c @ ray < -1e-12 * np.abs(problem.c) @ np.abs(ray))
