"""Each constraint's part in each block as a short sum of terms p q' + q p', with p and q sparse.

A sparse part needs a term for each row in a cover of its entries, and a part of low rank one for each eigenvalue.
Parts that are neither stay matrices.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow.core.arrays import Floats, Mask, totals_by
from hedgerow.sdp.layout import Layout

Longs = NDArray[np.int64]
_MOST_RANK = 8


class Terms(NamedTuple):
    """Block b has the parts from `parts[b]`, and part k the terms from `terms[k]`.

    Vector v has the entries from `vectors[v]`. Term t is made of the vectors 2t and 2t + 1.
    """

    parts: Longs
    constraint: Longs
    terms: Longs
    vectors: NDArray[np.uint32]
    places: NDArray[np.uint32]
    values: Floats


def _starts(owners: Longs, count: int) -> Longs:
    return np.append(0, np.bincount(owners, minlength=count).cumsum())


def _eigenvectors(rows: Longs, columns: Longs, values: Floats) -> tuple[Longs, Floats, Floats] | None:
    """The places that a matrix uses, and its eigenvalues and eigenvectors there, if it has low rank."""
    places, local = np.unique(np.append(rows, columns), return_inverse=True)
    if len(values) < len(places) ** 2 / 8:
        return None
    matrix = np.zeros((len(places),) * 2)
    matrix[local[: len(rows)], local[len(rows) :]] = matrix[local[len(rows) :], local[: len(rows)]] = values
    basis = np.linalg.qr(matrix @ np.random.default_rng(0).standard_normal((len(places), _MOST_RANK)))[0]
    eigenvalues, vectors = np.linalg.eigh(basis.T @ matrix @ basis)
    kept = np.abs(eigenvalues) > 1e-13 * np.abs(eigenvalues).max()
    eigenvalues, vectors = eigenvalues[kept], basis @ vectors[:, kept]
    exact = np.abs((vectors * eigenvalues) @ vectors.T - matrix).max() <= 1e-13 * np.abs(values).max()
    return (places, eigenvalues, vectors) if exact else None


def decompose(layout: Layout) -> tuple[Terms, Longs, Longs, Mask]:
    """The terms; and for every part its block, its constraint, and whether it stays a matrix."""
    entries, width, count = layout.entries, int(layout.orders.max(initial=1)), max(len(layout.c), 1)
    keys, part = np.unique(layout.block[entries.row] * count + entries.matrix, return_inverse=True)
    (block, constraint), rows, columns = np.divmod(keys, count), layout.place[entries.row], layout.place[entries.column]
    # An entry belongs to whichever of its row and its column has more entries.
    _, ends, crowds = np.unique(
        np.append(part * width + rows, part * width + columns), return_inverse=True, return_counts=True
    )
    turned = crowds[ends[len(part) :]] > crowds[ends[: len(part)]]
    pivots, others = np.where(turned, columns, rows), np.where(turned, rows, columns)
    names, term = np.unique(part * width + pivots, return_inverse=True)
    lengths = np.bincount(names // width, minlength=len(keys))

    extra, factored = [], np.zeros(len(keys), bool)
    by_part, starts = np.argsort(part, kind="stable"), _starts(part, len(keys))
    for own in np.flatnonzero(lengths > _MOST_RANK).tolist():
        which = by_part[starts[own] : starts[own + 1]]
        if found := _eigenvectors(rows[which], columns[which], entries.value[which]):
            factored[own] = True
            extra += [
                (own, found[0], vector, value * vector / 2) for value, vector in zip(found[1], found[2].T, strict=True)
            ]
    sizes, orders = np.diff(starts) * ~factored, layout.orders[block]
    in_block = totals_by(block, sizes + 3.0 * lengths)[block]
    # In cycles: terms go eight at a time, and a matrix takes two dense products.
    whole = ~factored & (lengths * in_block / 8 + 2.0 * sizes * orders > orders**3 / 4 + in_block + 30_000)

    listed = ~(factored | whole)
    heads, kept = np.flatnonzero(listed[names // width]), listed[part]
    owners = np.append(names[heads] // width, [own[0] for own in extra]).astype(np.int64)
    numbers = np.argsort(np.argsort(owners, kind="stable"))
    halved = np.where(rows == columns, entries.value / 2, entries.value)
    pieces = [
        (2 * numbers[: len(heads)], names[heads] % width, np.ones(len(heads))),
        (2 * numbers[np.searchsorted(heads, term[kept])] + 1, others[kept], halved[kept]),
    ]
    for number, (_, places, *pair) in zip(numbers[len(heads) :], extra, strict=True):
        pieces += [(np.full(len(places), 2 * number + side), places, vector) for side, vector in enumerate(pair)]
    vector, places, values = map(np.concatenate, zip(*pieces, strict=True))
    order = np.argsort(vector, kind="stable")
    terms = Terms(
        _starts(block[~whole], len(layout.orders)),
        constraint[~whole],
        _starts((np.cumsum(~whole) - 1)[owners], int((~whole).sum())),
        _starts(vector, 2 * len(owners)).astype(np.uint32),
        places[order].astype(np.uint32),
        values[order],
    )
    return terms, block, constraint, whole
