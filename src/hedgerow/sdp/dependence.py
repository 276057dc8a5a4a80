"""Rows of a sparse matrix that are combinations of the others."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from hedgerow.core.arrays import Floats, Mask


class Dependence(NamedTuple):
    """`conflict`, if there is one, combines the rows to zero but their right-hand sides to 1."""

    redundant: Mask
    conflict: Floats | None


def dependence(rows: sparse.csr_array, sides: Floats) -> Dependence:
    redundant, suspects = np.zeros(len(sides), bool), np.arange(len(sides))
    # A row with a column to itself is in no combination, and that is most rows.
    while len(suspects):
        own = rows[suspects]
        alone = np.bincount(own.indices)[own.indices] == 1
        cleared = np.unique(np.arange(len(suspects)).repeat(np.diff(own.indptr))[alone])
        suspects = np.delete(suspects, cleared)
        if len(cleared) <= len(suspects) // 10:
            break
    if not len(suspects):
        return Dependence(redundant, None)
    own = rows[suspects]
    norms = sparse.linalg.norm(own, axis=1)
    norms[norms == 0] = 1.0
    own = sparse.diags_array(1 / norms) @ own
    own = own.toarray() if 8 * own.nnz > np.prod(own.shape) else own
    gram = own @ own.T
    upper, order, rank, _ = linalg.lapack.dpstrf(gram if isinstance(gram, np.ndarray) else gram.toarray(), tol=1e-10)
    if rank == len(suspects):
        return Dependence(redundant, None)
    null = np.zeros((len(suspects), len(suspects) - rank))
    null[order - 1] = np.vstack(
        [-linalg.solve_triangular(upper[:rank, :rank], upper[:rank, rank:]), np.eye(null.shape[1])]
    )
    # The Gram matrix squares small differences, so the rows themselves have the last word.
    lengths = np.array([np.linalg.norm(own.T @ column) for column in null.T])
    exact = lengths <= 1e-10 * np.abs(null).max(axis=0)
    redundant[suspects[order[rank:][exact] - 1]] = True
    scaled, null = sides[suspects] / norms, null[:, exact]
    clashes = scaled @ null
    if not (np.abs(clashes) > 1e-8 * np.abs(scaled).max() * np.abs(null).sum(axis=0)).any():
        return Dependence(redundant, None)
    conflict = np.zeros(len(sides))
    conflict[suspects] = null @ clashes / (clashes @ clashes) / norms
    return Dependence(redundant, conflict)
