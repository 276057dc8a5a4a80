"""What the max-cut functions return."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from hedgerow.core.checks import is_integral
from hedgerow.core.solution import Solution
from hedgerow.maxcut import checks
from hedgerow.maxcut.graph import Graph, as_graph


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Relaxation(Solution):
    """`primal` has a unit vector for each vertex, worth `lower`. `dual` is y, whose sum `upper` bounds every cut."""

    kind = "max-cut-bound"
    value_is = "the relaxation is worth"

    labels: Sequence[Any]

    def pose(self, problem: Any) -> Graph:
        return as_graph(problem).in_order_of(self.labels)

    def _holds(self, problem: Graph) -> bool:
        weights, vectors = problem.weights, self.primal
        return (
            checks.is_finite(vectors, weights.shape[0], 2)
            and np.allclose(np.linalg.norm(vectors, axis=-1) if len(vectors) else 1, 1, rtol=0, atol=1e-12)
            and self.value == self.lower
            and checks.is_worth(self.lower, weights, vectors)
            and checks.bounds_cuts(self.upper, weights, self.dual, integral=False)
        )


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Cut(Solution):
    """`primal` is +1 or -1 for each of the vertices in `labels`. `dual` is y, whose sum bounds every cut.

    Attributes:
        relaxation: The value of the vectors that were rounded.
        regime: Whether that is more than 0.8446 of the total weight. None with negative weights.
        rounding, lam: The rule, and its lambda: 1 is the hyperplane, and 0 a uniformly random cut.
        expected_cut, rounded_cut: What the rounding gives on average, and what it gave.
        expectations: Some lambdas, and the expected cut at each.
        promised_ratio: Theory's least ratio of `expected_cut` to `relaxation`. None with negative weights.
        proven_ratio: `value` over `upper`, so this cut is at least that share of the best. None if it is negative.
    """

    kind = "max-cut"
    value_is = "the cut weighs"
    bulky = ("expectations",)

    relaxation: float
    regime: Literal["light", "heavy"] | None
    rounding: str
    lam: float
    expected_cut: float
    rounded_cut: float
    promised_ratio: float | None
    proven_ratio: float | None
    labels: Sequence[Any]
    expectations: Any = ()

    @property
    def sides(self) -> dict[Any, int]:
        """+1 or -1 by vertex."""
        return dict(zip(self.labels, self.primal.tolist(), strict=True))

    def pose(self, problem: Any) -> Graph:
        return as_graph(problem).in_order_of(self.labels)

    def _holds(self, problem: Graph) -> bool:
        weights, sides, integral = problem.weights, self.primal, is_integral(problem.weights.data)
        return (
            checks.is_finite(sides, weights.shape[0], 1)
            and bool((np.abs(sides) == 1).all())
            and self.value == self.lower
            and checks.is_worth(self.lower, weights, sides[:, None])
            and checks.bounds_cuts(self.upper, weights, self.dual, integral)
            and (self.status != "solved" or checks.is_optimal(self.lower, self.upper, integral, self.upper))
            and self.proven_ratio in (None, 1 if self.value == self.upper else self.value / (self.upper or 1))
        )
