"""What the two Newton methods return."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hedgerow.core.errors import InputError
from hedgerow.core.solution import Solution
from hedgerow.sdp.checks import Evaluator
from hedgerow.sdp.problem import SemidefiniteProgram


def as_program(problem: Any) -> SemidefiniteProgram:
    if not isinstance(problem, SemidefiniteProgram):
        raise InputError(
            f"the problem must come from read_sdpa or SemidefiniteProgram.of, not be a {type(problem).__name__}"
        )
    return problem


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class SdpSolution(Solution):
    """`primal` is x, and `dual` a list of the blocks of Y.

    If the status is "infeasible" there is only `dual`, and if it is "unbounded" only `primal`: the ray.

    Attributes:
        dimacs: The six errors of the DIMACS challenge; None with a ray.
    """

    kind = "sdp"
    outcomes = ("solved", "stopped", "infeasible", "unbounded")

    method: str
    dimacs: tuple[float, ...] | None

    @classmethod
    def restored(cls, fields: dict[str, Any]) -> Self:
        points: dict[str, Any] = {
            "primal": None if fields["primal"] is None else np.array(fields["primal"], float),
            "dual": None if fields["dual"] is None else [np.array(block, float) for block in fields["dual"]],
            "dimacs": fields["dimacs"] and tuple(map(float, fields["dimacs"])),
        }
        return cls(**fields | points)

    def pose(self, problem: Any) -> SemidefiniteProgram:
        return as_program(problem)

    def _holds(self, problem: SemidefiniteProgram) -> bool:
        evaluator, claim = Evaluator(problem), (self.lower, self.upper, self.value)
        if self.status == "infeasible":
            return claim == (math.inf,) * 3 and evaluator.is_dual(self.dual) and evaluator.proves_infeasible(self.dual)
        if self.status == "unbounded":
            shaped = claim == (-math.inf, math.inf, -math.inf) and evaluator.is_primal(self.primal)
            return shaped and evaluator.proves_unbounded(self.primal)
        if not (evaluator.is_primal(self.primal) and evaluator.is_dual(self.dual)):
            return False
        found = evaluator.measure(self.primal, self.dual)
        same_errors = np.shape(self.dimacs or ()) == (6,) and np.allclose(
            self.dimacs or (), found.errors, 0.01, 1e-9 + found.rounding
        )
        return bool(same_errors and np.allclose(claim, found[:3], rtol=1e-11, atol=found.rounding))
