"""`solve_lp`: choosing the method, and grading what it found."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from hedgerow.core.budget import Budget
from hedgerow.core.errors import InputError, fraction, unknown
from hedgerow.core.solution import Proof
from hedgerow.solvers.lp import highs, results
from hedgerow.solvers.lp.problem import LinearProgram, as_program
from hedgerow.solvers.lp.reduction import Attempt, Plan, by_weights
from hedgerow.solvers.lp.results import LpSolution

METHODS = ("auto", "multiplicative", "hedge", "highs")
# What HiGHS takes to start, for each entry of the matrix.
_SECONDS_TO_LOAD = 1e-6
_KINDS = {
    "multiplicative": "rows whose entries have one sign each, no equations, finite lower bounds, and either costs of "
    "at least 0 or rows that all pack",
    "hedge": "a packing program, or a covering one whose upper bounds do not matter",
}


def solve_lp(
    c: Any,
    A_ub: Any = None,
    b_ub: Any = None,
    A_eq: Any = None,
    b_eq: Any = None,
    bounds: Any = None,
    *,
    gap: float = 1e-3,
    method: str = "auto",
    seconds: float | None = None,
) -> LpSolution:
    """Minimise c'x such that A_ub x <= b_ub, A_eq x = b_eq and x is within `bounds`, as scipy's `linprog` does.

    >>> solve_lp([-3, -2], [[1, 1], [2, 1]], [4, 6]).primal.round(6)
    array([2., 2.])

    Args:
        c: The costs, or a whole program from `read_lp`.
        bounds: A pair (low, high) for all variables or for each, with None for no bound. Default: (0, None).
        gap: The relative width of the bracket.
        method: "auto" is "multiplicative" for packing and covering, and "highs" for the rest or where that stalls.
            "hedge" is the textbook rule.
        seconds: A limit on the time.
    """
    budget, gap = Budget(seconds), fraction("gap", gap)
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    problem = as_program(c, A_ub, b_ub, A_eq, b_eq, bounds)
    solution = _solve(problem, method, Plan(gap, budget, method == "hedge", 2000 if method == "auto" else 50_000))
    history = [(at, *sorted([problem.sign * low, problem.sign * high])) for at, low, high in budget.history]
    return replace(solution, seconds=budget.elapsed, history=history)


def _solve(problem: LinearProgram, method: str, plan: Plan) -> LpSolution:
    best = _graded(problem, Attempt(None, np.zeros(len(problem.limits)), 0), "highs", plan.gap)
    if (problem.lows > problem.highs).any():
        return _without_optimum(best, "infeasible", dual=np.zeros(len(problem.limits)))
    rival = _Rival(problem, plan)
    if (
        found := None
        if method == "highs"
        else by_weights(problem, plan._replace(outrun=rival) if method == "auto" else plan)
    ):
        if rival.solution:
            return rival.solution
        if found.x is None and results.proves_infeasible(problem, found.y):
            return replace(_without_optimum(best, "infeasible", dual=found.y), method="multiplicative")
        best = _graded(problem, found, "hedge" if plan.textbook else "multiplicative", plan.gap)
        if best.status == "solved" or (method != "auto" and found.x is not None):
            return best
    for strict in (False, True) if method in ("auto", "highs") else ():
        if not plan.budget.spent:
            exact = _graded(problem, found := highs.optimum(problem, plan.budget, strict=strict), "highs", plan.gap)
            best = min(best, exact, key=lambda solution: (solution.gap, solution.primal is None))
            if best.status == "solved":
                return best
            if found.x is None and (ray := _ray(best, plan.budget)):
                return ray
    if method in _KINDS and (ray := _ray(best, plan.budget)):
        return ray
    if method in _KINDS and not found:
        raise InputError(f"the {method} method needs {_KINDS[method]}; use the method auto")
    return best


class _Rival:
    """Gives HiGHS as long as the weights have taken, each time that has tripled. Hard rows need not be hard pivots."""

    def __init__(self, problem: LinearProgram, plan: Plan) -> None:
        self._problem, self._plan, self._due = problem, plan, 0.02 + _SECONDS_TO_LOAD * problem.matrix.nnz
        self.solution: LpSolution | None = None

    def __call__(self) -> bool:
        budget = self._plan.budget
        if budget.elapsed > self._due:
            found = highs.optimum(self._problem, Budget(min(budget.elapsed, budget.seconds_left), parent=budget))
            solution, self._due = _graded(self._problem, found, "highs", self._plan.gap), 3 * budget.elapsed
            self.solution = solution if solution.status == "solved" else None
        return self.solution is not None


def _ray(solution: LpSolution, budget: Budget) -> LpSolution | None:
    problem = solution.problem
    if budget.spent:
        return None
    for strict in (False, True):
        nearest = highs.least_violation(problem, budget, strict=strict)
        if results.proves_infeasible(problem, nearest.y):
            return _without_optimum(solution, "infeasible", dual=nearest.y)
        if results.primal_residual(problem, nearest.x) <= results.TOLERANCES["tolerance"]:
            ray = highs.steepest_ray(problem, budget, strict=strict)
            if results.proves_unbounded(problem, ray):
                return _without_optimum(solution, "unbounded", primal=ray, origin=nearest.x)
    return None


def _without_optimum(solution: LpSolution, status: Any, **witness: Any) -> LpSolution:
    end = solution.problem.sign * (math.inf if status == "infeasible" else -math.inf)
    fields: dict[str, Any] = {"primal": None, "dual": None, "method": "highs", "proof": "tolerance"} | witness
    return replace(solution, status=status, value=end, lower=end, upper=end, **fields)


def _graded(problem: LinearProgram, found: Attempt, method: str, gap: float) -> LpSolution:
    """Each side counts only if its point is within the tolerance."""
    sign, offset, (x, y, iterations) = problem.sign, problem.sign * problem.offset, found
    bound, size, dual_residual = results.dual_bound(problem, sign * problem.c, y)
    residuals = results.primal_residual(problem, x), dual_residual
    meets = [residual <= results.TOLERANCES["tolerance"] for residual in residuals]
    estimate = math.nan if x is None else float(sign * problem.c @ x + offset)
    reached, bound = estimate if meets[0] else math.inf, bound + offset if meets[1] else -math.inf
    size += abs(offset)
    if bound > reached + results.TOLERANCES["tolerance"] * size:
        bound = -math.inf
    worst = max([own for own, met in zip(residuals, meets, strict=True) if met], default=0.0)
    exact = worst <= results.TOLERANCES["exact"] and bound <= reached + 1e-12 * size and method != "highs"
    proof: Proof = "exact" if exact else "tolerance"
    lower, upper = sorted([sign * min(bound, reached) + 0.0, sign * reached + 0.0])
    solution = LpSolution(
        status="stopped",
        value=sign * estimate + 0.0,
        lower=lower,
        upper=upper,
        primal=x,
        dual=None if y is None else sign * y + 0.0,
        iterations=iterations,
        seconds=0.0,
        proof=proof,
        wanted_gap=gap,
        # An optimum that is a millionth of its terms counts as zero.
        gap_floor=max(1e-6 * (size + (0 if x is None else float(np.abs(problem.c) @ np.abs(x)))), 1e-300),
        method=method,
        residuals=residuals,
        relaxed=problem.relaxed,
        problem=problem,
    )
    return replace(solution, status="solved") if solution.gap <= gap else solution
