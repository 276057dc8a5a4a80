"""Completing a cover greedily, guided by the elements' prices."""

import heapq

import numpy as np

from hedgerow.core.adjacency import Adjacency
from hedgerow.core.arrays import Floats, Mask
from hedgerow.core.jit import allocating_jit, step


@allocating_jit
def greedy_cover(members: Adjacency, costs: Floats, prices: Floats, start: Mask) -> Mask:
    """Add to `start` the sets that cost least beyond the prices of the elements that they newly cover.

    With prices of zero this is the textbook rule. Sets that turn out not to be needed are dropped, the dearest first.
    """
    chosen, times = start.copy(), np.zeros(len(prices), np.int32)
    for j in range(len(costs)):
        if chosen[j]:
            _count(members, j, 1, times)
    # Scores only rise as elements are covered, so a stale one is a bound.
    queue = [(_score(members, j, costs, prices, times), j) for j in range(len(costs))]
    heapq.heapify(queue)
    while queue and queue[0][0] < np.inf:
        stale, j = heapq.heappop(queue)
        score = _score(members, j, costs, prices, times)
        if score <= stale:
            chosen[j] = True
            _count(members, j, 1, times)
        elif score < np.inf:
            heapq.heappush(queue, (score, j))
    queue = [(-costs[j], j) for j in range(len(costs)) if chosen[j]]
    heapq.heapify(queue)
    while queue:
        j = heapq.heappop(queue)[1]
        chosen[j] = False
        for entry in range(members.starts[j], members.starts[j + 1]):
            chosen[j] |= times[members.ends[entry]] == 1
        if not chosen[j]:
            _count(members, j, -1, times)
    return chosen


@step
def _count(members: Adjacency, j: int, change: int, times: np.ndarray) -> None:
    for entry in range(members.starts[j], members.starts[j + 1]):
        times[members.ends[entry]] += change


@step
def _score(members: Adjacency, j: int, costs: Floats, prices: Floats, times: np.ndarray) -> float:
    """Caprara, Fischetti and Toth's."""
    new, excess = 0, costs[j]
    for entry in range(members.starts[j], members.starts[j + 1]):
        if not times[members.ends[entry]]:
            new, excess = new + 1, excess - prices[members.ends[entry]]
    return np.inf if not new else float(excess / new if excess > 0 else excess * new)
