"""Whether a sparse matrix is positive definite: eliminate vertices of low degree, then factorise the dense core."""

import numpy as np
from scipy.linalg.lapack import dpotrf

from hedgerow.core.adjacency import Adjacency, independent
from hedgerow.core.arrays import Floats, Indices, Mask
from hedgerow.core.jit import allocating_jit

# LAPACK does about this many operations in the time that the sparse kernel takes for one entry.
_DENSE_SPEED = 120
_MOST_ENTRIES = 20_000_000


def is_definite(graph: Adjacency, diagonal: Floats, largest_core: int) -> bool | None:
    """Whether the factorisation of `diagonal` plus `graph` succeeds. None if its dense core would be too large."""
    while graph.size:
        if not (diagonal > 0).all():
            return False
        degrees = graph.degrees.astype(np.int64)
        low = np.flatnonzero(degrees <= max(degrees.mean(), 1.5 * degrees.min()))
        pivots = independent(graph, low[np.argsort(degrees[low], kind="stable")])
        entries = len(graph.ends) + int(np.square(degrees[pivots]).sum())
        saving = pivots.sum() * min(graph.size, largest_core) ** 2 / _DENSE_SPEED
        if entries > _MOST_ENTRIES or saving < entries + 20_000:
            break
        names = np.cumsum(~pivots, dtype=np.int32) - 1
        diagonal = _eliminate(graph, diagonal, pivots, names, rest := Adjacency.blank(names[-1] + 1, entries + 1))
        graph = rest.trimmed()
    if graph.size > largest_core:
        return None
    core = graph.matrix().toarray()
    np.fill_diagonal(core, diagonal)
    return not graph.size or dpotrf(core.T, lower=True, clean=False, overwrite_a=True)[1] == 0


@allocating_jit
def _eliminate(graph: Adjacency, diagonal: Floats, pivots: Mask, names: Indices, into: Adjacency) -> Floats:
    """The Schur complement of pivots that are not neighbours, and its diagonal. `names` numbers the other vertices."""
    size, (starts, ends, weights) = names[-1] + 1, into
    row, seen, rest, filled = np.zeros(len(pivots)), np.full(len(pivots), -1, np.int32), np.empty(size), 0
    for vertex in np.flatnonzero(~pivots):
        first, seen[vertex], row[vertex] = filled, vertex, diagonal[vertex]
        for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
            other, factor, start, end = graph.ends[edge], 1.0, edge, edge + np.uint32(1)
            if pivots[other]:
                factor, start, end = (
                    -graph.weights[edge] / diagonal[other],
                    graph.starts[other],
                    graph.starts[other + 1],
                )
            for entry in range(start, end):
                column = ends[filled] = graph.ends[entry]
                filled += seen[column] != vertex
                seen[column] = vertex
                row[column] += factor * graph.weights[entry]
        rest[names[vertex]], row[vertex], starts[names[vertex] + 1] = row[vertex], 0.0, filled
        for entry in range(first, filled):
            column = ends[entry]
            ends[entry], weights[entry], row[column] = names[column], row[column], 0.0
    return rest
