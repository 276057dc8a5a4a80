"""The minimum spanning tree of points, by Boruvka's method on a k-d tree.

Only distances are compared, so collinear and nearly equal points need no care. A Delaunay triangulation in floating
point does: Qhull leaves out points that are a millionth of the map apart, as the terminals of one street are.
Equal lengths go by the lower end and then the higher, which makes the tree unique.
"""

from typing import NamedTuple

import numpy as np

from hedgerow.core import progress
from hedgerow.core.arrays import Floats, Indices
from hedgerow.core.jit import allocating_jit, dense_step, jit
from hedgerow.core.partition import root_of


class _Boxes(NamedTuple):
    """A k-d tree in heap order. Node k holds `points[start[k]:end[k]]`, which the user knows by `names`."""

    points: Floats
    names: Indices
    start: Indices
    end: Indices
    low: Floats
    high: Floats


def spanning_tree(points: Floats) -> Indices:
    """The edges as pairs of rows of `points` (rows x 3), the lower first, and the shortest edge first."""
    first = _first_of_equals(points)
    distinct = first == np.arange(len(points))
    copies = np.flatnonzero(~distinct)
    edges = np.vstack([np.column_stack([first[copies], copies]), _join(_boxes(points, first[distinct]))])
    lengths = np.square(points[edges[:, 0]] - points[edges[:, 1]]).sum(axis=1)
    return edges[np.lexsort((edges[:, 1], edges[:, 0], lengths))].astype(np.int32)


def _first_of_equals(points: Floats) -> Indices:
    """Copies would all tie, and so could never be pruned from a search."""
    first = np.arange(len(points), dtype=np.int32)
    if np.diff(np.sort(points[:, 0])).all():
        return first
    order = np.lexsort(points.T)
    starts = np.flatnonzero(np.append(True, np.diff(points[order], axis=0).any(axis=1)))
    first[order] = order[starts].repeat(np.diff(starts, append=len(points)))
    return first


def _boxes(points: Floats, rows: Indices) -> _Boxes:
    from sklearn.neighbors import KDTree

    _, order, nodes, (low, high) = KDTree(points[rows], leaf_size=8).get_arrays()
    names, start, end = (part.astype(np.int32) for part in (rows[order], nodes["idx_start"], nodes["idx_end"]))
    return _Boxes(points[names], names, start, end, low.copy(), high.copy())


def _join(boxes: _Boxes) -> Indices:
    size = len(boxes.points)
    parts, edges, found = np.arange(size, dtype=np.int32), np.empty((size - 1, 2), dtype=np.int32), 0
    nearest, reach = np.arange(size, dtype=np.int32), np.zeros(size)
    while found < size - 1:
        found = _link(boxes.names, parts, _shortest_exits(boxes, parts, nearest, reach), nearest, edges, found)
        progress.report("Clustering", found / size)
    return edges


@dense_step
def _to_box(boxes: _Boxes, node: int, point: Floats) -> float:
    total = 0.0
    for axis in range(3):
        total += max(boxes.low[node, axis] - point[axis], point[axis] - boxes.high[node, axis], 0.0) ** 2
    # Summed in another order, a point's distance could fall an ulp below its box's.
    return total * (1 - 1e-15)


@dense_step
def _search(
    boxes: _Boxes, parts: Indices, owners: Indices, stack: Indices, row: int, limit: float
) -> tuple[int, float]:
    """The nearest point of another part and its squared distance; or `row` itself and `limit`, if it is further."""
    point, part, nearest, depth = boxes.points[row], parts[row], row, 1
    stack[0] = 0
    while depth:
        depth -= 1
        node = stack[depth]
        if owners[node] == part or _to_box(boxes, node, point) > limit:
            continue
        left = 2 * node + 1
        if left < len(owners):
            # The nearer child goes on top, since it tightens the limit most.
            if boxes.start[node] <= row < boxes.end[node]:
                near = left + (row >= boxes.end[left])
            else:
                near = left + (_to_box(boxes, left + 1, point) < _to_box(boxes, left, point))
            stack[depth], stack[depth + 1] = 2 * left + 1 - near, near
            depth += 2
            continue
        for other in range(boxes.start[node], boxes.end[node]):
            distance = 0.0
            for axis in range(3):
                distance += (boxes.points[other, axis] - point[axis]) ** 2
            wins_tie = nearest == row or boxes.names[other] < boxes.names[nearest]
            if parts[other] != part and (distance < limit or (distance == limit and wins_tie)):
                nearest, limit = other, distance
    return nearest, limit


@dense_step
def _rank(names: Indices, row: int, other: int) -> np.int64:
    low, high = np.int64(min(names[row], names[other])), np.int64(max(names[row], names[other]))
    return (low << 32) + high


@allocating_jit
def _shortest_exits(boxes: _Boxes, parts: Indices, nearest: Indices, reach: Floats) -> Indices:
    """For each part, the point where its shortest edge out starts; it ends at that point's `nearest`.

    `reach` is a lower bound on a point's squared distance from other parts, which can only grow as parts merge.
    """
    owners = np.empty(len(boxes.start), dtype=np.int32)  # the part that has all of a node's points, or -1
    for node in range(len(owners) - 1, -1, -1):
        inside = (
            owners[2 * node + 1 : 2 * node + 3]
            if 2 * node + 1 < len(owners)
            else parts[boxes.start[node] : boxes.end[node]]
        )
        owners[node] = inside[0] if inside.min() == inside.max() else -1
    exits, best, stack = np.full(len(parts), -1, np.int32), np.full(len(parts), np.inf), np.empty(64, np.int32)
    # Neighbours that are still outside give tight limits for free, so they go first.
    for searching in (False, True):
        for row, part in enumerate(parts):
            if (parts[nearest[row]] == part) != searching or reach[row] > best[part]:
                continue
            if searching:
                nearest[row], reach[row] = _search(boxes, parts, owners, stack, row, best[part])
            rival = exits[part]
            if nearest[row] != row and (
                reach[row] < best[part]
                or _rank(boxes.names, row, nearest[row]) < _rank(boxes.names, rival, nearest[rival])
            ):
                exits[part], best[part] = row, reach[row]
    return exits


@jit
def _link(names: Indices, parts: Indices, exits: Indices, nearest: Indices, edges: Indices, found: int) -> int:
    for row in exits:
        if row >= 0 and root_of(parts, row) != root_of(parts, nearest[row]):
            parts[root_of(parts, row)] = root_of(parts, nearest[row])
            edges[found, 0] = min(names[row], names[nearest[row]])
            edges[found, 1] = max(names[row], names[nearest[row]])
            found += 1
    for row in range(len(parts)):
        parts[row] = root_of(parts, row)
    return found
