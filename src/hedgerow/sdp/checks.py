"""Measuring a primal and a dual against the problem. Nothing here is shared with the solvers."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from hedgerow.core.arrays import Floats, totals_by
from hedgerow.sdp.problem import RAY_TOLERANCE, TOLERANCE, SemidefiniteProgram

# A sum of 1 whose terms are larger than this may be mere rounding.
_MOST_CANCELLATION = 1e8


class Measures(NamedTuple):
    """The bracket that two points give, how far rounding may move its ends, and DIMACS's six errors."""

    lower: float
    upper: float
    value: float
    rounding: float
    errors: tuple[float, ...]


def _violation(block: Floats, kind: str) -> float:
    """How far a block is outside its cone."""
    if kind == "semidefinite":
        return (
            0.0
            if linalg.lapack.dpotrf(block.T, clean=False)[1] == 0
            else max(-float(np.linalg.eigvalsh(block)[0]), 0.0)
        )
    if kind == "second-order":
        return max(float(np.linalg.norm(block[1:]) - block[0]), 0.0)
    return float(np.abs(block).max() if kind == "zero" else max(-block.min(), 0.0))


def _trace(block: Floats, kind: str) -> float:
    return float(
        block.trace() if kind == "semidefinite" else block[0] if kind == "second-order" else np.abs(block).sum()
    )


class Evaluator:
    def __init__(self, problem: SemidefiniteProgram) -> None:
        self._problem, (self._matrix, row, column, self._value) = problem, problem.entries.mirrored()
        pairs = list(zip(problem.sizes, problem.kinds, strict=True))
        self._shapes = [(size, size) if kind == "semidefinite" else (size,) for size, kind in pairs]
        self._ends = np.cumsum([0, *map(math.prod, self._shapes)])
        block = np.searchsorted(problem.starts, row, side="right") - 1
        widths = np.array([size * (kind == "semidefinite") for size, kind in pairs])[block]
        self._cells = self._ends[block] + (row - problem.starts[block]) * widths + column - problem.starts[block]
        self._norms = np.sqrt(np.bincount(self._matrix, self._value**2, len(problem.c) + 1))

    def is_primal(self, x: Any) -> bool:
        return isinstance(x, np.ndarray) and x.shape == self._problem.c.shape and bool(np.isfinite(x).all())

    def is_dual(self, blocks: Any) -> bool:
        shaped = isinstance(blocks, list) and [np.shape(block) for block in blocks] == self._shapes
        return shaped and all(np.isfinite(block).all() and np.array_equal(block, block.T) for block in blocks)

    def _combination(self, constant: float, x: Floats) -> list[Floats]:
        cells = totals_by(self._cells, self._value * np.append(constant, x)[self._matrix], self._ends[-1])
        return [own.reshape(shape) for own, shape in zip(np.split(cells, self._ends[1:-1]), self._shapes, strict=True)]

    def _products(self, blocks: list[Floats]) -> tuple[Floats, Floats]:
        """<F_i, Y> for i from 0, and the sizes of the terms in each."""
        terms = self._value * np.concatenate([block.ravel() for block in blocks])[self._cells]
        sums, sizes = (totals_by(self._matrix, own, len(self._norms)) for own in (terms, np.abs(terms)))
        return sums, sizes

    def _dual_violation(self, blocks: list[Floats]) -> float:
        return max(
            0.0 if kind == "zero" else _violation(own, kind)
            for own, kind in zip(blocks, self._problem.kinds, strict=True)
        )

    def measure(self, x: Floats, Y: list[Floats]) -> Measures:
        """Each side is moved outwards by what its residual is worth to the other point."""
        problem, slack, (products, sizes) = self._problem, self._combination(-1.0, x), self._products(Y)
        residual, dual, primal = products[1:] - problem.c, float(products[0]), float(problem.c @ x)
        outside, violation = list(map(_violation, slack, problem.kinds)), self._dual_violation(Y)
        cost_size, total = 1 + np.abs(problem.c).max(initial=0), 1 + abs(primal) + abs(dual)
        errors = (
            np.linalg.norm(residual) / cost_size,
            violation / cost_size,
            0.0,  # the slack is computed from x, so its equation holds
            max(outside) / (1 + np.abs(self._value[self._matrix == 0]).max(initial=0)),
            (primal - dual) / total,
            sum(map(np.vdot, slack, Y)) / total,
        )
        lower = dual - abs(float(x @ residual)) - violation * sum(map(abs, map(_trace, slack, problem.kinds)))
        upper = primal + float(np.dot(outside, list(map(_trace, Y, problem.kinds))))
        dual_holds = max(float(np.linalg.norm(residual)), violation) <= TOLERANCE * problem.cost_size
        primal_holds = max(outside) <= TOLERANCE * problem.constant_size
        return Measures(
            float(min(lower, upper)) if dual_holds else -math.inf,
            upper if primal_holds else math.inf,
            primal if primal_holds or not dual_holds else dual,
            1e-13 * float(sizes[0] + np.abs(x) @ (sizes[1:] + np.abs(problem.c))),
            tuple(map(float, errors)),
        )

    def proves_infeasible(self, Y: list[Floats]) -> bool:
        """<F_0, Y> = 1, with Y in the cone and orthogonal to the other matrices."""
        (products, sizes), norms = self._products(Y), np.where(self._norms > 0, self._norms, 1)
        error = max(float(np.linalg.norm(products[1:] / norms[1:])), self._dual_violation(Y))
        return bool(abs(products[0] - 1) < 1e-6 and sizes[0] < _MOST_CANCELLATION and error * norms[0] <= RAY_TOLERANCE)

    def proves_unbounded(self, x: Floats) -> bool:
        """c'x = -1, with the sum of x_i F_i in the cone."""
        size = np.linalg.norm(self._problem.c / np.where(self._norms > 0, self._norms, 1)[1:])
        error = max(map(_violation, self._combination(0.0, x), self._problem.kinds))
        sound = np.abs(self._problem.c) @ np.abs(x) < _MOST_CANCELLATION
        return bool(sound and abs(self._problem.c @ x + 1) < 1e-6 and error * size <= RAY_TOLERANCE)
