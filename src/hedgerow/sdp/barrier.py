"""The log-determinant barrier, -ln det X."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError, whole_number
from hedgerow.core.matrices import as_matrix, require_square
from hedgerow.sdp.cones.large import LargeBlock
from hedgerow.sdp.cones.product import Cone


@dataclass(frozen=True, eq=False)
class Line:
    """f(t) = F(X + t B) = F(X) - sum ln(1 + t mu), over the `eigenvalues` mu of X^-1/2 B X^-1/2."""

    start: float
    eigenvalues: Floats

    @property
    def limit(self) -> float:
        """The t > 0 at which the line leaves the cone; infinite if it never does."""
        return -1 / float(self.eigenvalues.min()) if self.eigenvalues.min() < 0 else math.inf

    def __call__(self, t: float) -> float:
        stretched = 1 + t * self.eigenvalues
        return self.start - float(np.log(stretched).sum()) if (stretched > 0).all() else math.inf

    def derivative(self, t: float, order: int = 1) -> float:
        slopes = -self.eigenvalues / (1 + t * self.eigenvalues)
        return math.factorial(whole_number("order", order, least=1, most=100) - 1) * float((slopes**order).sum())


class LogDetBarrier:
    """F(X) = -ln det X at a positive definite matrix X. It is self-concordant, with the order of X as its `degree`.

    >>> barrier = LogDetBarrier([[2.0, 0.0], [0.0, 0.5]])
    >>> barrier.gradient.diagonal().round(9).tolist(), round(barrier.along(-np.eye(2)).limit, 9)
    ([-0.5, -2.0], 0.5)
    """

    def __init__(self, point: Any, *, cone: Cone | None = None) -> None:
        """The solvers give their own `cone`, and then all arrays are its flat ones."""
        self._flat = cone is not None
        self.point: Floats = self._checked(point, "the point", None)
        self._cone = cone or Cone([LargeBlock(len(self.point), np.empty(0, np.int64))])
        if (factors := self._cone.factor(self.point.ravel())) is None:
            raise InputError("the point is not positive definite")
        self._factors, self.degree = factors, self._cone.degree

    def _checked(self, matrix: Any, what: str, shape: tuple[int, ...] | None) -> Floats:
        own: Floats = matrix if self._flat else as_matrix(matrix, what)
        if not self._flat:
            require_square(own := own if isinstance(own, np.ndarray) else own.toarray(), what)
            if (
                not own.size
                or own.shape != (shape or own.shape)
                or np.abs(own - own.T).max() > 1e-10 * np.abs(own).max()
            ):
                raise InputError(f"{what} must be a symmetric matrix" + (f" of order {shape[0]}" if shape else ""))
        return own

    @property
    def value(self) -> float:
        return -self._cone.log_det(self._factors)

    @cached_property
    def gradient(self) -> Floats:
        """-X^-1"""
        return -self._cone.inverse(self._factors).reshape(self.point.shape)

    def hessian_product(self, direction: Any) -> Floats:
        """X^-1 B X^-1"""
        flat, gradient = self._checked(direction, "the direction", self.point.shape).ravel(), self.gradient.ravel()
        return self._cone.triple([(gradient, flat)], gradient).reshape(self.point.shape)

    def local_norm(self, direction: Any) -> float:
        """A move of less than 1 in this norm stays inside the cone."""
        direction = self._checked(direction, "the direction", self.point.shape)
        return math.sqrt(max(float(np.vdot(direction, self.hessian_product(direction))), 0.0))

    def newton_step(self, cost: Any = None) -> Floats:
        """For <cost, X> + F(X), it is X - X cost X."""
        cost = np.zeros_like(self.point) if cost is None else self._checked(cost, "the cost", self.point.shape)
        return self.point - self._cone.triple([(self.point.ravel(), cost.ravel())], self.point.ravel()).reshape(
            self.point.shape
        )

    def decrement(self, cost: Any = None) -> float:
        """The local norm of the Newton step. A step of 1 / (1 + decrement) of it stays inside the cone."""
        return self.local_norm(self.newton_step(cost))

    def along(self, direction: Any) -> Line:
        direction = self._checked(direction, "the direction", self.point.shape)
        return Line(self.value, linalg.eigh(direction, self.point, eigvals_only=True))
