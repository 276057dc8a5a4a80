"""A sparse symmetric matrix's largest eigenvalue, and its exponential times a few vectors."""

import math

import numpy as np
from scipy.special import ive

from hedgerow.core import lanes
from hedgerow.core.adjacency import Adjacency
from hedgerow.core.arrays import Floats
from hedgerow.core.budget import Budget
from hedgerow.core.jit import jit
from hedgerow.core.lanczos import Lanczos

WIDTH = 16


@jit
def _chebyshev_step(
    graph: Adjacency, diagonal: Floats, now: Floats, last: Floats, weight: float, total: Floats
) -> None:
    """`last` becomes the matrix times `now`, less itself, and `weight` times that is added to `total`."""
    rank = now.shape[1]
    for row in range(len(now)):
        for block in range(0, rank, WIDTH):
            start = row * rank + block
            own = lanes.load(now, start, WIDTH)
            part = lanes.like(diagonal[row], own) * own - lanes.load(last, start, WIDTH)
            for edge in range(graph.starts[row], graph.starts[row + 1]):
                part += lanes.like(graph.weights[edge], own) * lanes.load(now, graph.ends[edge] * rank + block, WIDTH)
            lanes.store(last, start, part)
            lanes.store(total, start, lanes.load(total, start, WIDTH) + lanes.like(weight, own) * part)


class Spectrum:
    """`top` is Lanczos's estimate of the largest eigenvalue of `diagonal` plus `graph`, to about `resolution`."""

    def __init__(self, graph: Adjacency, diagonal: Floats, resolution: float, rng: np.random.Generator) -> None:
        radii = graph.row_sums(np.abs(graph.weights))
        self._graph, self._diagonal = graph, diagonal
        self._bottom, self._ceiling = float((diagonal - radii).min()), float((diagonal + radii).max())
        self._unit = self._ceiling - self._bottom or 1.0
        self._lanczos = Lanczos(
            graph._replace(weights=graph.weights / -self._unit), (self._ceiling - diagonal) / self._unit, rng
        )
        self._lanczos.advance(math.ceil(min(5 + math.sqrt(self._unit / resolution), 500)))

    @property
    def top(self) -> float:
        return self._ceiling - self._unit * self._lanczos.estimate()

    def proven_top(self, slack: float, risk: float, budget: Budget) -> float:
        """A number that no eigenvalue exceeds, except with the chance `risk`. It aims to be within `slack` of `top`."""
        while True:
            bound = self._ceiling - self._unit * (max(self._lanczos.bound(risk), 0.0) - 1e-12)
            if bound <= self.top + slack or budget.spent or self._lanczos.exhausted or self._lanczos.steps > 20_000:
                return bound
            self._lanczos.advance(1 + min(self._lanczos.steps // 8, 10**7 // self._graph.work))

    def exponential(self, rate: float, vectors: Floats, budget: Budget) -> Floats | None:
        """A multiple of exp(rate x the matrix) times the vectors, by Chebyshev's series. None if time runs out."""
        top = self.top + 1 / rate
        middle, half = (top + self._bottom) / 2, (top - self._bottom) / 2
        weights = ive(np.arange(8 + math.ceil(math.sqrt(26 * rate * half))), rate * half)
        doubled = self._graph._replace(weights=self._graph.weights * (2 / half)), (self._diagonal - middle) * (2 / half)
        # These are Chebyshev's polynomials of the second kind, whose recurrence starts from nothing.
        weights[:-2] -= weights[2:].copy()
        now, last, total = vectors.copy(), np.zeros_like(vectors), float(weights[0]) * vectors
        for weight in weights[1:]:
            if budget.spent:
                return None
            _chebyshev_step(*doubled, now, last, weight, total)
            now, last = last, now
        return total
