"""Concurrent flow as a linear program, with a flow on each arc for each origin."""

import numpy as np
from scipy import sparse


def arc_program(traffic):
    """`linprog`'s arguments. The last variable is the multiple, and the optimum is minus that."""
    network, (origins, rows) = traffic.network, np.unique(traffic.origins, return_inverse=True)
    size, arcs = len(network.nodes), np.arange(len(network.tails))
    into, out = (
        sparse.csr_array((np.ones(len(arcs)), (ends, arcs)), (size, len(arcs)))
        for ends in (network.heads, network.tails)
    )
    needs = np.zeros((len(origins), size))
    np.add.at(needs, (rows, traffic.destinations), traffic.amounts)
    np.add.at(needs, (rows, traffic.origins), -traffic.amounts)
    conservation = sparse.hstack([sparse.kron(sparse.eye(len(origins)), into - out), -needs.reshape(-1, 1)])
    sharing = sparse.hstack([*[sparse.eye(len(arcs))] * len(origins), np.zeros((len(arcs), 1))])
    closed = (network.tails < network.zones) & (network.tails != origins[:, None])
    highs = np.append(np.where(closed, 0, np.inf), np.inf)
    costs, bounds = -np.eye(1, len(highs), len(highs) - 1)[0], np.column_stack([np.zeros(len(highs)), highs])
    return costs, sharing, network.capacities, conservation, np.zeros(needs.size), bounds
