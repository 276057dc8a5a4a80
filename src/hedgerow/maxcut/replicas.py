"""64 cuts of one graph, side by side in vector lanes: one byte each, 0 or -1 for the vertex's side."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.core import lanes
from hedgerow.core.adjacency import Adjacency
from hedgerow.core.arrays import Floats, Indices, Mask, aligned_empty
from hedgerow.core.hashing import GOLDEN, scramble
from hedgerow.core.jit import allocating_jit, jit, step
from hedgerow.core.weights import exponential_weights

Sides = NDArray[np.int8]
REPLICAS = 64
_DRAWS = 4096


@cache
def _exponentials() -> NDArray[np.float32]:
    """A vertex takes 64 in a row from a random place, which is far cheaper than drawing them."""
    quantiles = -np.log((np.arange(_DRAWS) + 0.5) / _DRAWS)
    shuffled = np.random.default_rng(0).permutation(quantiles).astype(np.float32)
    return np.append(shuffled, shuffled[:REPLICAS])


@step
def _update(graph: Adjacency, sides: Sides, vertex: int, total: int, allowed: Any) -> None:
    """Move the vertex wherever that loses less than is `allowed`, whose type is wide enough for the loss."""
    own, across = lanes.load(sides, vertex * REPLICAS, REPLICAS), lanes.like(0, allowed)
    for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
        theirs = lanes.load(sides, graph.ends[edge] * REPLICAS, REPLICAS)
        across += lanes.like(theirs, allowed) & lanes.like(graph.weights[edge], allowed)
    sign = lanes.like(own, allowed)
    loss = ((across + across - lanes.like(total, allowed)) ^ sign) - sign
    lanes.store(sides, vertex * REPLICAS, own ^ lanes.like(loss < allowed, own))


@jit
def _sweep(
    graph: Adjacency, totals: Indices, hubs: Mask, sides: Sides, allowances: NDArray[Any], state: np.uint64, sweeps: int
) -> None:
    wide = lanes.like(0, lanes.load(totals, 0, REPLICAS))
    for _ in range(sweeps):
        for vertex in range(len(sides)):
            state += GOLDEN
            allowed = lanes.load(allowances, np.int64(scramble(state) % np.uint64(_DRAWS)), REPLICAS)
            if hubs[vertex]:
                _update(graph, sides, vertex, totals[vertex], lanes.like(allowed, wide))
            else:
                _update(graph, sides, vertex, totals[vertex], allowed)


@allocating_jit
def cut_values(graph: Adjacency, sides: Sides) -> Floats:
    """For each column of vertices x cuts."""
    values = np.zeros(sides.shape[1])
    for vertex in range(len(sides)):
        for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
            other = graph.ends[edge]
            if other > vertex:
                weight = graph.weights[edge]
                for cut in range(len(values)):
                    values[cut] += weight if sides[vertex, cut] != sides[other, cut] else 0.0
    return values


def cut_value(graph: Adjacency, sides: Sides) -> float:
    return float(cut_values(graph, sides.reshape(-1, 1))[0])


def _whole_weights(graph: Adjacency) -> tuple[NDArray[Any], float]:
    """The weights as the narrowest integers that serve, and their unit. Narrow ones are quicker to add."""
    sizes = np.abs(graph.weights)
    strengths, unit = graph.row_sums(sizes), sizes.min()
    # The few strongest vertices may overflow, since they are summed apart.
    usual = max(np.quantile(strengths, 0.9), sizes.max())
    while strengths.max() < unit * 2**30:
        if np.array_equal(np.rint(multiples := graph.weights / unit), multiples):
            return multiples.astype(np.min_scalar_type(-int(usual / unit) - 1)), unit
        if unit < sizes.min() / 2:
            break
        unit /= 2
    unit = max(usual / (2**15 - 1), strengths.max() / 2**30)
    if np.median(sizes[:: 1 + len(sizes) // 10_000]) >= 200 * unit:
        return np.rint(graph.weights / unit).astype(np.int16), unit
    unit = strengths.max() / 2**30
    return np.rint(graph.weights / unit).astype(np.int32), unit


class Replicas:
    def __init__(self, graph: Adjacency, rng: np.random.Generator) -> None:
        self.graph, self._rng = graph, rng
        weights, self._unit = _whole_weights(graph)
        self._whole, exact = graph._replace(weights=weights), weights.astype(np.float64)
        self._most = min(np.iinfo(weights.dtype).max, 2**30)
        self._totals = np.append(graph.row_sums(exact), np.zeros(REPLICAS)).astype(np.int32)
        self._hubs = graph.row_sums(np.abs(exact)) > self._most
        self.sides: Sides = aligned_empty((graph.size, REPLICAS), np.int8)

    def scatter(self) -> None:
        np.negative(self._rng.integers(2, size=self.sides.shape, dtype=np.bool_).view(np.int8), out=self.sides)

    def sweep(self, temperature: float, sweeps: int) -> None:
        """Metropolis steps: a move that loses x is made with probability exp(-x / temperature)."""
        allowances = np.minimum(_exponentials() * min(temperature / self._unit, 1e30) + 1, self._most)
        state = self._rng.integers(2**64, dtype=np.uint64)
        _sweep(
            self._whole,
            self._totals,
            self._hubs,
            self.sides,
            allowances.astype(self._whole.weights.dtype),
            state,
            sweeps,
        )

    def resample(self, pressure: float) -> None:
        """Copy each cut in proportion to exp(pressure x its value): the multiplicative-weights step."""
        shares = _shares(cut_values(self.graph, self.sides), 1 / max(pressure, 1e-300))
        parents = np.searchsorted(shares, (np.arange(REPLICAS) + self._rng.random()) * shares[-1] / REPLICAS)
        _copy_columns(self.sides, np.minimum(parents, REPLICAS - 1), np.empty(REPLICAS, np.int8))


@allocating_jit
def _shares(values: Floats, temperature: float) -> Floats:
    weights = np.empty(len(values))
    exponential_weights(values, np.ones(len(values)), temperature, weights)
    return weights.cumsum()


@jit
def _copy_columns(sides: Sides, parents: NDArray[np.int64], row: Sides) -> None:
    for vertex in range(len(sides)):
        lanes.store(row, 0, lanes.load(sides, vertex * REPLICAS, REPLICAS))
        for replica in range(REPLICAS):
            if parents[replica] != replica:
                sides[vertex, replica] = row[parents[replica]]
