"""All of a problem's blocks as one cone."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from hedgerow.core.arrays import Floats
from hedgerow.sdp.cones.group import Group, Pairs


class Cone:
    """The methods are those of a `Group`. `degree` is the barrier's parameter."""

    def __init__(self, groups: Sequence[Group]) -> None:
        ends = np.cumsum([0, *(group.size for group in groups)]).tolist()
        self.parts = [(group, slice(*own)) for group, own in zip(groups, pairwise(ends), strict=True)]
        self.identity = np.concatenate([np.empty(0), *(group.identity() for group in groups)])
        self.size, self.degree = ends[-1], float(self.identity.sum())

    def factor(self, point: Floats) -> list[Any] | None:
        factors = [group.factor(point[cells]) for group, cells in self.parts]
        return None if any(own is None for own in factors) else factors

    def log_det(self, factors: list[Any]) -> float:
        return sum(group.log_det(own) for (group, _), own in zip(self.parts, factors, strict=True))

    def inverse(self, factors: list[Any]) -> Floats:
        out = np.empty(self.size)
        for (group, cells), own in zip(self.parts, factors, strict=True):
            group.invert(own, out[cells])
        return out

    def reach(self, point: Floats, factors: list[Any], move: Floats, limit: float, *, rough: bool = False) -> float:
        for (group, cells), own in zip(self.parts, factors, strict=True):
            limit = group.reach(point[cells], own, move[cells], limit, rough)
        return limit

    def triple(self, pairs: Pairs, last: Floats, *, sampled: bool = False) -> Floats:
        out = np.empty(self.size)
        for group, cells in self.parts:
            group.triple([(one[cells], other[cells]) for one, other in pairs], last[cells], out[cells], sampled)
        return out
