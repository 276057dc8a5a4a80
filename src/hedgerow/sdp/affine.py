"""The dual's equations, on the cells that the problem's matrices use, and repairing a matrix that misses them."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from hedgerow.core.adjacency import Adjacency, edge_products
from hedgerow.core.arrays import Floats, totals_by
from hedgerow.sdp.problem import SemidefiniteProgram


class Equations:
    """A Y = c, with rows of length 1. A matrix is given by its diagonal and then its other cells, as in `pattern`.

    Attributes:
        to_identity: The combination of the constraints that is nearest to the identity.
        pinned: The constraints that just fix one diagonal entry at a positive value.
    """

    def __init__(self, problem: SemidefiniteProgram) -> None:
        self.order, (matrix, row, column, value) = problem.order, problem.entries.mirrored()
        keys, places = np.unique((row * self.order + column)[row != column], return_inverse=True)
        cells = row.copy()
        cells[row != column] = self.order + places
        self.pattern = Adjacency.of(
            sparse.csr_array((np.ones(len(keys)), np.divmod(keys, self.order)), (self.order,) * 2)
        )
        norms = np.sqrt(totals_by(matrix, value**2, len(problem.c) + 1))[1:]
        self.scales: Floats = np.where(norms > 0, norms, 1.0)
        table = sparse.csr_array(
            (value / np.append(1, self.scales)[matrix], (matrix, cells)), (len(norms) + 1, self.order + len(keys))
        )
        self.constant, self.A, self.c = table[[0]].toarray().ravel(), table[1:], problem.c / self.scales
        self._gram = splu((self.A @ self.A.T + 1e-13 * sparse.eye_array(len(norms))).tocsc(), "MMD_AT_PLUS_A", 0.0)
        self._identity = np.append(np.ones(self.order), np.zeros(len(keys)))
        self.to_identity, self._centre = self.solve(self.A @ self._identity), self.A.T @ self.solve(self.c)
        single = np.flatnonzero(np.diff(self.A.indptr) == 1)
        self.pinned = single[self.A.data[self.A.indptr[single]] * self.c[single] > 0]

    def solve(self, right: Floats) -> Floats:
        """With A A'."""
        rough = self._gram.solve(right)
        return np.asarray(rough + self._gram.solve(right - self.A @ (self.A.T @ rough)))

    @property
    def fixes_the_trace(self) -> bool:
        return bool(np.abs(self.A.T @ self.to_identity - self._identity).max() < 1e-12)

    def are_met_by(self, cells: Floats) -> bool:
        return bool(np.abs(self.A @ cells - self.c).max() <= 1e-9 * np.abs(self.c).max())

    @property
    def conflict(self) -> bool:
        return not self.are_met_by(self._centre)

    def split(self, cells: Floats) -> tuple[Adjacency, Floats]:
        return self.pattern._replace(weights=cells[self.order :]), cells[: self.order]

    def cells_of(self, factor: Floats) -> Floats:
        return np.append(np.einsum("ij,ij->i", factor, factor), edge_products(self.pattern, factor))

    def _dominance(self, cells: Floats) -> Floats:
        return cells[: self.order] - self.pattern.row_sums(np.abs(cells[self.order :]))

    def repaired(self, factor: Floats) -> tuple[Floats, Floats, float] | None:
        """V and a diagonally dominant R such that V V' + R meets the equations, and its value; or else None.

        Rows of V are scaled to meet the pinned entries. What is still wrong is projected away, and just enough of the
        least solution is mixed in to make that correction dominant.
        """
        rows, factor = self.A.indices[self.A.indptr[self.pinned]], factor.copy()
        factor[rows] *= np.sqrt(np.abs(self.c[self.pinned]) / np.square(factor[rows]).sum(axis=1))[:, None]
        cells = self.cells_of(factor)
        correction = self.A.T @ self.solve(self.c - self.A @ cells)
        lacking, spare = -self._dominance(correction), self._dominance(self._centre)
        if not self.are_met_by(cells + correction) or (spare <= 0).any():
            return None
        odds = max(float((lacking / spare).max()), 0.0) * (1 + 1e-9) + 1e-14
        rest = (correction + odds * self._centre) / (1 + odds)
        return factor / np.sqrt(1 + odds), rest, float(self.constant @ (cells / (1 + odds) + rest))
