"""Routing all the demand with the least congestion. Flows give one side of the bracket, and arc lengths the other."""

import math
from itertools import pairwise

import numpy as np

from hedgerow.core.arrays import Floats
from hedgerow.core.bracket import Bracket
from hedgerow.core.threads import Crew, pieces
from hedgerow.flows.paths import Paths, loads_of
from hedgerow.flows.trees import Roads, shorter_paths


class Routing:
    """The bracket is around the multiple of the demand that fits. Its points are paths and lengths.

    Attributes:
        stranded: The pairs that have no path.
    """

    def __init__(self, roads: Roads, bracket: Bracket, crew: Crew, threads: int) -> None:
        self.roads, self.bracket, self._crew, self._threads = roads, bracket, crew, threads
        self.limited, self.narrowness, self.rounds = np.isfinite(roads.capacities), 1 / roads.capacities, 0
        self.paths, self.stranded = Paths.none(), np.zeros(0, np.int64)
        bracket.raise_to(0.0, self.paths)
        if found := self.survey(self.narrowness, np.full(len(roads.amounts), np.inf)):
            self.stranded = np.flatnonzero(np.isinf(found[1]))
            if not len(self.stranded):
                self.paths = Paths.none().merged(found[0])._replace(flows=roads.amounts.copy())
                self.offer_flow(1.0)

    def survey(self, lengths: Floats, to_beat: Floats) -> tuple[list[Paths], Floats] | None:
        """New paths, and each pair's distance, which also gives a bound. None if the time ran out first."""
        roads, found, distances = self.roads, [], np.empty(len(to_beat))
        work = len(roads.heads) + len(roads.starts)

        def search(span: tuple[int, int]) -> Paths:
            return Paths(*shorter_paths(roads, span[0], span[1], lengths, to_beat, distances))

        for piece in pieces(len(roads.origins), 2 * work // self._threads):
            if piece.start and self.bracket.budget.spent:
                return None
            count = piece.stop - piece.start
            shares = min(self._threads, count, count * work // 20_000 + 1)
            spans = list(pairwise(piece.start + count * k // shares for k in range(shares + 1)))
            found += self._crew.map(search, spans)
        if (spent := float(roads.amounts @ distances)) > 0:
            self.bracket.lower_to(
                float(lengths[self.limited] @ roads.capacities[self.limited]) / spent, lengths / spent
            )
        return found, distances

    def offer_flow(self, multiple: float) -> Floats:
        """The paths carry this `multiple` of the demand. Returns each arc's load over its capacity."""
        usage = loads_of(self.paths, len(self.narrowness)) * self.narrowness
        peak = usage.max()
        if multiple > self.bracket.lower * peak:
            self.bracket.raise_to(
                multiple / peak if peak else math.inf, self.paths._replace(flows=self.paths.flows / (peak or 1))
            )
        return usage
