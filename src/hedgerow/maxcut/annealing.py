"""One anneal of 64 replicas, with its temperatures read off the weights."""

import numpy as np

from hedgerow.core.adjacency import Adjacency
from hedgerow.core.budget import Budget
from hedgerow.maxcut.replicas import Replicas

# As shares of a vertex's scale, the root of its summed squared weights. A random graph freezes at about a half.
_HOT, _COLD = 0.36, 0.08
_STAGES = 100
_SWEEPS_BETWEEN_RESAMPLING = 120
# On a larger graph, resampling soon leaves one family, and nothing to recombine.
_MOST_TO_RESAMPLE = 4000


class Schedule:
    """The temperature falls linearly, with a prelude for far heavier vertices and a coda for far lighter edges."""

    def __init__(self, graph: Adjacency) -> None:
        sizes = np.abs(graph.weights)
        top = sizes.max()
        scales = top * np.sqrt(graph.row_sums(np.square(sizes / top)))
        light, usual, heavy = np.quantile(scales[:: 1 + len(scales) // 10_000], (0.1, 0.5, 0.99)) + top * 1e-12
        slight = np.quantile(sizes[:: 1 + len(sizes) // 10_000], 0.25)
        middle = usual * np.linspace(_HOT, _COLD, _STAGES)
        # Hubs are heavier by their number of edges, and thaw with their neighbours.
        first, last = _HOT * (heavy if heavy > 5 * usual else usual), min(_COLD * light, slight / 4, middle[-1])
        prelude, coda = (min(int(8 * np.log2(ratio)), 2 * _STAGES) for ratio in (first / middle[0], middle[-1] / last))
        parts = np.geomspace(first, middle[0], prelude), middle, np.geomspace(middle[-1], last, coda // 2)
        self._temperatures = np.concatenate(parts)

    def at(self, share: float) -> float:
        return float(self._temperatures[min(int(share * len(self._temperatures)), len(self._temperatures) - 1)])


def anneal(replicas: Replicas, schedule: Schedule, budget: Budget) -> None:
    graph, done, sweeps = replicas.graph, 0, 1
    resampled_at, resampled_after = schedule.at(0), 0.0
    while (used := budget.used) < 1:
        temperature, total = schedule.at(used), done / max(used, 1e-9)
        if graph.size <= _MOST_TO_RESAMPLE and done > resampled_after + max(_SWEEPS_BETWEEN_RESAMPLING, total / 40):
            # Half of what population annealing prescribes keeps more families alive.
            replicas.resample((1 / temperature - 1 / resampled_at) / 2)
            resampled_at, resampled_after = temperature, done
        sweeps = 1 + int(min(max(total / _STAGES, 40_000 / graph.work), total / 12, 4 * done, 5e7 / graph.work))
        replicas.sweep(temperature, sweeps)
        budget.take(sweeps * graph.work)
        done += sweeps
    replicas.sweep(0.0, min(1 + done // 30, 4))
