"""Second-order cones: vectors whose first entry is at least the length of the rest.

Like symmetric matrices they form a Jordan algebra, so the same formulas serve. With J the reflection that negates all
entries but the first, det x = x'Jx, the inverse is Jx / det x, and the triple product of a, d and c is
(a'd) c + (c'd) a - (a'Jc) Jd.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hedgerow.core.arrays import Floats
from hedgerow.sdp.cones.group import Pairs


class SecondOrderCones:
    def __init__(self, sizes: NDArray[np.int64]) -> None:
        self._sizes, self._heads, self.size = sizes, sizes.cumsum() - sizes, int(sizes.sum())
        self._signs = 2 * self.identity() - 1

    def _dots(self, left: Floats, right: Floats) -> Floats:
        return np.add.reduceat(left * right, self._heads)

    def _spread(self, left: Floats, right: Floats) -> Floats:
        return self._dots(left, right).repeat(self._sizes)

    def identity(self) -> Floats:
        return np.bincount(self._heads, minlength=self.size).astype(np.float64)

    def factor(self, point: Floats) -> tuple[Floats, Floats] | None:
        """The reflected point, and each cone's determinant."""
        head, rest = point[self._heads], np.sqrt(self._dots(point, point * (self._signs < 0)))
        return (self._signs * point, (head - rest) * (head + rest)) if (head > rest).all() else None

    def log_det(self, factor: tuple[Floats, Floats]) -> float:
        """Halved, so that the inverse is its gradient."""
        return float(np.log(factor[1]).sum()) / 2

    def invert(self, factor: tuple[Floats, Floats], out: Floats) -> None:
        out[:] = factor[0] / factor[1].repeat(self._sizes)

    def reach(self, point: Floats, factor: tuple[Floats, Floats], move: Floats, limit: float, rough: bool) -> float:
        slope, bend = self._dots(factor[0], move) / factor[1], self._dots(self._signs * move, move) / factor[1]
        return 1 / max(float((np.sqrt(np.maximum(slope**2 - bend, 0)) - slope).max()), 1 / limit)

    def triple(self, pairs: Pairs, last: Floats, out: Floats, sampled: bool) -> None:
        out[:] = 0.0
        for first, middle in pairs:
            out += self._spread(first, middle) * last + self._spread(last, middle) * first
            out -= self._spread(self._signs * first, last) * self._signs * middle

    def add_schur(self, constraints: sparse.csr_array, first: Floats, last: Floats, matrix: Floats) -> None:
        """Add A T A', where T takes d to the triple product. That is a diagonal, plus rank two for each cone."""
        scaled = constraints * (-self._spread(self._signs * first, last) * self._signs)
        ends = np.append(self._heads, self.size)
        one, other = (constraints @ sparse.csc_array((own, np.arange(self.size), ends)) for own in (first, last))
        left, right = sparse.hstack([one, other], format="csr"), sparse.hstack([other, one], format="csr")
        sparse_part = scaled @ constraints.T
        if left.nnz * 10 > np.prod(left.shape):
            for rows in range(0, len(matrix), 256):
                matrix[rows : rows + 256, rows:] += left[rows : rows + 256].toarray() @ right[rows:].toarray().T
        else:
            sparse_part += left @ right.T
        entries = sparse_part.tocoo()
        matrix[entries.row, entries.col] += entries.data
