"""What the multiplicative method returns, and its check."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from hedgerow.core.definiteness import is_dominant, is_semidefinite
from hedgerow.core.solution import Solution
from hedgerow.sdp.problem import TOLERANCE, SemidefiniteProgram, joined, on_diagonal
from hedgerow.sdp.results import as_program


def with_trace(problem: SemidefiniteProgram, trace: float | None) -> SemidefiniteProgram:
    """With one more constraint and one more row, its slack: the trace of Y is at most this."""
    if trace is None:
        return problem
    entries = joined([problem.entries, on_diagonal(len(problem.c) + 1, np.arange(problem.order + 1), 1.0)])
    return SemidefiniteProgram(np.append(problem.c, trace), (*problem.sizes, 1), (*problem.kinds, "diagonal"), entries)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class SketchedSolution(Solution):
    """`primal` is x. `dual` is [V, R], for Y = V V' + R over all the blocks; R has rows of row, column and value.

    Attributes:
        trace: The bound that was added to the problem, if any. x and Y then have one more entry and row for it.
    """

    kind = "sdp-sketch"

    method: str
    trace: float | None

    @classmethod
    def restored(cls, fields: dict[str, Any]) -> Self:
        dual = fields["dual"] and [np.array(part, float) for part in fields["dual"]]
        points: dict[str, Any] = {"primal": np.array(fields["primal"], float), "dual": dual}
        return cls(**fields | points)

    def pose(self, problem: Any) -> SemidefiniteProgram:
        return as_program(problem)

    def _holds(self, problem: SemidefiniteProgram) -> bool:
        problem, x = with_trace(problem, self.trace), self.primal
        matrix, row, column, value = problem.entries.mirrored()
        if np.shape(x) != problem.c.shape or not np.isfinite(x).all() or self.value != self.upper:
            return False
        slack = sparse.csr_array((value * np.append(-1, x)[matrix], (row, column)), (problem.order,) * 2)
        if not (abs(problem.c @ x - self.upper) <= 1e-11 * np.abs(problem.c) @ np.abs(x) and is_semidefinite(slack)):
            return False
        if self.dual is None:
            return self.lower == -math.inf
        try:
            factor, (rows, columns, numbers) = self.dual[0].reshape(problem.order, -1), self.dual[1].T
            rest = sparse.csr_array((numbers, (rows.astype(int), columns.astype(int))), slack.shape)
        except ValueError:
            return False
        rest = (rest + rest.T) / 2
        terms = value * (rest[row, column] + sum(own[row] * own[column] for own in factor.T))
        products = np.bincount(matrix, terms, len(x) + 1)
        feasible = np.linalg.norm(products[1:] - problem.c) <= TOLERANCE * problem.cost_size and is_dominant(rest)
        return bool(feasible and abs(products[0] - self.lower) <= 1e-10 * np.abs(terms[matrix == 0]).sum())
