"""The Schur complement: the matrix of <F_i, Y F_j Z>, which each Newton step solves with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.core import lanes
from hedgerow.core.arrays import Floats, aligned_empty
from hedgerow.core.jit import jit, step
from hedgerow.core.threads import pieces
from hedgerow.sdp.cones.second_order import SecondOrderCones
from hedgerow.sdp.layout import Layout
from hedgerow.sdp.terms import Longs, Terms, decompose

_LANES = 8


@step
def _fill_images(terms: Terms, first: int, count: int, n: int, Y: Floats, Z: Floats, images: Floats) -> None:
    """images[row, side, which, lane] becomes a row of Y or Z times the p or q of a term."""
    for lane in range(count):
        for side in range(2):
            vector = 2 * (first + lane) + side
            for entry in range(terms.vectors[vector], terms.vectors[vector + 1]):
                value, start, fresh = terms.values[entry], terms.places[entry] * n, entry == terms.vectors[vector]
                of_Y, of_Z = Y[start : start + n], Z[start : start + n]
                for row in range(n):
                    images[row, side, 0, lane] = value * of_Y[row] + (0.0 if fresh else images[row, side, 0, lane])
                    images[row, side, 1, lane] = value * of_Z[row] + (0.0 if fresh else images[row, side, 1, lane])


@step
def _against(terms: Terms, vector: int, images: Floats, zero: Any) -> tuple[Any, Any, Any, Any]:
    """A sparse vector's products with Y p, Z p, Y q and Z q, for eight terms at once."""
    Yp = Zp = Yq = Zq = zero
    for entry in range(terms.vectors[vector], terms.vectors[vector + 1]):
        value, start = lanes.like(terms.values[entry], zero), terms.places[entry] * 4 * _LANES
        Yp += value * lanes.load(images, start, _LANES)
        Zp += value * lanes.load(images, start + _LANES, _LANES)
        Yq += value * lanes.load(images, start + 2 * _LANES, _LANES)
        Zq += value * lanes.load(images, start + 3 * _LANES, _LANES)
    return Yp, Zp, Yq, Zq


@jit
def _add_terms(
    terms: Terms,
    orders: Longs,
    offsets: Longs,
    Y: Floats,
    Z: Floats,
    images: Floats,
    sums: Floats,
    matrix: NDArray[Any],
) -> None:
    zero = lanes.like(0, lanes.load(sums, 0, _LANES))
    for block in range(len(orders)):
        part, end = terms.parts[block], terms.parts[block + 1]
        for first in range(terms.terms[part], terms.terms[end], _LANES):
            count = min(_LANES, terms.terms[end] - first)
            _fill_images(terms, first, count, orders[block], Y[offsets[block] :], Z[offsets[block] :], images)
            for other in range(part, end):
                total = zero
                for term in range(terms.terms[other], terms.terms[other + 1]):
                    pYp, pZp, pYq, pZq = _against(terms, 2 * term, images, zero)
                    qYp, qZp, qYq, qZq = _against(terms, 2 * term + 1, images, zero)
                    total += pYp * qZq + pYq * qZp + qYp * pZq + qYq * pZp
                lanes.store(sums, terms.constraint[other] * _LANES, total)
            for lane in range(count):
                while terms.terms[part + 1] <= first + lane:
                    part += 1
                row = matrix[terms.constraint[part]]
                for other in terms.constraint[part:end]:
                    row[np.uint64(other)] += sums[np.uint64(other), lane]


class _WholeParts:
    """The constraints of one block that have neither few entries nor low rank."""

    def __init__(self, layout: Layout, block: int, constraints: Longs, whole: NDArray[np.bool_]) -> None:
        self._order, self._cells = int(layout.orders[block]), slice(*layout.offsets[block : block + 2])
        rows = layout.A[constraints][:, self._cells]
        self._rows = rows.toarray() if 8 * rows.nnz > np.prod(rows.shape) else rows
        self._constraints, self._whole = constraints, whole

    def add(self, Y: Floats, Z: Floats, matrix: NDArray[Any]) -> None:
        shape, whole = (self._order,) * 2, np.flatnonzero(self._whole)
        for chunk in (whole[own] for own in pieces(len(whole), self._order**2)):
            own = self._rows[chunk] if isinstance(self._rows, np.ndarray) else self._rows[chunk].toarray()
            images = Y[self._cells].reshape(shape) @ own.reshape(-1, *shape) @ Z[self._cells].reshape(shape)
            products = self._rows @ images.reshape(len(chunk), -1).T
            products[whole] /= 2
            matrix[np.ix_(self._constraints, self._constraints[chunk])] += products
            matrix[np.ix_(self._constraints[chunk], self._constraints)] += products.T


class Schur:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._terms, block, constraint, whole = decompose(layout)
        self._whole = [
            _WholeParts(layout, own, constraint[block == own], whole[block == own]) for own in np.unique(block[whole])
        ]
        self._curved = [
            (group, cells, layout.A[:, cells])
            for group, cells in layout.cone.parts
            if isinstance(group, SecondOrderCones)
        ]
        self._images = aligned_empty((int(layout.orders.max(initial=0)), 2, 2, _LANES), np.float64)
        self._images[:] = 0.0
        self._sums = aligned_empty((len(layout.c) + 1, _LANES), np.float64)

    def fill(self, Y: Floats, Z: Floats, matrix: NDArray[Any]) -> None:
        """Only the upper triangle is right."""
        matrix[:] = 0.0
        _add_terms(self._terms, self._layout.orders, self._layout.offsets, Y, Z, self._images, self._sums, matrix)
        for parts in self._whole:
            parts.add(Y, Z, matrix)
        for group, cells, constraints in self._curved:
            group.add_schur(constraints, Y[cells], Z[cells], matrix)
