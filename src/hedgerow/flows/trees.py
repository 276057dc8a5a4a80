"""Shortest-path trees, one for each origin."""

from typing import NamedTuple

import numpy as np

from hedgerow.core.adjacency import Places
from hedgerow.core.arrays import Floats, Indices, Instants
from hedgerow.core.jit import allocating_jit, step
from hedgerow.flows.network import Traffic


class Roads(NamedTuple):
    """The usable arcs in the order of their tails, and the pairs in the order of their origins.

    Node v has the arcs `starts[v]:starts[v + 1]`, and `origins[k]` has the pairs `firsts[k]:firsts[k + 1]`.
    """

    starts: Places
    tails: Places
    heads: Places
    capacities: Floats
    zones: int
    origins: Indices
    firsts: Instants
    destinations: Indices
    amounts: Floats

    @classmethod
    def of(cls, traffic: Traffic) -> tuple["Roads", Instants]:
        """With the place in the network of each arc."""
        network = traffic.network
        arcs = np.flatnonzero(network.usable)
        arcs = arcs[np.argsort(network.tails[arcs], kind="stable")]
        tails, heads = network.tails[arcs].astype(np.uint32), network.heads[arcs].astype(np.uint32)
        starts = np.append(0, np.bincount(tails, minlength=len(network.nodes)).cumsum()).astype(np.uint32)
        firsts = np.flatnonzero(np.diff(traffic.origins, prepend=-1, append=-1))
        pairs = traffic.origins[firsts[:-1]], firsts, traffic.destinations, traffic.amounts
        return cls(starts, tails, heads, network.capacities[arcs], network.zones, *pairs), arcs


class Tree(NamedTuple):
    """`entries` has the arc by which each node is reached. The rest is a heap, and which nodes are `wanted`."""

    distances: Floats
    entries: Places
    wanted: Indices
    keys: Floats
    nodes: Places


@allocating_jit
def new_tree(roads: Roads) -> Tree:
    size, room = len(roads.starts) - 1, len(roads.heads) + 6
    keys = np.full(room, np.inf)
    return Tree(np.empty(size), np.empty(size, np.uint32), np.zeros(size, np.int32), keys, np.empty(room, np.uint32))


@allocating_jit
def grow(roads: Roads, k: int, lengths: Floats, tree: Tree) -> None:
    """Dijkstra's algorithm from the k-th origin, until its destinations are settled."""
    distances, entries, wanted, keys, nodes = tree
    origin, missing = roads.origins[k], roads.firsts[k + 1] - roads.firsts[k]
    for pair in range(roads.firsts[k], roads.firsts[k + 1]):
        wanted[roads.destinations[pair]] = 1
    for node in range(len(distances)):
        distances[node] = np.inf
    distances[origin], keys[0], nodes[0], size = 0.0, 0.0, origin, 1
    while size and missing:
        distance, nearest, size = keys[0], nodes[0], size - 1
        _sink(keys, nodes, size)
        if distance > distances[nearest]:
            continue
        missing -= wanted[nearest]
        if nearest >= roads.zones or nearest == origin:
            for arc in range(roads.starts[nearest], roads.starts[nearest + 1]):
                head, further = roads.heads[arc], distance + lengths[arc]
                if further < distances[head]:
                    distances[head], entries[head] = further, arc
                    _rise(keys, nodes, size, further, head)
                    size += 1
    for place in range(size):
        keys[place] = np.inf
    for pair in range(roads.firsts[k], roads.firsts[k + 1]):
        wanted[roads.destinations[pair]] = 0


@step
def _rise(keys: Floats, nodes: Places, size: int, key: float, node: int) -> None:
    place, one, two = np.uint64(size), np.uint64(1), np.uint64(2)
    while place and keys[(place - one) >> two] > key:
        parent = (place - one) >> two
        keys[place], nodes[place], place = keys[parent], nodes[parent], parent
    keys[place], nodes[place] = key, node


@step
def _sink(keys: Floats, nodes: Places, size: int) -> None:
    """Put the last entry in the first one's place. Each has four children, and the keys past the end are infinite."""
    key, node, place, one, two = keys[size], nodes[size], np.uint64(0), np.uint64(1), np.uint64(2)
    keys[size] = np.inf
    while (place << two) + one < np.uint64(size):
        first = (place << two) + one
        left = first + np.uint64(keys[first + one] < keys[first])
        right = first + two + np.uint64(keys[first + two + one] < keys[first + two])
        child = right if keys[right] < keys[left] else left
        if keys[child] >= key:
            break
        keys[place], nodes[place], place = keys[child], nodes[child], child
    if size:
        keys[place], nodes[place] = key, node


@allocating_jit
def traced(roads: Roads, k: int, tree: Tree, flows: Floats) -> tuple[Indices, Instants, Places, Floats]:
    """The tree's paths for those of the origin's pairs whose entry in `flows` is not negative."""
    origin, first, count = roads.origins[k], roads.firsts[k], 0
    pairs, starts, carried = np.empty(len(flows), np.int32), np.zeros(len(flows) + 1, np.int64), np.empty(len(flows))
    for own in range(len(flows)):
        if flows[own] >= 0:
            node, end = np.uint32(roads.destinations[first + own]), starts[count]
            while node != origin:
                node, end = roads.tails[tree.entries[node]], end + 1
            pairs[count], carried[count], starts[count + 1] = first + own, flows[own], end
            count += 1
    arcs = np.empty(starts[count], np.uint32)
    for path in range(count):
        node = np.uint32(roads.destinations[pairs[path]])
        for place in range(starts[path + 1] - 1, starts[path] - 1, -1):
            arcs[place] = tree.entries[node]
            node = roads.tails[arcs[place]]
    return pairs[:count], starts[: count + 1], arcs, carried[:count]


@allocating_jit
def joined(parts: list[tuple[Indices, Instants, Places, Floats]]) -> tuple[Indices, Instants, Places, Floats]:
    count = size = 0
    for part in parts:
        count, size = count + len(part[0]), size + len(part[2])
    pairs, starts, arcs, flows = (
        np.empty(count, np.int32),
        np.zeros(count + 1, np.int64),
        np.empty(size, np.uint32),
        np.empty(count),
    )
    count = size = 0
    for part in parts:
        for path in range(len(part[0])):
            pairs[count + path], flows[count + path] = part[0][path], part[3][path]
            starts[count + path + 1] = size + part[1][path + 1]
        for place in range(len(part[2])):
            arcs[size + place] = part[2][place]
        count, size = count + len(part[0]), size + len(part[2])
    return pairs, starts, arcs, flows


def shorter_paths(
    roads: Roads, first: int, last: int, lengths: Floats, to_beat: Floats, distances: Floats
) -> tuple[Indices, Instants, Places, Floats]:
    """For these origins, fill in each pair's distance, and return an empty path for each that is below `to_beat`."""
    packed = _packed_paths(roads, first, last, lengths, to_beat, distances)
    count = int(packed[0])
    pairs, starts, arcs = packed[1 : count + 1], packed[count + 1 : 2 * count + 2], packed[2 * count + 2 :]
    return pairs.view(np.int32), starts.astype(np.int64), arcs, np.zeros(count)


@allocating_jit
def _packed_paths(roads: Roads, first: int, last: int, lengths: Floats, to_beat: Floats, distances: Floats) -> Places:
    """The count of the paths, and then their pairs, starts and arcs."""
    tree, parts = new_tree(roads), []
    for k in range(first, last):
        grow(roads, k, lengths, tree)
        flows = np.empty(roads.firsts[k + 1] - roads.firsts[k])
        for pair in range(roads.firsts[k], roads.firsts[k + 1]):
            distances[pair] = tree.distances[roads.destinations[pair]]
            flows[pair - roads.firsts[k]] = 0.0 if distances[pair] < to_beat[pair] else -1.0
        parts.append(traced(roads, k, tree, flows))
    pairs, starts, arcs, _ = joined(parts)
    count = len(pairs)
    packed = np.empty(2 * count + 2 + len(arcs), np.uint32)
    packed[0], packed[count + 1] = count, 0
    for path in range(count):
        packed[1 + path], packed[count + 2 + path] = pairs[path], starts[path + 1]
    for place in range(len(arcs)):
        packed[2 * count + 2 + place] = arcs[place]
    return packed
