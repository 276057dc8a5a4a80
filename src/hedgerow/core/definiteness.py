"""Whether a sparse symmetric matrix is positive semidefinite. This is for `verify`, and no solver uses it."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

# The largest band that is factorised: 1 GB, and about a minute.
_MOST_CELLS = 2**27
# As a share of each row's size.
_TOLERANCE = 1e-12


def is_dominant(matrix: Any) -> bool:
    """Whether each diagonal entry is as large as the rest of its row, which is enough."""
    return bool((2 * matrix.diagonal() >= abs(matrix).sum(axis=1) * (1 - _TOLERANCE)).all())


def is_semidefinite(matrix: Any) -> bool:
    if is_dominant(matrix):
        return True
    sizes = abs(matrix).sum(axis=1)
    scale = sparse.diags_array(np.where(sizes > 0, sizes, 1) ** -0.5)
    scaled = (scale @ matrix @ scale + _TOLERANCE * sparse.eye_array(len(sizes))).tocsr()
    order = reverse_cuthill_mckee(scaled, symmetric_mode=True)
    lower = sparse.tril(scaled[order][:, order])
    width = int((lower.row - lower.col).max()) + 1
    if width * len(order) > _MOST_CELLS:
        return _resists_chebyshev(scaled)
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
