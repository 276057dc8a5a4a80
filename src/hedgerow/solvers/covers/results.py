"""What `set_cover` returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow.core.checks import agrees, is_integral, is_vector
from hedgerow.core.solution import Solution
from hedgerow.solvers.covers.problem import CoverProblem, as_cover


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Cover(Solution):
    """`primal` has the indices of the chosen sets. `dual` prices the elements so that no set is worth over its cost.

    `lower` is the sum of the prices, rounded up if the costs are whole. If it is infeasible, `dual` marks the elements
    that are in no set.

    Attributes:
        chosen: The chosen sets' names.
        uncovered: The names of the elements that are in no set.
    """

    kind = "set-cover"
    value_is = "the cover costs"
    outcomes = ("solved", "approximate", "infeasible")

    chosen: Sequence[Any] = ()
    uncovered: Sequence[Any] = ()

    def pose(self, problem: Any) -> Any:
        return as_cover(*problem) if isinstance(problem, tuple) else as_cover(problem)

    def _holds(self, problem: CoverProblem) -> bool:
        incidence, costs, prices, chosen = problem.incidence, problem.costs, self.dual, np.asarray(self.primal)
        if not is_vector(prices, incidence.shape[0]) or (prices < 0).any():
            return False
        if self.status == "infeasible":
            return self.lower == self.value == math.inf and prices.any() and not (prices @ incidence).any()
        if chosen.ndim != 1 or not np.isin(chosen, np.arange(len(costs))).all():
            return False
        taken = np.isin(np.arange(len(costs)), chosen)
        bound = np.ceil(prices.sum() * (1 - 1e-12)) if is_integral(costs) else prices.sum()
        return (
            bool((incidence @ taken).all() and (prices @ incidence <= costs * (1 + 1e-13)).all())
            and bool((np.diff(chosen) > 0).all())
            and self.value == self.upper
            and agrees(self.upper, float(costs @ taken), self.upper)
            and agrees(self.lower, bound, bound)
            and self.wanted_gap <= 1e-9
        )
