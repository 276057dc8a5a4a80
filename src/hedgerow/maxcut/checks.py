"""Checking cuts and bounds against the graph. Nothing here is shared with the solver."""

from typing import Any

import numpy as np
from scipy import sparse

from hedgerow.core.checks import agrees
from hedgerow.core.definiteness import is_semidefinite


def is_finite(points: Any, size: int, dimensions: int) -> bool:
    return not size or (np.ndim(points) == dimensions and len(points) == size and bool(np.isfinite(points).all()))


def is_worth(claimed: float, weights: Any, vectors: Any) -> bool:
    """Whether it is the sum of w |u - v|^2 / 4 over the edges. A cut is one column of +1 and -1."""
    edges = sparse.triu(weights)
    terms = edges.data * sum(np.square(column[edges.row] - column[edges.col]) for column in vectors.T) / 4
    # Between unit vectors, rounding is relative to the weight and not to the distance.
    return agrees(claimed, terms.sum(), np.abs(terms).sum() + (vectors.shape[1] > 1) * np.abs(edges.data).sum())


def is_dual_feasible(weights: Any, y: Any) -> bool:
    """Whether Diag(y) - L / 4 is positive semidefinite, with L the Laplacian."""
    return is_finite(y, weights.shape[0], 1) and (
        not len(y) or is_semidefinite(weights + sparse.diags_array(4 * y - weights.sum(axis=1)))
    )


def bounds_cuts(upper: float, weights: Any, y: Any, integral: bool, size: float = 0.0) -> bool:
    """Whether `upper` is the sum of a feasible y, rounded down if cuts are whole numbers."""
    if not is_dual_feasible(weights, y):
        return False
    size += np.abs(y).sum()
    return agrees(upper, np.floor(y.sum() + min(1e-13 * np.abs(y).sum(), 0.25)) if integral else y.sum(), size)


def is_optimal(lower: float, upper: float, integral: bool, size: float) -> bool:
    return upper - lower < 0.5 if integral else upper - lower <= 2e-8 * size
