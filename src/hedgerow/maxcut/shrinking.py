"""Two ways to a smaller graph whose cuts stand for cuts of the larger one, with values that differ by a constant."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hedgerow.core.adjacency import Adjacency, independent
from hedgerow.core.arrays import Floats, Indices, Keys, Mask
from hedgerow.core.jit import allocating_jit
from hedgerow.core.partition import root_of
from hedgerow.maxcut.replicas import Sides


def _merged(graph: Adjacency, names: Indices, signs: Sides, size: int) -> Adjacency:
    """The graph in which vertices of one name are one, each with its edges multiplied by its sign."""
    _merge(graph, names, signs, merged := Adjacency.blank(size, len(graph.ends)))
    return merged.trimmed()


@allocating_jit
def _merge(graph: Adjacency, names: Indices, signs: Sides, into: Adjacency) -> None:
    size, (starts, ends, weights) = len(into.starts) - 1, into
    first, following = np.full(size, -1, np.int32), np.empty(len(names), np.int32)
    for vertex in np.flatnonzero(signs):
        following[vertex], first[names[vertex]] = first[names[vertex]], vertex
    row, seen, filled = np.zeros(size), np.full(size, -1, np.int32), 0
    for name in range(size):
        vertex, listed = first[name], filled
        while vertex >= 0:
            for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
                other = names[graph.ends[edge]]
                if seen[other] != name:
                    seen[other], row[other], ends[listed] = name, 0.0, other
                    listed += 1
                row[other] += graph.weights[edge] * signs[vertex] * signs[graph.ends[edge]]
            vertex = following[vertex]
        for other in ends[filled:listed]:
            if other != name and row[other] != 0:
                ends[filled], weights[filled] = other, row[other]
                filled += 1
        starts[name + 1] = filled


def _triangles(neighbours: Indices, weights: Floats, size: int) -> sparse.csr_array:
    """Half of |p a + q b + r c| is a constant plus a weight for each two of the signs a, b and c that differ."""
    other, third = np.roll(weights, 1, axis=1), np.abs(np.roll(weights, 2, axis=1))
    bonds = (np.maximum(np.abs(weights - other), third) - np.maximum(np.abs(weights + other), third)) / 2
    half = sparse.csr_array((bonds.ravel(), (neighbours.ravel(), np.roll(neighbours, 1, axis=1).ravel())), (size, size))
    return half + half.T


@dataclass(frozen=True, eq=False)
class _Layer:
    """Vertices that were removed together. For each, the three neighbours that decide its side, and their weights."""

    removed: Mask
    neighbours: Indices
    weights: Floats


@allocating_jit
def _leading_edges(graph: Adjacency) -> Indices:
    """For each vertex, an entry that weighs as much as all its others together, or else -1."""
    leading = np.full(len(graph.starts) - 1, -1, np.int32)
    for vertex in range(len(leading)):
        heaviest = strength = 0.0
        for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
            strength += abs(graph.weights[edge])
            if abs(graph.weights[edge]) > heaviest:
                heaviest, leading[vertex] = abs(graph.weights[edge]), edge
        if 2 * heaviest < strength:
            leading[vertex] = -1
    return leading


class Kernel:
    """A graph without the vertices whose best side follows from a few neighbours. It keeps the best cut exactly.

    A vertex with a leading edge, as any of degree 1 or 2 has, follows that edge and hands its others to the far end.
    With `stars`, one of degree 3 gives way to a triangle: what it earns is a sum of terms for pairs of neighbours.
    Rounds of this go on until they have passed over so much `work`.
    """

    def __init__(self, graph: Adjacency, work: float, *, stars: bool) -> None:
        self._layers: list[_Layer] = []
        while graph.size:
            leading, degrees, work = _leading_edges(graph), graph.degrees, work - graph.work
            removed = independent(graph, np.flatnonzero((leading >= 0) | (degrees <= 3 * stars)))
            # Isolated vertices always go, since they have no scale to anneal at.
            if (removed.sum() <= graph.size // 100 or work < 0) and degrees.min():
                break
            graph = self._remove(graph, removed, leading[removed])
        self.graph = graph

    def _remove(self, graph: Adjacency, removed: Mask, leading: Indices) -> Adjacency:
        names, follows = np.cumsum(~removed, dtype=np.int32) - 1, leading >= 0
        present = np.arange(3) < np.where(follows, 1, graph.degrees[removed])[:, None]
        entries = (np.where(follows, leading, graph.starts[:-1][removed])[:, None] + np.arange(3))[present]
        neighbours, weights = np.zeros(present.shape, np.int32), np.zeros(present.shape)
        neighbours[present], weights[present] = names[graph.ends[entries]], graph.weights[entries]
        self._layers.append(_Layer(removed, neighbours, weights))
        size, signs = int(names[-1]) + 1, np.ones(graph.size, np.int8)
        names[removed], signs[removed] = neighbours[:, 0], -np.sign(weights[:, 0]) * follows
        rest, stars = _merged(graph, names, signs, size), present[:, 2]
        return (
            Adjacency.of(rest.matrix() + _triangles(neighbours[stars], weights[stars], size)) if stars.any() else rest
        )

    def project(self, sides: Sides) -> Sides:
        for layer in self._layers:
            sides = sides[~layer.removed]
        return sides

    def lift(self, sides: Sides) -> Sides:
        for layer in reversed(self._layers):
            larger, signs = np.empty(len(layer.removed), np.int8), 2 * np.append(sides, np.int8(0)) + 1
            larger[~layer.removed] = sides
            larger[layer.removed] = -((layer.weights * signs[layer.neighbours]).sum(axis=1) > 0).astype(np.int8)
            sides = larger
        return sides


@allocating_jit
def _blocks(graph: Adjacency, patterns: Keys, most: int) -> Indices:
    """Each vertex's block, by its lowest member, when edges join blocks if the leading cuts agree on them.

    Bit k of a pattern says that cut k differs from the first. Ever fewer cuts have to agree, until at most `most`
    blocks are left.
    """
    parents, left = np.arange(len(patterns), dtype=np.int32), len(patterns)
    for cuts in (64, 40, 24, 16, 11, 8, 6, 5, 4, 3, 2):
        mask = ~np.uint64(0) >> np.uint64(64 - cuts)
        for vertex in range(len(patterns)):
            for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
                other = int(np.int64(graph.ends[edge]))
                if other < vertex and not (patterns[vertex] ^ patterns[other]) & mask:
                    one, two = root_of(parents, vertex), root_of(parents, other)
                    parents[max(one, two)] = min(one, two)
                    left -= one != two
        if left <= most:
            break
    for vertex in range(len(parents)):
        parents[vertex] = parents[parents[vertex]]
    return parents


class Consensus:
    """A graph in which vertices are merged where the best few of some cuts agree on their edge."""

    def __init__(self, graph: Adjacency, ranked: Sides, most: int) -> None:
        self._first = ranked[:, 0].copy()
        packed = np.packbits(ranked ^ ranked[:, :1], axis=1, bitorder="little")
        roots = _blocks(graph, np.pad(packed, ((0, 0), (0, 8 - packed.shape[1]))).view("<u8").ravel(), most)
        is_root = roots == np.arange(graph.size)
        self._names = (np.cumsum(is_root, dtype=np.int32) - 1)[roots]
        self.graph = _merged(graph, self._names, 2 * self._first + 1, int(is_root.sum()))

    def lift(self, sides: Sides) -> Sides:
        """The smaller graph's cut says which blocks of the first cut to turn over."""
        return self._first ^ sides[self._names]
