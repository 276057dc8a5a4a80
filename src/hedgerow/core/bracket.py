"""The best bounds that a solver has found so far, with the points that prove them."""

import math
from typing import Any

from hedgerow.core import progress
from hedgerow.core.budget import Budget
from hedgerow.core.solution import relative_gap


class Bracket:
    """`below` proves `lower`, and `above` proves `upper`.

    The gap is that of the bounds plus `offset`, or else a share of `scale`, if there is one.
    """

    def __init__(self, budget: Budget, wanted: float, *, offset: float = 0.0, scale: float | None = None) -> None:
        self.budget, self.wanted, self._offset, self._scale = budget, wanted, offset, scale
        self.lower, self.upper = -math.inf, math.inf
        self.below: Any = None
        self.above: Any = None

    def raise_to(self, bound: float, point: Any) -> None:
        if bound > self.lower:
            self.lower, self.below = float(bound), point

    def lower_to(self, bound: float, point: Any) -> None:
        if bound < self.upper:
            self.upper, self.above = float(bound), point

    @property
    def gap(self) -> float:
        if self._scale is not None:
            return (self.upper - self.lower) / self._scale
        return relative_gap(self.lower + self._offset, self.upper + self._offset, 1e-300)

    @property
    def closed(self) -> bool:
        # The margin keeps rounding in a change of units from opening it again.
        return self.gap <= 0.999 * self.wanted

    def goes_on(self, task: str) -> bool:
        """Whether there is work left, and the budget for it. Asking also records and reports the progress."""
        self.budget.note(self.lower, self.upper)
        if self.closed or self.budget.spent:
            return False
        progress.report(task, max(self.budget.used, math.log(min(self.gap, 1.0)) / math.log(self.wanted or 1e-16)))
        return True
