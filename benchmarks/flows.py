"""Concurrent flow beside HiGHS on the arc program, and maximum flow beside SciPy and networkx."""

from functools import partial

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra, maximum_flow

import hedgerow as hr
from benchmarks.harness import Contest
from benchmarks.solvers import better_highs
from hedgerow.flows.network import as_traffic
from tests import shared_data
from tests.flows.arc_program import arc_program

FOLDER = shared_data.FOLDER / "networks"


def road(name):
    return hr.read_network(FOLDER / f"{name}_net.tntp.gz"), hr.read_demands(FOLDER / f"{name}_trips.tntp.gz")


def matrix_of(network):
    return sparse.csr_array((network.capacities, (network.tails, network.heads)), (len(network.nodes),) * 2)


def check(ours, peer):
    assert ours.verify() and ours.gap <= 1e-3
    assert not hasattr(peer, "fun") or ours.lower - 1e-7 <= -peer.fun <= ours.upper + 1e-7
    return f"gap {ours.gap:.1e}" + "; HiGHS did not finish, so at least" * (peer is None)


def check_most(ours, peer):
    assert ours.verify() and ours.value == getattr(peer, "flow_value", peer)
    return f"{ours.value:g}"


def contests():
    names = {
        kind: [row["name"] for row in shared_data.references("networks") if row["kind"] == kind]
        for kind in ("maxflow", "concurrent_flow")
    }
    problems = {name: road(name) for name in names["concurrent_flow"]}
    for size in (100, 300):
        problems[f"6-regular, {size}"] = (
            nx.to_scipy_sparse_array(nx.random_regular_graph(6, size, seed=size)),
            np.ones((size, size)),
        )
    for name, problem in problems.items():
        ours, traffic = partial(hr.concurrent_flow, *problem, n_jobs=1), as_traffic(*problem)
        if name == "BerlinCenter":
            trees = partial(dijkstra, matrix_of(traffic.network), indices=np.unique(traffic.origins))
            yield Contest(name, ours, "10 x SciPy's Dijkstra", trees, check, 1, repeats=0, peer_scale=10)
        else:
            peer = partial(lambda traffic: better_highs(*arc_program(traffic)), traffic)
            yield Contest(f"concurrent, {name}", ours, "HiGHS", peer, check, None, repeats=0, weighed=False)
    for name in names["maxflow"]:
        network = hr.read_network(FOLDER / f"{name}.max.gz")
        matrix, ends = matrix_of(network).astype(np.int32), (network.source - 1, network.sink - 1)
        graph = nx.from_scipy_sparse_array(matrix, create_using=nx.DiGraph, edge_attribute="capacity")
        ours, options = partial(hr.max_flow, matrix, *ends), {"weighed": False}
        yield Contest(
            f"maximum, {name}", ours, "SciPy", partial(maximum_flow, matrix, *ends), check_most, 1, repeats=7, **options
        )
        yield Contest(
            f"maximum, {name}",
            ours,
            "networkx",
            partial(nx.maximum_flow_value, graph, *ends),
            check_most,
            20,
            repeats=5 * (len(graph) < 15_000),
            **options,
        )


def table():
    flow = hr.concurrent_flow(*road("SiouxFalls"), method="garg-konemann", gap=0.1)
    return f"garg-konemann takes {flow.iterations} phases to a gap of {flow.gap:.2f} on SiouxFalls."
