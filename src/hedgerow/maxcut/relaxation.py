"""The semidefinite relaxation in low rank, by over-relaxed coordinate ascent on the unit vectors."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.core import lanes, progress
from hedgerow.core.adjacency import Adjacency, edge_products
from hedgerow.core.arrays import Floats, aligned_empty
from hedgerow.core.budget import Budget
from hedgerow.core.jit import jit, step
from hedgerow.maxcut.proof import Prover

_WIDTH = 16
_MOST_SWEEPS = 200_000
# Smaller graphs need no more than one width, and for larger ones time and memory come first.
_STARTS_WIDE = range(200, 200_000)
_MOST_CELLS = 2**27
_MOST_MOMENTUM = 0.97


@step
def _gather(graph: Adjacency, vectors: NDArray[Any], vertex: int, block: int, pull: NDArray[Any], zero: Any) -> None:
    """Sum the neighbours over two widths at once, since each addition waits for the last. An odd one is done twice."""
    rank, one, two = vectors.shape[1], zero, zero
    second = min(block + _WIDTH, rank - _WIDTH)
    for edge in range(graph.starts[vertex], graph.starts[vertex + 1]):
        weight, start = lanes.like(graph.weights[edge], zero), graph.ends[edge] * rank
        one += weight * lanes.load(vectors, start + block, _WIDTH)
        two += weight * lanes.load(vectors, start + second, _WIDTH)
    lanes.store(pull, block, one)
    lanes.store(pull, second, two)


@jit
def _ascend(graph: Adjacency, vectors: NDArray[Any], pull: NDArray[Any], momentum: float, sweeps: int) -> None:
    """Turn each vector away from its neighbours' weighted sum, and on past that by `momentum` of the way."""
    rank, real = vectors.shape[1], vectors.dtype.type
    zero, back, ahead = lanes.like(0, lanes.load(pull, 0, _WIDTH)), real(momentum), real(1 + momentum)
    for _ in range(sweeps):
        for vertex in range(len(vectors)):
            for block in range(0, rank, 2 * _WIDTH):
                _gather(graph, vectors, vertex, block, pull, zero)
            squares = products = zero
            for block in range(0, rank, _WIDTH):
                part = lanes.load(pull, block, _WIDTH)
                squares += part * part
                products += part * lanes.load(vectors, vertex * rank + block, _WIDTH)
            square = lanes.total(squares)
            if square > 1e-30:
                inverse = real(1) / math.sqrt(square)
                cosine = lanes.total(products) * inverse
                scale = real(-1) / math.sqrt(ahead * ahead + back * back + real(2) * ahead * back * cosine)
                away, behind = lanes.like(scale * ahead * inverse, zero), lanes.like(scale * back, zero)
                for block in range(0, rank, _WIDTH):
                    old = lanes.load(vectors, vertex * rank + block, _WIDTH)
                    lanes.store(vectors, vertex * rank + block, away * lanes.load(pull, block, _WIDTH) + behind * old)


def unit_rows(vectors: NDArray[Any]) -> Floats:
    exact = vectors.astype(np.float64)
    exact /= np.sqrt(np.einsum("ij,ij->i", exact, exact))[:, None]
    return exact


@dataclass(frozen=True, eq=False)
class Embedding:
    """Unit vectors, with the cosine for each entry of the graph, and the diagonal `z` that they suggest."""

    vectors: Floats
    cosines: Floats
    z: Floats

    @classmethod
    def of(cls, graph: Adjacency, vectors: NDArray[Any]) -> "Embedding":
        cosines = edge_products(graph, exact := unit_rows(vectors))
        return cls(exact, cosines, -graph.row_sums(cosines * graph.weights))


class _Ascent:
    def __init__(self, graph: Adjacency, strengths: Floats, dtype: type, seed: int) -> None:
        self._rng, self.sweeps = np.random.default_rng([seed, 0]), 0
        # Only directions matter, so each row can have its own scale, which keeps any weights within range.
        self._graph = graph._replace(weights=(graph.weights / strengths.repeat(graph.degrees)).astype(dtype))
        self.vectors: NDArray[Any] = np.empty((graph.size, 0), dtype)
        self.widen(2 * _WIDTH if graph.size in _STARTS_WIDE else _WIDTH)

    def widen(self, by: int = _WIDTH) -> bool:
        """Add short random components, up to a rank at which some optimum is sure to exist."""
        old = self.vectors
        if old.shape[1] ** 2 >= 2 * len(old) or old.size > _MOST_CELLS:
            return False
        self.vectors = new = aligned_empty((len(old), old.shape[1] + by), old.dtype)
        self._rng.random(dtype=old.dtype, out=new)
        new -= 0.5
        new *= 0.02
        new[:, : old.shape[1]] = old
        new /= np.sqrt(np.einsum("ij,ij->i", new, new))[:, None]
        return True

    def run(self, sweeps: int, budget: Budget) -> None:
        end, pull = self.sweeps + sweeps, aligned_empty(self.vectors.shape[1:], self.vectors.dtype)
        while self.sweeps < end and not (self.sweeps and budget.spent):
            count = min(end - self.sweeps, 5 + self.sweeps // 4, 1 + 2_000_000 // self._graph.work)
            # What is left to correct after many sweeps is smooth, and that needs more momentum.
            _ascend(self._graph, self.vectors, pull, min(1 - 6 / (self.sweeps + 25), _MOST_MOMENTUM), count)
            self.sweeps += count


def gap_floor(prover: Prover) -> float:
    """A gap is a share of the bound or, where that is near 0, of a hundredth of the positive weights."""
    return prover.positive / 100


def relax(
    graph: Adjacency, prover: Prover, gap: float, budget: Budget, seed: int, most_sweeps: int = _MOST_SWEEPS
) -> tuple[Embedding, int]:
    """Vectors, and the sweeps that they took. `prover.best` ends within `gap` of their value, if the budget allows."""
    if not (graph.weights > 0).any():
        return Embedding.of(graph, np.ones((graph.size, 1))), 0
    ascent = _Ascent(graph, prover.strengths, np.float32 if gap >= 1e-5 else np.float64, seed)
    climb, value, needed, stalls = budget.part(0.5), -math.inf, math.inf, 0
    while not (ascent.sweeps and climb.spent) and ascent.sweeps < min(most_sweeps, _MOST_SWEEPS):
        ascent.run(max(12, ascent.sweeps // 3) if ascent.sweeps else 20, climb)
        embedding = Embedding.of(graph, ascent.vectors)
        gain, value = prover.value(embedding.z) - value, prover.value(embedding.z)
        slack = gap * max(abs(value), gap_floor(prover))
        if slack < prover.best.bound - value and gain < 0.4 * slack and not climb.spent:
            confident = needed == math.inf and gain < 0.3 * slack
            before, needed = needed, prover.attempt(embedding.z, 0.999 * slack, budget.part(0.7), confident=confident)
            # The bound's error goes as the root of the value's. Vectors at rest short of it lack dimensions.
            stuck = gain < 0.01 * gap * slack
            stalls = stalls + 1 if stuck else 0
            if prover.best.bound - value > slack and (stalls > 2 or 0.8 * before < needed > 500 * gain):
                if ascent.widen():
                    needed, stalls = math.inf, 0
                elif stalls > 2:
                    break
        budget.note(value, prover.best.bound)
        if prover.best.bound - value <= slack:
            return embedding, ascent.sweeps
        progress.report("Bounding", max(climb.used, (slack / max(gain, slack)) ** 0.25 / 2))
    prover.settle(embedding.z, budget)
    return embedding, ascent.sweeps
