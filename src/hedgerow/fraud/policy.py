"""Which transactions are worth a review: as many as a budget allows, or those whose expected loss exceeds its cost."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError, whole_number

USUAL_BUDGET = 100


@dataclass(frozen=True)
class Policy:
    """`threshold` is a probability or, given a `review_cost`, an expected loss. Alerts are at or above it."""

    budget: int | None
    review_cost: float | None
    fraud_cost: float
    threshold: float

    @classmethod
    def of(cls, budget: Any, review_cost: Any, fraud_cost: Any) -> Self:
        for name, cost in (("review_cost", 0 if review_cost is None else review_cost), ("fraud_cost", fraud_cost)):
            if not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
                raise InputError(f"{name} must be a number that is not negative, not {cost!r}")
        budget = None if budget is None else whole_number("budget", budget, least=1)
        if review_cost is not None:
            return cls(budget, float(review_cost), float(fraud_cost), float(review_cost))
        if fraud_cost:
            raise InputError("a fraud_cost is weighed against a review_cost, and none was given")
        return cls(budget or USUAL_BUDGET, None, 0.0, 0.0)

    def __str__(self) -> str:
        least = (
            f"a score of {self.threshold:.3g}"
            if self.review_cost is None
            else f"an expected loss of {self.threshold:g}"
        )
        return f"from {least}" + (f", and at most {self.budget:,} a day" if self.budget else "")

    def tuned(self, scores: Floats, days: int) -> Self:
        """With the threshold that would have spent the budget on these days' scores."""
        if self.review_cost is not None or self.budget is None:
            return self
        return replace(self, threshold=float(np.sort(scores)[-min(self.budget * days, len(scores))]))

    def expected_losses(self, scores: Floats, amounts: Floats) -> Floats:
        return scores * (np.maximum(amounts, 0) + self.fraud_cost)

    def alerts(self, scores: Floats, amounts: Floats, days: NDArray[np.int64]) -> NDArray[np.int64]:
        """The rows to review, most urgent first, and no more on one day than the budget."""
        urgency = scores if self.review_cost is None else self.expected_losses(scores, amounts)
        rows = np.flatnonzero(urgency >= self.threshold)
        rows = rows[np.lexsort((-amounts[rows], -urgency[rows]))]
        if self.budget is None:
            return rows
        places = pl.DataFrame({"day": days[rows]}).select(pl.int_range(pl.len()).over("day"))
        return rows[places.to_series().to_numpy() < self.budget]
