"""The linear system of a Newton step: M dx - G dz = r and G'dx = g, with M the Schur complement."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from hedgerow.core.arrays import Floats
from hedgerow.sdp.dependence import dependence
from hedgerow.sdp.layout import Layout
from hedgerow.sdp.schur import Schur


class BreakdownError(Exception):
    """Rounding has left no way on."""


class NewtonSystem:
    """Redundant variables stay at zero, as do the multipliers of redundant equations.

    Attributes:
        variables, equations: The dependences among each. A conflict there is a ray.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout, self._schur, count = layout, Schur(layout), len(layout.c)
        self.variables = dependence(
            sparse.hstack([layout.A, layout.G], format="csr") if len(layout.h) else layout.A, layout.c
        )
        self.equations = dependence(layout.G.T.tocsr(), layout.h)
        self._idle, self._binding = np.flatnonzero(self.variables.redundant), ~self.equations.redundant
        self._G = layout.G[:, self._binding]
        self._pulls = sparse.triu(self._G @ self._G.T, format="coo")
        # Where factorising is most of the work, single precision halves it, and a few more steps restore the rest.
        single = count > 400 and count**3 > 20 * float((layout.orders**3).sum())
        self._matrix: NDArray[Any] = np.empty((count, count), np.float32 if single else np.float64)
        self._damping = 0.0

    def factorise(self, Y: Floats, Z: Floats) -> None:
        self._point = Y, Z
        while not self._factorised():
            if self._matrix.dtype == np.float32:
                self._matrix = np.empty(self._matrix.shape)
            elif self._damping < 1e-6:
                self._damping = max(10 * self._damping, 1e-15)
            else:
                raise BreakdownError
        if self._G.shape[1]:
            across = self._G.toarray().astype(self._matrix.dtype)
            across[self._idle] = 0.0
            half = linalg.solve_triangular(self._matrix.T, across, lower=True, check_finite=False).astype(np.float64)
            inner = half.T @ half
            self._inner, failed = linalg.lapack.dpotrf(inner + 1e-14 * np.diag(inner.diagonal()))
            if failed:
                raise BreakdownError

    def _factorised(self) -> bool:
        matrix, pulls = self._matrix, self._pulls
        self._schur.fill(*self._point, matrix)
        diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
        # A multiple of G G' changes no solution, and makes the matrix definite.
        self._weight = (float(np.median(diagonal[pulls.row])) or 1.0) / pulls.data.max() if pulls.nnz else 0.0
        matrix[pulls.row, pulls.col] += self._weight * pulls.data
        matrix[self._idle], matrix[:, self._idle] = 0.0, 0.0
        diagonal[self._idle] = 1.0
        diagonal *= 1 + self._damping
        factor = linalg.get_lapack_funcs("potrf", (matrix,))
        return not len(matrix) or (
            not factor(matrix.T, lower=True, clean=False, overwrite_a=True)[1] and bool(np.isfinite(diagonal).all())
        )

    def _divide(self, right: Floats) -> Floats:
        if not (size := np.abs(right).max(initial=0)):
            return np.zeros(len(right))
        scaled, solve = (right / size).astype(self._matrix.dtype), linalg.get_blas_funcs("trsv", (self._matrix,))
        scaled[self._idle] = 0.0
        solved: Floats = solve(self._matrix.T, solve(self._matrix.T, scaled, lower=True), lower=True, trans=True)
        return float(size) * solved.astype(np.float64)

    def _roughly(self, r: Floats, g: Floats) -> tuple[Floats, Floats]:
        dz = np.zeros(len(g))
        if self._G.shape[1]:
            r = r + self._weight * (self._G @ g[self._binding])
            dz[self._binding] = linalg.lapack.dpotrs(self._inner, g[self._binding] - self._G.T @ self._divide(r))[0]
            r = r + self._layout.G @ dz
        return self._divide(r), dz

    def solve(self, r: Floats, g: Floats, tolerance: float) -> tuple[Floats, Floats]:
        """In single precision, refine until r is met within `tolerance`, or else go over to double for good."""
        layout, (Y, Z), (dx, dz), error = self._layout, self._point, self._roughly(r, g), np.inf
        while self._matrix.dtype == np.float32:
            left = r - layout.A @ layout.cone.triple([(Y, layout.A_transposed @ dx)], Z, sampled=True) + layout.G @ dz
            left[self._idle] = 0.0
            before, error = error, float(np.linalg.norm(left))
            if not error < before / 3:
                self._matrix = np.empty(self._matrix.shape)
                self.factorise(Y, Z)
                return self._roughly(r, g)
            more = self._roughly(left, g - layout.G.T @ dx)
            dx, dz = dx + more[0], dz + more[1]
            if error <= tolerance:
                break
        return dx, dz
