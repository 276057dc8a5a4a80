"""A symmetric sparse matrix without a diagonal, in the form that kernels take."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hedgerow.core.arrays import Floats, Indices, Mask
from hedgerow.core.jit import allocating_jit

# Unsigned indices spare kernels the test for a negative one.
Places = NDArray[np.uint32]


class Adjacency(NamedTuple):
    """Vertex v has the neighbours `ends[starts[v]:starts[v + 1]]`, in any order."""

    starts: Places
    ends: Places
    weights: NDArray[Any]

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Adjacency":
        starts, ends = (np.asarray(part, np.int32).view(np.uint32) for part in (matrix.indptr, matrix.indices))
        return cls(starts, ends, matrix.data)

    @classmethod
    def blank(cls, size: int, room: int) -> "Adjacency":
        """For a kernel to fill with up to `room` entries, after which it is `trimmed`."""
        return cls(np.zeros(size + 1, np.uint32), np.empty(room, np.uint32), np.empty(room))

    def trimmed(self) -> "Adjacency":
        return Adjacency(self.starts, self.ends[: self.starts[-1]], self.weights[: self.starts[-1]])

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def degrees(self) -> Indices:
        return np.diff(self.starts).view(np.int32)

    @property
    def work(self) -> int:
        """What a pass over the graph costs, in visits to an edge."""
        return len(self.ends) + 6 * self.size

    def tails(self) -> Indices:
        """The vertex that each entry belongs to."""
        return np.arange(self.size, dtype=np.int32).repeat(self.degrees)

    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array((self.weights, self.ends.view(np.int32), self.starts.view(np.int32)), (self.size,) * 2)

    def row_sums(self, values: Floats) -> Floats:
        return _row_sums(self.starts, values)


@allocating_jit
def _row_sums(starts: Places, values: Floats) -> Floats:
    sums = np.zeros(len(starts) - 1)
    for vertex in range(len(sums)):
        for edge in range(starts[vertex], starts[vertex + 1]):
            sums[vertex] += values[edge]
    return sums


@allocating_jit
def independent(graph: Adjacency, candidates: NDArray[np.int64]) -> Mask:
    """Each of the candidates in turn, unless a neighbour has been chosen."""
    chosen, barred = np.zeros(len(graph.starts) - 1, np.bool_), np.zeros(len(graph.starts) - 1, np.bool_)
    for vertex in candidates:
        neighbours = graph.ends[graph.starts[vertex] : graph.starts[vertex + 1]]
        # Where weights cancel, rounding may leave an edge in one direction only, so look both ways.
        for other in neighbours[: 0 if barred[vertex] else len(neighbours)]:
            barred[vertex] |= chosen[other]
        if not barred[vertex]:
            chosen[vertex] = True
            for other in neighbours:
                barred[other] = True
    return chosen


@allocating_jit
def edge_products(graph: Adjacency, vectors: Floats) -> Floats:
    """The inner product of each entry's two vectors."""
    products = np.empty(len(graph.ends))
    for vertex in range(len(vectors)):
        for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
            product, other = 0.0, graph.ends[edge]
            for axis in range(vectors.shape[1]):
                product += vectors[vertex, axis] * vectors[other, axis]
            products[edge] = product
    return products
