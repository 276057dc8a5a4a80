"""The paths that carry each pair's flow, and moving flow among them."""

import math
from typing import Any, NamedTuple

import numpy as np

from hedgerow.core.adjacency import Places
from hedgerow.core.arrays import Floats, Indices, Instants
from hedgerow.core.jit import allocating_jit, jit, step
from hedgerow.core.weights import decay


class Paths(NamedTuple):
    """Path p serves the pair `pairs[p]` along `arcs[starts[p]:starts[p + 1]]`, and carries `flows[p]`."""

    pairs: Indices
    starts: Instants
    arcs: Places
    flows: Floats

    @classmethod
    def none(cls) -> "Paths":
        return cls(np.zeros(0, np.int32), np.zeros(1, np.int64), np.zeros(0, np.uint32), np.zeros(0))

    def merged(self, others: list["Paths"]) -> "Paths":
        """In the order of their pairs, with repeats summed, and without those of its own that carry nothing."""
        parts = [self, *others]
        pairs, _, arcs, flows = (np.concatenate(own) for own in zip(*parts, strict=True))
        offsets = np.cumsum([0, *(len(part.arcs) for part in parts)])
        starts = np.concatenate(
            [*(part.starts[:-1] + at for part, at in zip(parts, offsets, strict=False)), offsets[-1:]]
        )
        into = Paths(np.empty_like(pairs), np.zeros_like(starts), np.empty_like(arcs), np.empty_like(flows))
        count = _merge(Paths(pairs, starts, arcs, flows), np.argsort(pairs, kind="stable"), len(self.pairs), into)
        return Paths(into.pairs[:count], into.starts[: count + 1], into.arcs[: into.starts[count]], into.flows[:count])


@jit
def _merge(paths: Paths, order: Instants, old: int, into: Paths) -> int:
    (pairs, starts, arcs, flows), count = into, 0
    for path in order:
        if path < old and paths.flows[path] <= 0:
            continue
        own, same = paths.arcs[paths.starts[path] : paths.starts[path + 1]], -1
        other = count - 1 if path >= old else -1
        while other >= 0 and pairs[other] == paths.pairs[path] and same < 0:
            same, other = other if _equal(own, arcs[starts[other] : starts[other + 1]]) else -1, other - 1
        if same >= 0:
            flows[same] += paths.flows[path]
            continue
        for place in range(len(own)):
            arcs[starts[count] + place] = own[place]
        pairs[count], flows[count], starts[count + 1] = paths.pairs[path], paths.flows[path], starts[count] + len(own)
        count += 1
    return count


@step
def _equal(left: Places, right: Places) -> bool:
    place = 0
    while len(left) == len(right) and place < len(left) and left[place] == right[place]:
        place += 1
    return place == len(left) == len(right)


@allocating_jit
def loads_of(paths: Paths, arcs: int) -> Floats:
    loads = np.zeros(arcs)
    for path in range(len(paths.flows)):
        for place in range(paths.starts[path], paths.starts[path + 1]):
            loads[paths.arcs[place]] += paths.flows[path]
    return loads


@step
def _length(paths: Paths, path: int, lengths: Floats) -> float:
    total = 0.0
    for place in range(np.uint64(paths.starts[path]), np.uint64(paths.starts[path + 1])):
        total += lengths[paths.arcs[place]]
    return total


@allocating_jit
def shortest_in_use(paths: Paths, lengths: Floats, pairs: int) -> Floats:
    shortest = np.full(pairs, np.inf)
    for path in range(len(paths.flows)):
        if paths.flows[path] > 0:
            shortest[paths.pairs[path]] = min(shortest[paths.pairs[path]], _length(paths, path, lengths))
    return shortest


@allocating_jit
def _rivals(paths: Paths) -> Instants:
    """For each pair with several paths, the first and the one after the last."""
    groups, count, first = np.empty((len(paths.pairs) // 2, 2), np.int64), 0, 0
    for path in range(1, len(paths.pairs) + 1):
        if path == len(paths.pairs) or paths.pairs[path] != paths.pairs[first]:
            if path > first + 1:
                groups[count, 0], groups[count, 1] = first, path
                count += 1
            first = path
    return groups[:count]


class Balancer:
    """An arc's length is the exponential of its entry in `logs`, which rises by its rate for each unit of flow."""

    def __init__(self, paths: Paths, logs: Floats, rates: Floats) -> None:
        scratch = np.zeros(len(logs), np.int8), np.empty((2, len(logs) + 1), np.uint32), np.empty(len(paths.flows))
        self._arguments = paths, _rivals(paths), logs, rates, np.exp(logs), scratch

    def sweep(self, least: float) -> float:
        """Move each pair's flow towards its shortest path. Returns the flow times the excess length that it found.

        An excess below `least` is left alone.
        """
        return _sweep(*self._arguments, least)


@jit
def _sweep(
    paths: Paths, groups: Instants, logs: Floats, rates: Floats, lengths: Floats, scratch: Any, least: float
) -> float:
    (marks, differing, totals), excess = scratch, 0.0
    for group in range(len(groups)):
        best = first = groups[group, 0]
        for path in range(first, groups[group, 1]):
            totals[path] = _length(paths, path, lengths)
            best = path if totals[path] < totals[best] else best
        for path in range(first, groups[group, 1]):
            waste = paths.flows[path] * (totals[path] - totals[best])
            excess += waste
            if waste > least:
                donor = paths.arcs[paths.starts[path] : paths.starts[path + 1]]
                taker = paths.arcs[paths.starts[best] : paths.starts[best + 1]]
                relieved = differing[0, : _only(donor, taker, marks, differing[0])]
                loaded = differing[1, : _only(taker, donor, marks, differing[1])]
                amount = _shift(relieved, loaded, paths.flows[path], logs, rates, lengths)
                paths.flows[path] -= amount
                paths.flows[best] += amount
    return excess


@step
def _only(own: Places, other: Places, marks: np.ndarray, space: Places) -> int:
    count = 0
    for arc in other:
        marks[arc] = 1
    for arc in own:
        space[count] = arc
        count += 1 - marks[arc]
    for arc in other:
        marks[arc] = 0
    return count


@step
def _sums(arcs: Places, rates: Floats, lengths: Floats) -> tuple[float, float]:
    total = slope = 0.0
    for arc in arcs:
        total, slope = total + lengths[arc], slope + lengths[arc] * rates[arc]
    return total, slope


@step
def _shift(relieved: Places, loaded: Places, most: float, logs: Floats, rates: Floats, lengths: Floats) -> float:
    """A Newton step for the logarithm of the two lengths' ratio, which is exact where one arc dominates each side."""
    (long, falling), (short, rising) = _sums(relieved, rates, lengths), _sums(loaded, rates, lengths)
    if long <= short:
        return 0.0
    amount = min(math.log(long / short) / (falling / long + rising / short), most) if short > 0 else most
    # A narrow arc that is short as yet could overshoot, so none may grow longer than the other side was.
    ceiling = math.log(long)
    for arc in loaded:
        if logs[arc] + amount * rates[arc] > ceiling:
            amount = max((ceiling - logs[arc]) / rates[arc], 0.0)
    for arcs, change in ((relieved, -amount), (loaded, amount)):
        for arc in arcs:
            logs[arc] += change * rates[arc]
            lengths[arc] = decay(logs[arc])
    return amount
