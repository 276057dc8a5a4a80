"""Improving a cut: anneal 64 replicas, merge the vertices that the best of them agree on, and solve that graph."""

import math
from typing import NamedTuple

import numpy as np

from hedgerow.core import progress
from hedgerow.core.adjacency import Adjacency
from hedgerow.core.arrays import Floats
from hedgerow.core.budget import Budget
from hedgerow.core.jit import allocating_jit
from hedgerow.core.threads import Crew
from hedgerow.maxcut.annealing import Schedule, anneal
from hedgerow.maxcut.replicas import REPLICAS, Replicas, Sides, cut_value, cut_values
from hedgerow.maxcut.shrinking import Consensus, Kernel

_FIRST_SWEEPS = 300
# What the steps around an anneal may take for each unit of a graph's work, with room to spare.
_SECONDS_TO_START, _SECONDS_TO_SHRINK, _SECONDS_TO_FINISH = 50e-9, 100e-9, 20e-9
_SECONDS_TO_SWEEP = 2e-9
_MOST_WORK = 40_000_000


class _Cuts(NamedTuple):
    """Vertices x cuts, and each cut's value."""

    sides: Sides
    values: Floats

    @classmethod
    def of(cls, graph: Adjacency, sides: Sides) -> "_Cuts":
        return cls(sides, cut_values(graph, sides))


def improve(graph: Adjacency, start: Sides, enough: float, budget: Budget, threads: int, seed: int) -> Sides:
    """The best cut found before the budget is spent, or one is worth `enough`. `start` comes from `descend`."""
    budget = budget.part(1, keep_seconds=_SECONDS_TO_FINISH * graph.work)
    if cut_value(graph, start) >= enough or budget.seconds_left < _SECONDS_TO_START * graph.work:
        return start
    kernel = Kernel(graph, budget.seconds_left / (2 * _SECONDS_TO_SHRINK), stars=False)
    best = kernel.project(start)
    if kernel.graph.size:
        enough -= cut_value(graph, kernel.lift(best)) - cut_value(kernel.graph, best)
        best = _on_threads(kernel.graph, best, enough, budget, threads, seed)
    return descend(graph, kernel.lift(best))


def _on_threads(graph: Adjacency, start: Sides, enough: float, budget: Budget, threads: int, seed: int) -> Sides:
    """A budget of steps is split between two searches whatever the threads, so that the result repeats."""
    timed = math.isinf(budget.steps)
    # Each search holds its replicas several times over while it recombines them.
    threads = max(min(threads, _MOST_WORK // graph.work), 1)
    count = threads if timed else 2
    lanes, steps = min(threads, count), 0.96 * budget.steps_left / count
    keep = 0.03 if 0.03 * budget.seconds_left > _SECONDS_TO_SHRINK * graph.work and count > 1 else 0

    def search(lane: int) -> list[Sides]:
        found = []
        for number in range(lane, count, lanes):
            own = budget.part((1 - keep) / len(range(number, count, lanes)))
            own.steps = steps
            found.append(_repeat(graph, start, enough, own, np.random.default_rng([seed, 3, number])))
            if timed and cut_value(graph, found[-1]) >= enough:
                budget.cancel()
        return found

    with Crew(lanes) as crew:
        try:
            cuts = np.column_stack([cut for found in crew.map(search, range(lanes)) for cut in found])
        except BaseException:
            budget.cancel()
            raise
    last = budget.part(1)
    last.steps = steps / 20
    return _recombine(graph, _Cuts.of(graph, cuts), enough, last, np.random.default_rng([seed, 4]))


def _repeat(graph: Adjacency, best: Sides, enough: float, budget: Budget, rng: np.random.Generator) -> Sides:
    """Anneal again and again. Runs grow longer, unless one only finds the best value again: then more tries pay."""
    replicas, schedule, sweeps = Replicas(graph, rng), Schedule(graph), _FIRST_SWEEPS
    replicas.sides[:], value, pace = best[:, None], cut_value(graph, best), _SECONDS_TO_SWEEP * graph.work
    while value < enough and not budget.spent:
        # What is left after a run should be enough for a longer one.
        last = 3 * sweeps * graph.work > budget.steps_left or 3 * sweeps * pace > budget.seconds_left
        run = budget.part(1, steps=math.inf if last else sweeps * graph.work)
        cuts = _annealed(replicas, schedule, best, run)
        again = cuts.values[:-1].max() == value
        best = _recombine(graph, cuts, enough, run, rng)
        value, pace = cut_value(graph, best), run.elapsed / sweeps
        if last:
            break
        sweeps = sweeps * 5 // 4 if again else sweeps * 3
        replicas.scatter()
        progress.report("Annealing", budget.used)
    return best


def _annealed(replicas: Replicas, schedule: Schedule, best: Sides, budget: Budget) -> _Cuts:
    """The replicas and then `best`. Some of the budget is left to recombine them."""
    work = replicas.graph.work
    recombines = budget.seconds_left > 6 * _SECONDS_TO_SHRINK * work
    anneal(replicas, schedule, budget.part(0.8 if recombines else 1, keep_seconds=2 * _SECONDS_TO_FINISH * work))
    return _Cuts.of(replicas.graph, np.column_stack([replicas.sides, best]))


def _recombine(graph: Adjacency, cuts: _Cuts, enough: float, budget: Budget, rng: np.random.Generator) -> Sides:
    """A cut that is at least as good as each of some. This is Houdayer and Martin's renormalisation."""
    sides, values = cuts
    order = np.argsort(-values, kind="stable")[:REPLICAS]
    if values.max() >= enough or graph.size < 30 or budget.seconds_left < _SECONDS_TO_SHRINK * graph.work + 1e-3:
        return sides[:, order[0]].copy()
    consensus = Consensus(graph, sides.take(order, axis=1), int(0.4 * graph.size))
    kernel = Kernel(consensus.graph, budget.seconds_left / _SECONDS_TO_SHRINK, stars=True)
    small, best = kernel.graph, np.zeros(kernel.graph.size, np.int8)
    if 0 < small.size < 0.9 * graph.size and budget.seconds_left > _SECONDS_TO_START * small.work:
        # A tiny graph needs no more than this, however much time there is.
        own = budget.part(1, steps=30 * small.size * small.work)
        replicas = Replicas(small, rng)
        replicas.scatter()
        best = _recombine(small, _annealed(replicas, Schedule(small), best, own), math.inf, own, rng)
    return consensus.lift(kernel.lift(best))


@allocating_jit
def descend(graph: Adjacency, start: Sides) -> Sides:
    """Move single vertices while that gains, by the true weights: the replicas' may have been rounded."""
    sides, unsettled, moved = start.copy(), np.ones(len(start), np.bool_), True
    while moved:
        moved = False
        for vertex in np.flatnonzero(unsettled):
            gain, strength, unsettled[vertex] = 0.0, 0.0, False
            for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
                weight = graph.weights[edge]
                gain += weight if sides[graph.ends[edge]] == sides[vertex] else -weight
                strength += abs(weight)
            if gain > 1e-15 * strength * (graph.starts[vertex + 1] - graph.starts[vertex]):
                sides[vertex], moved = ~sides[vertex], True
                for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
                    unsettled[graph.ends[edge]] = True
    return sides
