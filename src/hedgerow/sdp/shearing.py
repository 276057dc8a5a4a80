"""A change of basis for constraints u'Yu = 0, as in graph partitioning.

Such a constraint leaves the dual no interior, and its variable must grow very large. That swamps every entry of the
slack that u touches, unless u is an axis: Cholesky's method copes with one huge diagonal entry.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hedgerow.core.arrays import Floats
from hedgerow.sdp.problem import Entries, SemidefiniteProgram, joined, on_diagonal

_MOST_SHEARS = 8


class Sheared:
    """`problem` has the matrices T'FT, with T = I - e_k w' for each such constraint. Its x is the original's."""

    def __init__(self, problem: SemidefiniteProgram) -> None:
        self.problem = problem
        self._shears: list[tuple[int, NDArray[np.int64], Floats]] = []
        entries, count = problem.entries, len(problem.c) + 1
        support = np.bincount(entries.matrix[entries.row == entries.column], minlength=count)
        full = (support > 1) & (np.bincount(entries.matrix, minlength=count) == support * (support + 1) // 2)
        for matrix in np.flatnonzero(full[1:] & (problem.c == 0))[:_MOST_SHEARS]:
            self._shear(int(matrix) + 1)

    def _shear(self, matrix: int) -> None:
        entries = self.problem.entries
        own, others = entries.take(entries.matrix == matrix), entries.take(entries.matrix != matrix)
        rows, sizes = own.row[own.row == own.column], np.abs(own.value[own.row == own.column])
        if not len(rows):
            return
        crowds = np.bincount(np.append(others.row, others.column), minlength=self.problem.order)[rows]
        axis = int(rows[np.argmin(np.where(sizes >= sizes.max() / 4, crowds, np.inf))])
        u, across = np.zeros(self.problem.order), own.take((own.row == axis) | (own.column == axis))
        u[across.row + across.column - axis] = across.value
        pivot, u = u[axis], u / u[axis]
        touching = others.take((others.row == axis) | (others.column == axis))
        fill = len(rows) * (len(touching.row) + len(rows) * np.count_nonzero(touching.row == touching.column))
        rank_one = len(own.value) == np.count_nonzero(u) * (len(rows) + 1) // 2 and np.allclose(
            own.value, pivot * u[own.row] * u[own.column], rtol=1e-14, atol=0
        )
        if rank_one and fill <= 10 * len(entries.value):
            rows = rows[rows != axis]
            self._shears.append((axis, rows, u[rows]))
            self.problem = replace(
                self.problem, entries=joined([self._turned(others), on_diagonal(matrix, axis, pivot)])
            )

    def _turned(self, entries: Entries) -> Entries:
        (axis, rows, w), order = self._shears[-1], self.problem.order
        moved = np.unique(entries.matrix[(entries.row == axis) | (entries.column == axis)])
        T = sparse.eye_array(order, format="csr") - sparse.csr_array((w, (np.full(len(w), axis), rows)), (order, order))
        parts = [entries.take(~np.isin(entries.matrix, moved))]
        for matrix in moved:
            own = entries.take(entries.matrix == matrix).mirrored()
            upper = sparse.triu(T.T @ sparse.csr_array((own.value, (own.row, own.column)), (order, order)) @ T)
            parts.append(Entries(np.full(upper.nnz, matrix), upper.row, upper.col, upper.data))
        return joined(parts)

    def restore(self, blocks: list[Floats]) -> list[Floats]:
        """The original's dual, T Y T'."""
        blocks = list(blocks)
        for axis, rows, w in reversed(self._shears):
            place = int(np.searchsorted(self.problem.starts, axis, side="right")) - 1
            Y, axis, rows = blocks[place].copy(), axis - self.problem.starts[place], rows - self.problem.starts[place]
            column = Y[axis] - w @ Y[rows]
            column[axis] -= w @ column[rows]
            Y[axis], Y[:, axis], blocks[place] = column, column, Y
        return blocks
