import numpy as np
from scipy import linalg, sparse

import hedgerow as hr
from hedgerow.sdp.problem import Entries


def symmetric(rng, order, density=1.0):
    half = rng.normal(size=(order, order)) * (rng.random((order, order)) < density)
    return half + half.T


def definite(rng, order):
    root = rng.normal(size=(order, order))
    return root @ root.T / order + 0.1 * np.eye(order)


def complementary(rng, kind, size):
    """A slack and a dual in the cone whose inner product is zero."""
    if kind == "zero":
        return np.zeros(size), rng.normal(size=size)
    if kind == "second-order":
        rest = rng.normal(size=size - 1)
        return np.append(np.linalg.norm(rest), rest), np.append(np.linalg.norm(rest), -rest)
    values, first = rng.uniform(0.5, 2, size), np.arange(size) < size / 2
    if kind == "diagonal":
        return values * first, values * ~first
    basis = linalg.qr(rng.normal(size=(size, size)))[0]
    return tuple((basis * values * own) @ basis.T for own in (first, ~first))


def coefficient(rng, kind, size):
    """For a matrix block: sparse, of rank one, dense or absent."""
    if kind != "semidefinite":
        return rng.normal(size=size) * (rng.random(size) < 0.7)
    vector, form = rng.normal(size=size), rng.integers(4)
    return [symmetric(rng, size, 2 / size), np.outer(vector, vector), symmetric(rng, size), np.zeros((size, size))][
        form
    ]


def planted(rng, blocks, count, copies=0):
    """A program whose optimum is known, that optimum, and its matrices. `copies` of these depend on the others."""
    slack, dual = zip(*(complementary(rng, *block) for block in blocks), strict=True)
    F = [tuple(coefficient(rng, *block) for block in blocks) for _ in range(count)]
    F += [tuple(one - 2 * other for one, other in zip(*F[own : own + 2], strict=True)) for own in range(copies)]
    x, c = rng.normal(size=len(F)), np.array([sum(map(np.vdot, own, dual)) for own in F])
    F0 = tuple(
        sum(weight * own[place] for weight, own in zip(x, F, strict=True)) - slack[place]
        for place in range(len(blocks))
    )
    return hr.SemidefiniteProgram.of(c, F0, F, kinds=[kind for kind, _ in blocks]), c @ x, F


def max_cut_program(weights):
    size, quarter = weights.shape[0], sparse.triu(sparse.csgraph.laplacian(weights) / 4)
    rows, columns = (np.append(own, np.arange(size)).astype(np.int64) for own in quarter.coords)
    entries = Entries(
        np.append(0 * quarter.row, np.arange(1, size + 1)), rows, columns, np.append(quarter.data, np.ones(size))
    )
    return hr.SemidefiniteProgram(np.ones(size), (size,), ("semidefinite",), entries)
