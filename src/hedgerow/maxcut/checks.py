"""Checking cuts and bounds against the graph. Nothing here is shared with the solver."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

# The largest band that is factorised: 1 GB, and about a minute.
_MOST_CELLS = 2**27
_TOLERANCE = 1e-10


def agrees(claimed: float, computed: float, weights: Any, rounding: float = 0.0) -> bool:
    return bool(abs(claimed - computed) <= 1e-12 * abs(weights).sum() + rounding)


def is_finite(points: Any, size: int, dimensions: int) -> bool:
    return np.ndim(points) == dimensions and len(points) == size and bool(np.isfinite(points).all())


def value_of(weights: Any, vectors: Any) -> float:
    """The sum of w (1 - <u, v>) / 2 over the edges. A cut is one column of +1 and -1."""
    return float(weights.sum() - sum(column @ (weights @ column) for column in vectors.T)) / 4


def is_dual_feasible(weights: Any, y: Any) -> bool:
    """Whether Diag(y) - L / 4 is positive semidefinite, with L the Laplacian."""
    if not is_finite(y, weights.shape[0], 1):
        return False
    diagonal, strengths = 4 * y - weights.sum(axis=1), abs(weights).sum(axis=1)
    if (diagonal >= strengths * (1 - _TOLERANCE)).all():  # diagonally dominant
        return True
    joined = strengths > 0
    scale = sparse.diags_array(strengths[joined] ** -0.5)
    slack = (
        scale @ (weights + sparse.diags_array(diagonal + _TOLERANCE * strengths))[joined][:, joined] @ scale
    ).tocsr()
    if (y[~joined] < 0).any():
        return False
    order = reverse_cuthill_mckee(slack, symmetric_mode=True)
    lower = sparse.tril(slack[order][:, order])
    width = int((lower.row - lower.col).max()) + 1
    if width * len(order) > _MOST_CELLS:
        return _resists_chebyshev(slack)
    band = np.zeros((width, len(order)), order="F")
    band[lower.row - lower.col, lower.col] = lower.data
    return bool(linalg.lapack.dpbtrf(band, lower=True, overwrite_ab=True)[1] == 0)


def _resists_chebyshev(matrix: Any) -> bool:
    """Chebyshev's polynomials stay within 1 on the spectrum of a semidefinite matrix, and soar to the left of it."""
    half = abs(matrix).sum(axis=1).max() / 2
    last = np.random.default_rng().standard_normal(matrix.shape[0])
    limit, now = 1.001 * np.linalg.norm(last), last - matrix @ last / half
    for _ in range(int(np.clip(4e9 / matrix.nnz, 400, 10_000))):
        last, now = now, 2 * (now - matrix @ now / half) - last
        if not np.linalg.norm(now) <= limit:
            return False
    return True


def is_integral(numbers: Any) -> bool:
    return bool((numbers == np.rint(numbers)).all())


def bounds_cuts(upper: float, weights: Any, y: Any, integral: bool, rounding: float = 0.0) -> bool:
    """Whether `upper` is the sum of a feasible y, rounded down if cuts are whole numbers."""
    if not is_dual_feasible(weights, y):
        return False
    return agrees(upper, np.floor(y.sum() + 1e-12 * abs(weights).sum()) if integral else y.sum(), weights, rounding)
