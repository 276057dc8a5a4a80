"""A local search that keeps a partial cover cheaper than the best, and raises the weights of what it leaves out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hedgerow.core.adjacency import Adjacency
from hedgerow.core.arrays import Floats, Mask
from hedgerow.core.hashing import GOLDEN, scramble
from hedgerow.core.jit import jit, step

# A set to drop is the best of so many, where the cover has more.
_SAMPLE = 64


class _Bag(NamedTuple):
    """Numbers in no order. `items[-1]` says how many, and `places` where each is, or -1."""

    items: NDArray[Any]
    places: NDArray[Any]


class _State(NamedTuple):
    """`stakes` is the weight that a set alone covers if it is chosen, and else the uncovered weight in it.

    `owners` is the sum of the chosen sets that have an element, which names the set if there is just one.
    """

    members: Adjacency
    holders: Adjacency
    costs: Floats
    weights: Floats
    stakes: Floats
    times: NDArray[Any]
    owners: NDArray[Any]
    moved: NDArray[Any]
    fresh: Mask
    chosen: _Bag
    uncovered: _Bag
    best: Mask


class Search:
    """`members` has a row for each set."""

    def __init__(self, members: sparse.csr_array, costs: Floats, start: Mask, seed: int) -> None:
        (sets, elements), holders = members.shape, members.T.tocsr()
        self._state = _State(
            Adjacency.of(members),
            Adjacency.of(holders),
            costs,
            weights=np.ones(elements),
            stakes=members.sum(axis=1),
            times=np.zeros(elements, np.int64),
            owners=np.zeros(elements, np.int64),
            moved=np.zeros(sets, np.int64),
            fresh=np.ones(sets, bool),
            chosen=_Bag(np.zeros(sets + 1, np.int32), np.full(sets, -1, np.int32)),
            uncovered=_Bag(np.arange(elements + 1, dtype=np.int32), np.arange(elements, dtype=np.int32)),
            best=start.copy(),
        )
        self._seed, self.steps = np.uint64(seed % 2**64), 0
        _enter(self._state)

    @property
    def best(self) -> Mask:
        return self._state.best

    def run(self, work: int, cost: float, grain: float) -> float:
        """Visit about `work` entries in search of covers cheaper than `cost` by the `grain`. Returns the least cost."""
        self.steps, cost = _run(self._state, self.steps, work, cost, grain, self._seed)
        return cost


@jit
def _enter(state: _State) -> None:
    for j in range(len(state.costs)):
        if state.best[j]:
            _move(state, j, 1, 0)


@jit
def _run(state: _State, now: int, work: int, record: float, grain: float, seed: np.uint64) -> tuple[int, float]:
    chosen, uncovered, holders, cost = state.chosen, state.uncovered, state.holders, 0.0
    for place in range(chosen.items[-1]):
        cost += state.costs[chosen.items[place]]
    while work > 0 and record > grain:
        now += 1
        bits, added = scramble(seed + np.uint64(now) * GOLDEN), -1
        if uncovered.items[-1]:
            added = _best_holder(state, uncovered.items[_below(bits, uncovered.items[-1])])
            work -= _move(state, added, 1, now)
            cost += state.costs[added]
        while True:
            if not uncovered.items[-1] and cost <= record - grain:
                record = cost
                for j in range(len(state.best)):
                    state.best[j] = chosen.places[j] >= 0
            if cost <= record - grain or not chosen.items[-1]:
                break
            bits = scramble(bits)
            dropped = _least_needed(state, added, bits)
            work -= _move(state, dropped, -1, now) + 2 * min(chosen.items[-1], _SAMPLE)
            cost -= state.costs[dropped]
        for place in range(uncovered.items[-1]):
            i = uncovered.items[place]
            state.weights[i] += 1
            for entry in range(holders.starts[i], holders.starts[i + 1]):
                state.stakes[holders.ends[entry]] += 1
            work -= int(holders.starts[i + 1] - holders.starts[i]) + 10
    return now, record


@step
def _below(bits: np.uint64, count: int) -> np.uint64:
    return ((bits >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32)


@step
def _best_holder(state: _State, i: int) -> int:
    """The set with i that gains most for its cost. One that was dropped waits until its surroundings change."""
    best, gain = np.int64(-1), -1.0
    for entry in range(state.holders.starts[i], state.holders.starts[i + 1]):
        j = np.int64(state.holders.ends[entry])
        own = state.stakes[j] / state.costs[j] if state.fresh[j] else 0.0
        if own > gain or (own == gain and state.moved[j] < state.moved[best]) or best < 0:
            best, gain = j, own
    return int(best)


@step
def _least_needed(state: _State, spared: int, bits: np.uint64) -> int:
    count, best, loss = state.chosen.items[-1], spared, np.inf
    for draw in range(min(count, _SAMPLE)):
        bits = bits * GOLDEN + GOLDEN
        j = state.chosen.items[np.uint64(draw) if count <= _SAMPLE else _below(bits, count)]
        own = state.stakes[j] / state.costs[j]
        if own <= loss and j != spared and (own < loss or state.moved[j] < state.moved[best]):
            best, loss = j, own
    return best


@step
def _move(state: _State, j: int, change: int, now: int) -> int:
    """Add set j, or with a `change` of -1 drop it. Returns the entries visited."""
    members, holders, stake, work = state.members, state.holders, 0.0, 20
    _toggle(state.chosen, j)
    for entry in range(members.starts[j], members.starts[j + 1]):
        i = members.ends[entry]
        others, other = state.times[i] - (change < 0), state.owners[i] - j * (change < 0)
        state.times[i] += change
        state.owners[i] += change * j
        work += 3
        if others == 0:
            _toggle(state.uncovered, i)
            stake += state.weights[i]
            for place in range(holders.starts[i], holders.starts[i + 1]):
                state.stakes[holders.ends[place]] -= change * state.weights[i]
                state.fresh[holders.ends[place]] = True
            work += int(holders.starts[i + 1] - holders.starts[i])
        elif others == 1:
            state.stakes[other] -= change * state.weights[i]
    state.stakes[j], state.moved[j], state.fresh[j] = stake, now, False
    return work


@step
def _toggle(bag: _Bag, item: int) -> None:
    count, place = bag.items[-1], bag.places[item]
    if place < 0:
        bag.items[count], bag.places[item], bag.items[-1] = item, count, count + 1
    else:
        last = bag.items[count - 1]
        bag.items[place], bag.places[last] = last, place
        bag.places[item], bag.items[-1] = -1, count - 1
