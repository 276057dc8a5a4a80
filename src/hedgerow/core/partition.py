"""Disjoint sets, as an array of parents."""

from hedgerow.core.arrays import Indices
from hedgerow.core.jit import step


@step
def root_of(parents: Indices, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item
