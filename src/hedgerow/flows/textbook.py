"""Garg and Könemann's rule: route the whole demand again and again, lengthening each arc as it fills."""

from functools import partial

import numpy as np

from hedgerow.core.adjacency import Places
from hedgerow.core.arrays import Floats, Indices, Instants
from hedgerow.core.jit import allocating_jit
from hedgerow.core.threads import abandonable, pieces
from hedgerow.flows.paths import Paths, loads_of
from hedgerow.flows.routing import Routing
from hedgerow.flows.trees import Roads, grow, joined, new_tree, traced


def garg_konemann(routing: Routing) -> None:
    """Each phase routes the multiple of the demand that the first paths could carry. Epsilon is gap / 3."""
    roads, bracket = routing.roads, routing.bracket
    multiple, lengths, nothing = bracket.lower, routing.narrowness.copy(), np.zeros(len(roads.amounts))
    routing.paths = Paths.none()
    while bracket.goes_on("Routing"):
        parts = []
        for piece in pieces(len(roads.origins), 10 * (len(roads.heads) + len(roads.starts))):
            route = partial(_route, roads, piece.start, piece.stop, multiple, bracket.wanted / 3, lengths)
            parts.append(Paths(*abandonable(route)))
            if bracket.budget.spent:
                return
        routing.paths, routing.rounds = routing.paths.merged(parts), routing.rounds + 1
        routing.offer_flow(multiple * routing.rounds)
        lengths /= lengths.max()
        routing.survey(lengths, nothing)


@allocating_jit
def _route(
    roads: Roads, first: int, last: int, multiple: float, epsilon: float, lengths: Floats
) -> tuple[Indices, Instants, Places, Floats]:
    """An origin's pairs share each tree (Karakostas), and send as much as its narrowest arc takes."""
    tree, parts = new_tree(roads), []
    for k in range(first, last):
        left = 1.0
        while left > 0:
            grow(roads, k, lengths, tree)
            part = traced(roads, k, tree, multiple * roads.amounts[roads.firsts[k] : roads.firsts[k + 1]])
            usage = loads_of(Paths(*part), len(lengths)) / roads.capacities
            share = min(left, 1 / usage.max())
            for arc in range(len(lengths)):
                lengths[arc] *= 1 + epsilon * share * usage[arc]
            for path in range(len(part[3])):
                part[3][path] *= share
            left -= share
            parts.append(part)
    return joined(parts)
