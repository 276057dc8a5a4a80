"""One large block, through LAPACK. Its moves are often sparse, and few of its entries meet a constraint."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from hedgerow.core.arrays import Floats
from hedgerow.core.jit import allocating_jit, jit, step
from hedgerow.core.weights import dot
from hedgerow.sdp.cones.group import Pairs

# A dense product does about this many times the operations of a sparse one in the same time.
_DENSE_SPEED = 8
_TILE = 16


@jit
def _symmetrise(matrix: Floats, lower_share: float) -> None:
    """In tiles, so that both triangles stay in the cache."""
    n = len(matrix)
    for top in range(0, n, _TILE):
        for left in range(0, top + 1, _TILE):
            for i in range(top, min(top + _TILE, n)):
                for j in range(left, min(left + _TILE, i)):
                    matrix[i, j] = matrix[j, i] = lower_share * matrix[i, j] + (1 - lower_share) * matrix[j, i]


@jit
def _add_sparse_product(few: Floats, full: Floats, out: Floats) -> bool:
    """Add `few` times `full`, unless a dense product would be quicker."""
    n, filled = len(few), 0
    for i in range(0, n, 4):
        for k in range(n):
            filled += few[i, k] != 0
    if 4 * filled * _DENSE_SPEED > n * n:
        return False
    for i in range(n):
        row = out[i]
        for k in range(n):
            if few[i, k] != 0:
                factor, other = few[i, k], full[k]
                for j in range(n):
                    row[j] += factor * other[j]
    return True


@jit
def _sample(transposed: Floats, last: Floats, cells: NDArray[np.int64], columns: Floats, out: Floats) -> None:
    """Some cells, in rising order, of the product of `transposed`'s transpose and `last`."""
    n, held = len(last), -1
    for cell in cells:
        i, j = cell // n, cell % n
        if i // _TILE != held:
            held = i // _TILE
            for k in range(n):
                for lane in range(min(_TILE, n - held * _TILE)):
                    columns[lane, k] = transposed[k, held * _TILE + lane]
        out[i, j] = dot(columns[i % _TILE], last[j])


@step
def _least_of_tridiagonal(along: Floats, norms: Floats, low: float, high: float) -> float:
    for _ in range(25):
        middle, pivot = (low + high) / 2, 1.0
        for k in range(len(along)):
            pivot = along[k] - middle - norms[k] ** 2 / pivot
            if pivot <= 0:
                break
        low, high = (middle, high) if pivot > 0 else (low, middle)
    return low


@allocating_jit
def _least_ratio(lower: Floats, move: Floats, start: Floats, floor: float, tolerance: float) -> float:
    """Lanczos's estimate of the least eigenvalue of L^-1 `move` L^-T. Above -`floor`, precision is of no use."""
    n, most = len(start), 40
    now, last, work, along, norms = start.copy(), np.zeros(n), np.empty(n), np.empty(most), np.zeros(most + 1)
    least, low, settled = math.inf, 0.0, 0
    for k in range(most):
        work[:] = now
        for i in range(n - 1, -1, -1):
            work[i] /= lower[i, i]
            factor, row = work[i], lower[i]
            for j in range(i):
                work[j] -= factor * row[j]
        image = np.dot(move, work)
        for i in range(n):
            image[i] = (image[i] - dot(lower[i, :i], image[:i])) / lower[i, i]
        along[k] = dot(image, now)
        image -= along[k] * now + norms[k] * last
        norms[k + 1] = math.sqrt(dot(image, image))
        low = min(low, along[k] - norms[k] - norms[k + 1])
        before, least = least, _least_of_tridiagonal(along[: k + 1], norms, low, min(least, along[k]))
        settled = settled + 1 if before - least < tolerance * max(-least, floor) else 0
        if settled > 1 or not norms[k + 1] > 1e-9 * floor:
            break
        now, last = image / norms[k + 1], now
    return least


class LargeBlock:
    """`cells` are those that some constraint has an entry in."""

    def __init__(self, order: int, cells: NDArray[np.int64]) -> None:
        self._shape, self.size = (order, order), order * order
        self._cells = cells if len(cells) * _DENSE_SPEED < self.size else None
        start = np.random.default_rng(0).standard_normal(order)
        self._start, self._inner = start / np.linalg.norm(start), np.empty(self._shape)

    def identity(self) -> Floats:
        return np.eye(self._shape[0]).ravel()

    def factor(self, point: Floats) -> Floats | None:
        # To LAPACK, which goes by columns, this is the upper triangle.
        upper, failed = lapack.dpotrf(point.reshape(self._shape).T, lower=False, clean=False)
        return None if failed or not np.isfinite(upper[-1, -1]) else upper.T

    def log_det(self, factor: Floats) -> float:
        return 2 * float(np.log(factor.diagonal()).sum())

    def invert(self, factor: Floats, out: Floats) -> None:
        inverse = out.reshape(self._shape)
        inverse[:] = factor
        lapack.dpotri(inverse.T, lower=False, overwrite_c=True)
        _symmetrise(inverse, 1.0)

    def reach(self, point: Floats, factor: Floats, move: Floats, limit: float, rough: bool) -> float:
        least = _least_ratio(factor, move.reshape(self._shape), self._start, 1 / limit, 3e-2 if rough else 2e-3)
        return 1 / max(-least, 1 / limit)

    def triple(self, pairs: Pairs, last: Floats, out: Floats, sampled: bool) -> None:
        inner, last, result = self._inner, last.reshape(self._shape), out.reshape(self._shape)
        inner[:] = 0.0
        for full, few in ((one.reshape(self._shape), other.reshape(self._shape)) for one, other in pairs):
            if not _add_sparse_product(few, full, inner):
                blas.dgemm(1.0, full.T, few.T, 1.0, inner.T, overwrite_c=True)
        if sampled and self._cells is not None:
            _sample(inner, last, self._cells, np.empty((_TILE, len(last))), result)
        else:
            blas.dgemm(1.0, inner.T, last.T, 0.0, result.T, overwrite_c=True)
            if not sampled:
                _symmetrise(result, 0.5)
