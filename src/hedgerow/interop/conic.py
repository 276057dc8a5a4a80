"""A conic program, min c'x with b - A x in a product of cones, as whichever side of an SDP is smaller.

As the primal, each variable is a row of the Schur complement. But a matrix variable comes as n (n + 1) / 2 variables,
each equal to one cell of a cone. As the dual, the cones' cells are the unknowns, and only the other rows count.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError
from hedgerow.sdp.problem import Entries, Kind, SemidefiniteProgram
from hedgerow.sdp.solving import solve_sdp


class Answer(NamedTuple):
    """`z` has A'z + c = 0 and lies in the dual cone; for an infeasible problem it is a ray instead."""

    status: str
    x: Floats | None
    z: Floats | None
    solution: Any


class Cells:
    """Blocks as one vector: a matrix by the columns of its upper triangle, with sqrt 2 on the off-diagonal cells."""

    def __init__(self, blocks: list[tuple[Kind, int]]) -> None:
        self._blocks = [(kind, size) for kind, size in blocks if size] or [("zero", 0)]
        self._places = [
            np.tril_indices(size)[::-1] if kind == "semidefinite" else (np.arange(size),) * 2
            for kind, size in self._blocks
        ]
        starts = np.cumsum([0, *(size for _, size in self._blocks)])
        self._row, self._column = np.hstack(
            [np.add(own, start) for own, start in zip(self._places, starts, strict=False)]
        )
        self._weights: Floats = np.where(self._row == self._column, 1, math.sqrt(2))

    def program(self, c: Floats, constant: Floats, rows: sparse.sparray) -> SemidefiniteProgram:
        table = sparse.vstack([sparse.coo_array(constant[None]), rows], format="csr").tocoo()
        entries = Entries(
            table.row.astype(np.int64),
            self._row[table.col],
            self._column[table.col],
            table.data / self._weights[table.col],
        )
        kinds, sizes = zip(*self._blocks, strict=True)
        return SemidefiniteProgram(c, sizes, kinds, entries)

    def vector(self, blocks: list[Floats] | None) -> Floats | None:
        if blocks is None:
            return None
        return (
            np.concatenate([block[own[: block.ndim]] for block, own in zip(blocks, self._places, strict=True)])
            * self._weights
        )


@dataclass(frozen=True, eq=False)
class ConicProgram:
    """The first of `blocks` is the zero cone and the second the diagonal one, though they may be empty."""

    c: Floats
    A: sparse.csr_array
    b: Floats
    blocks: list[tuple[Kind, int]]

    def solve(self, **options: Any) -> Answer:
        vacuous = np.flatnonzero(self.b == math.inf)
        if len(vacuous) and self.blocks[0][1] <= vacuous[0] <= vacuous[-1] < self.blocks[0][1] + self.blocks[1][1]:
            kept = self.b < math.inf
            return replace(self, A=sparse.diags_array(1.0 * kept).tocsr() @ self.A, b=np.where(kept, self.b, 1)).solve(
                **options
            )
        answer = self._smaller_side(options)
        # A ray of descent says nothing of whether there is a point to start from.
        if (
            answer.status == "unbounded"
            and (plain := replace(self, c=0 * self.c)._smaller_side(options)).status == "infeasible"
        ):
            return plain
        return answer

    def _smaller_side(self, options: dict[str, Any]) -> Answer:
        if not all(np.isfinite(part).all() for part in (self.c, self.A.data, self.b)):
            raise InputError("the problem's numbers must all be finite")
        if not len(self.b):  # a program needs a block, and 0 <= 1 is harmless
            return ConicProgram(
                self.c, sparse.csr_array((1, len(self.c))), np.ones(1), [("zero", 0), ("diagonal", 1)]
            ).solve(**options)
        (rows, count), equations = self.A.shape, self.blocks[0][1]
        alone = equations + np.flatnonzero(np.diff(self.A.indptr)[equations:] == 1)
        # Matrices come last, and a variable is best tied to its cell in one.
        variables, last = np.unique(self.A.indices[self.A.indptr[alone[::-1]]], return_index=True)
        if rows + count - 2 * len(variables) < count + equations:
            return self._as_dual(variables, alone[::-1][last], options)
        cells = Cells(self.blocks)
        solution: Any = solve_sdp(cells.program(self.c, -self.b, -self.A.T), **options)
        return Answer(solution.status, solution.primal, cells.vector(solution.dual), solution)

    def _as_dual(self, variables: Any, ties: Any, options: dict[str, Any]) -> Answer:
        """The unknowns u are the cones' cells and the untied variables, with x = offset + M u."""
        (rows, count), equations = self.A.shape, self.blocks[0][1]
        free, others = np.delete(np.arange(count), variables), np.delete(np.arange(rows), ties)
        slopes, cones, offset = self.A.data[self.A.indptr[ties]], rows - equations, np.zeros(count)
        offset[variables] = self.b[ties] / slopes
        places = np.append(variables, free), np.append(ties - equations, cones + np.arange(len(free)))
        M = sparse.csr_array((np.append(-1 / slopes, np.ones(len(free))), places), (count, cones + len(free)))
        slack = sparse.csr_array((np.ones(cones), (equations + np.arange(cones), np.arange(cones))), (rows, M.shape[1]))
        cells = Cells([*self.blocks[1:], ("zero", len(free))])
        program = cells.program((self.b - self.A @ offset)[others], -(M.T @ self.c), (self.A @ M + slack)[others])
        solution: Any = solve_sdp(program, **options)
        status = {"infeasible": "unbounded", "unbounded": "infeasible"}.get(solution.status, solution.status)
        u, z = cells.vector(solution.dual), None
        if solution.primal is not None:
            z = np.zeros(rows)
            z[others] = solution.primal
            z[ties] = -(self.A.T @ z + self.c * (status != "infeasible"))[variables] / slopes
        return Answer(status, None if u is None else offset + M @ u, z, solution)
