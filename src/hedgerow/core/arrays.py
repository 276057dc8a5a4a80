"""The arrays that kernels take."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int32]
Instants = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Keys = NDArray[np.uint64]
Mask = NDArray[np.bool_]

# A compiled loop runs unvectorised if two of its arrays start fewer than this many floats apart.
CLEARANCE = 40


def zeros_apart(*shape: int) -> Floats:
    """Zeros that no other array can lie close to, so that the allocator decides neither speed nor rounding."""
    size = math.prod(shape)
    return np.zeros(size + 2 * CLEARANCE)[CLEARANCE : CLEARANCE + size].reshape(shape)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no row of 64 bytes straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    space = np.empty(size + 64, dtype=np.uint8)
    return space[-space.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def totals_by(groups: NDArray[Any], weights: Floats, count: int = 0) -> Floats:
    """The weight of each of at least `count` groups."""
    return np.bincount(groups, weights, count).astype(np.float64, copy=False)
