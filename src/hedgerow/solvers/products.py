"""A payoff matrix as the two products that its players need. Strategies without weight cost nothing."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hedgerow.core.adjacency import Adjacency
from hedgerow.core.arrays import Floats
from hedgerow.core.jit import allocating_jit

# Hedge's weights never reach zero, but in a mix that sums to 1 these change nothing.
NEGLIGIBLE = 1e-15
# Products wait on memory, so for a loose gap the payoffs are rounded to so many steps.
_LEVELS = 65_000


class Products(NamedTuple):
    """`of_rows(x)` is x'A, what each column concedes. `of_columns(y)` is Ay, what each row earns."""

    shape: tuple[int, int]
    of_rows: Callable[[Floats], Floats]
    of_columns: Callable[[Floats], Floats]


def dense_products(matrix: Floats, centre: float, scale: float, dtype: type) -> Products:
    """Of (matrix - centre) / scale, which is stored both ways so that either player reads whole rows.

    As int16, that must lie within 1/2 of zero.
    """
    rows: NDArray[Any] = np.empty(matrix.shape, dtype)
    columns, unit = np.empty_like(rows, shape=matrix.shape[::-1]), 1 / _LEVELS if dtype is np.int16 else 1.0
    _store(matrix, centre, 1 / (scale * unit), dtype is np.int16, rows, columns)
    share = np.float64(unit) if dtype is np.float64 else np.float32(unit)
    return Products(
        (len(rows), len(columns)), *(partial(_mix_dense, own, np.full(1, share)) for own in (rows, columns))
    )


def sparse_products(rows: sparse.csr_array, columns: sparse.csr_array) -> Products:
    """`columns` is the transpose of `rows`."""
    return Products(rows.shape, *(partial(_mix_sparse, *Adjacency.of(own), own.shape[1]) for own in (rows, columns)))


@allocating_jit
def _store(
    matrix: Floats, centre: float, factor: float, whole: bool, rows: NDArray[Any], columns: NDArray[Any]
) -> None:
    for top in range(0, len(rows), 16):
        bottom = min(top + 16, len(rows))
        for i in range(top, bottom):
            for j in range(len(columns)):
                value = (matrix[i, j] - centre) * factor
                rows[i, j] = np.rint(value) if whole else value
        for j in range(len(columns)):
            for i in range(top, bottom):
                columns[j, i] = rows[i, j]


@allocating_jit
def _mix_dense(rows: NDArray[Any], unit: NDArray[Any], weights: Floats) -> Floats:
    """Sums of four rows are taken in the type of the `unit`."""
    live, shares, count = np.zeros(len(rows) + 4, np.uint32), np.zeros(len(rows) + 4, unit.dtype), 0
    for i in range(len(rows)):
        if weights[i] > NEGLIGIBLE:
            live[count], shares[count] = i, weights[i] * unit[0]
            count += 1
    total, real = np.zeros(rows.shape[1]), unit.dtype.type
    for k in range(0, count, 4):
        a, b, c, d = rows[live[k]], rows[live[k + 1]], rows[live[k + 2]], rows[live[k + 3]]
        p, q, r, s = shares[k], shares[k + 1], shares[k + 2], shares[k + 3]
        for j in range(len(total)):
            total[j] += p * real(a[j]) + q * real(b[j]) + r * real(c[j]) + s * real(d[j])
    return total


@allocating_jit
def _mix_sparse(starts: NDArray[Any], ends: NDArray[Any], entries: Floats, width: int, weights: Floats) -> Floats:
    total = np.zeros(width)
    for i in range(len(weights)):
        weight = weights[i]
        if weight > 0:
            for entry in range(starts[i], starts[i + 1]):
                total[ends[entry]] += weight * entries[entry]
    return total
