"""Any number of small blocks in one call. An entry of a diagonal block is a block of order 1."""

import math

import numpy as np
from numpy.typing import NDArray

from hedgerow.core.arrays import Floats
from hedgerow.core.jit import allocating_jit, jit, step
from hedgerow.sdp.cones.group import Pairs

LARGEST = 56
Orders = NDArray[np.int64]


@step
def _cholesky(lower: Floats, n: int) -> bool:
    """In place, on the lower triangle of a flat block."""
    for i in range(n):
        row = lower[i * n : i * n + n]
        for j in range(i + 1):
            other, rest = lower[j * n : j * n + n], row[j]
            for k in range(j):
                rest -= row[k] * other[k]
            if j == i and not 0 < rest < math.inf:
                return False
            row[j] = math.sqrt(rest) if j == i else rest / other[j]
    return True


@jit
def _factor_all(orders: Orders, lower: Floats) -> bool:
    start = 0
    for n in orders:
        if not _cholesky(lower[start : start + n * n], n):
            return False
        start += n * n
    return True


@step
def _add(target: Floats, factor: float, source: Floats) -> None:
    for k in range(len(source)):
        target[k] += factor * source[k]


@jit
def _invert_all(orders: Orders, lower: Floats, out: Floats, work: Floats) -> None:
    start = 0
    for n in orders:
        own, inverse = lower[start : start + n * n], out[start : start + n * n]
        work[: n * n], inverse[:] = 0.0, 0.0
        for i in range(n):  # row i of the factor's inverse, and its share of the block's
            row, scale = work[i * n : i * n + i + 1], 1 / own[i * n + i]
            for k in range(i):
                _add(row, -scale * own[i * n + k], work[k * n : k * n + k + 1])
            row[i] = scale
            for k in range(i + 1):
                _add(inverse[k * n :], row[k], row)
        start += n * n


@step
def _inside(point: Floats, move: Floats, length: float, n: int, work: Floats) -> bool:
    for k in range(n * n):
        work[k] = point[k] + length * move[k]
    return _cholesky(work, n)


@jit
def _reach_all(orders: Orders, point: Floats, move: Floats, limit: float, halvings: int, work: Floats) -> float:
    """Most blocks allow the step that the others have left, and one factorisation shows that."""
    start = 0
    for n in orders:
        own, change = point[start : start + n * n], move[start : start + n * n]
        if not _inside(own, change, limit, n, work):
            low = limit / 2
            while low > 1e-14 and not _inside(own, change, low, n, work):
                limit, low = low, low / 2
            for _ in range(halvings):
                middle = (low + limit) / 2
                low, limit = (middle, limit) if _inside(own, change, middle, n, work) else (low, middle)
            limit = low
        start += n * n
    return limit


@allocating_jit
def _add_products(orders: Orders, left: Floats, right: Floats, out: Floats, symmetric: bool) -> None:
    start, work = 0, np.empty(LARGEST * LARGEST)
    for n in orders:
        one, other = left[start : start + n * n].reshape(n, n), right[start : start + n * n].reshape(n, n)
        product, total = work[: n * n].reshape(n, n), out[start : start + n * n].reshape(n, n)
        if n > 5:
            np.dot(one, other, product)
        else:
            product[:] = 0.0
            for i in range(n):
                for k in range(n):
                    _add(product[i], one[i, k], other[k])
        for i in range(n):
            for k in range(n):
                total[i, k] += (product[i, k] + product[k, i]) / 2 if symmetric else product[i, k]
        start += n * n


class SmallBlocks:
    def __init__(self, orders: Orders) -> None:
        self._orders, self.size, self._work = orders, int(orders @ orders), np.empty(LARGEST * LARGEST)
        places = np.arange(orders.sum()) - (orders.cumsum() - orders).repeat(orders)
        self._diagonal = ((orders**2).cumsum() - orders**2).repeat(orders) + places * (orders + 1).repeat(orders)

    def identity(self) -> Floats:
        return np.bincount(self._diagonal, minlength=self.size).astype(np.float64)

    def factor(self, point: Floats) -> Floats | None:
        lower = point.copy()
        return lower if _factor_all(self._orders, lower) else None

    def log_det(self, factor: Floats) -> float:
        return 2 * float(np.log(factor[self._diagonal]).sum())

    def invert(self, factor: Floats, out: Floats) -> None:
        _invert_all(self._orders, factor, out, self._work)

    def reach(self, point: Floats, factor: Floats, move: Floats, limit: float, rough: bool) -> float:
        return _reach_all(self._orders, point, move, limit, 6 if rough else 9, self._work)

    def triple(self, pairs: Pairs, last: Floats, out: Floats, sampled: bool) -> None:
        inner, out[:] = np.zeros(self.size), 0.0
        for pair in pairs:
            _add_products(self._orders, *pair, inner, False)
        _add_products(self._orders, inner, last, out, True)
