import itertools

import numpy as np
from scipy import sparse

WEIGHTS = {
    "ones": lambda rng, count: np.ones(count),
    "signs": lambda rng, count: rng.choice([-1.0, 1.0], count),
    "hundreds": lambda rng, count: rng.integers(-300, 900, count).astype(float),
    "huge whole": lambda rng, count: rng.integers(-(10**9), 10**9, count).astype(float),
    "real": lambda rng, count: rng.normal(size=count),
    "tiny": lambda rng, count: rng.normal(size=count) * 1e-80,
    "all scales": lambda rng, count: rng.normal(size=count) * 10 ** rng.uniform(-8, 8, count),
}


def random_graph(rng, size, density, kind="signs"):
    half = sparse.triu(sparse.random_array((size, size), density=density, rng=rng), 1).tocsr()
    half.data = WEIGHTS[kind](rng, half.nnz)
    return half + half.T


def cut_of(weights, sides):
    """For one cut, or a column for each."""
    return (weights.sum() - (sides * (weights @ sides)).sum(axis=0)) / 4


def all_sides(size):
    return np.array(list(itertools.product([1, -1], repeat=size))).T
