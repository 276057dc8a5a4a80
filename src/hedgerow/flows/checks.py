"""Checking flows and bounds against the network. Nothing here is shared with the solvers."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from hedgerow.core.checks import is_vector
from hedgerow.core.threads import pieces
from hedgerow.flows.network import Traffic


def fits(flows: Any, capacities: Any) -> bool:
    return is_vector(flows, len(capacities)) and bool(((flows >= 0) & (flows <= capacities * (1 + 1e-12))).all())


def _open_arcs(traffic: Traffic) -> Any:
    return (traffic.network.tails >= traffic.network.zones) | (traffic.network.tails == traffic.origins[0])


def crossing(traffic: Traffic, sides: Any) -> Any:
    network = traffic.network
    return (sides[network.tails] > sides[network.heads]) & _open_arcs(traffic) & (network.capacities > 0)


def sent(traffic: Traffic, flows: Any) -> float:
    """What leaves the source. NaN unless each node between it and the sink passes on all that it gets."""
    network, source = traffic.network, traffic.origins[0]
    out, into = (np.bincount(ends, flows, len(network.nodes)) for ends in (network.tails, network.heads))
    kept = np.abs(out - into) <= 1e-10 * abs(value := float(out[source] - into[source]))
    kept[[source, traffic.destinations[0]]] = True
    return value if kept.all() and not flows[~_open_arcs(traffic)].any() else math.nan


def are_paths(traffic: Traffic, routes: Any, loads: Any) -> bool:
    """Whether each leads from its origin to its destination, through no zone, and together they make the loads."""
    network, (pairs, starts, arcs, flows) = traffic.network, routes
    shaped = (
        len(starts) == len(pairs) + 1 and starts[0] == 0 and starts[-1] == len(arcs) and is_vector(flows, len(pairs))
    )
    known = (arcs < len(loads)).all() and ((pairs >= 0) & (pairs < len(traffic.amounts))).all()
    if not (shaped and known and (np.diff(starts) > 0).all() and (flows >= 0).all()):
        return False
    tails, heads = network.tails[arcs], network.heads[arcs]
    joined = (tails == np.roll(heads, 1)) & (tails >= network.zones)
    joined[starts[:-1]] = (tails[starts[:-1]] == traffic.origins[pairs]) & (
        heads[starts[1:] - 1] == traffic.destinations[pairs]
    )
    carried = np.bincount(arcs, flows.repeat(np.diff(starts)), len(loads))
    return bool(joined.all() and np.allclose(carried, loads, rtol=1e-11, atol=0))


def length_sums(traffic: Traffic, lengths: Any) -> tuple[float, float]:
    """The sum of capacity x length, and the sum of demand x distance."""
    from scipy.sparse.csgraph import dijkstra

    network, size = traffic.network, len(traffic.network.nodes)
    if not is_vector(lengths, len(network.tails)) or (lengths < 0).any():
        return math.nan, math.nan
    # A zone's arcs leave from a copy of it, which nothing enters. Of parallel arcs the shortest counts.
    arcs = np.flatnonzero(network.capacities > 0)
    arcs = arcs[np.argsort(lengths[arcs])]
    tails = network.tails[arcs] + size * (network.tails[arcs] < network.zones)
    firsts = np.unique(tails.astype(np.int64) * size + network.heads[arcs], return_index=True)[1]
    ends = tails[firsts].astype(np.int32), network.heads[arcs[firsts]]
    graph = sparse.csr_array((lengths[arcs[firsts]], ends), (size + network.zones,) * 2)
    (origins, rows), spent = np.unique(traffic.origins, return_inverse=True), 0.0
    for part in pieces(len(origins), size + len(arcs)):
        distances = dijkstra(graph, indices=origins[part] + size * (origins[part] < network.zones))
        pairs = slice(*np.searchsorted(rows, [part.start, part.stop]))
        spent += traffic.amounts[pairs] @ distances[rows[pairs] - part.start, traffic.destinations[pairs]]
    return float(network.capacities[lengths > 0] @ lengths[lengths > 0]), float(spent)
