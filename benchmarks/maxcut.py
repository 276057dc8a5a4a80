"""Max cut: the bound against pymanopt's trust regions, and the cut against D-Wave's annealer."""

import math
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import dimod
import numpy as np
import polars as pl
import pymanopt
from dwave.samplers import SimulatedAnnealingSampler
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

import hedgerow as hr
from benchmarks.harness import Command, Contest
from tests import shared_data

GAP = 1e-4


def read(name):
    return hr.read_graph(shared_data.FOLDER / "graphs" / name).weights


def trust_regions(weights, tolerance):
    size = weights.shape[0]
    manifold = pymanopt.manifolds.Oblique(math.ceil(math.sqrt(2 * size)), size)
    on_manifold, start = pymanopt.function.numpy(manifold), np.random.default_rng(0).normal(size=(manifold._m, size))
    problem = pymanopt.Problem(
        manifold,
        on_manifold(lambda point: np.sum(point.T * (weights @ point.T)) / 4),
        euclidean_gradient=on_manifold(lambda point: (weights @ point.T).T / 2),
        euclidean_hessian=on_manifold(lambda point, move: (weights @ move.T).T / 2),
    )
    optimiser = pymanopt.optimizers.TrustRegions(verbosity=0, min_gradient_norm=tolerance)
    return optimiser.run(problem, initial_point=start / np.linalg.norm(start, axis=0)).point.T


def provable(weights, vectors):
    """Whether the vectors' own dual, raised evenly by the gap, is feasible."""
    z = -np.sum(vectors * (weights @ vectors), axis=1)
    raised = z + GAP * (weights.sum() + z.sum()) / len(z)
    return linalg.lapack.dpotrf((weights + sparse.diags_array(raised)).toarray())[1] == 0


def both_within_the_gap(ours, _):
    assert ours.status == "solved" and ours.proof == "exact" and ours.verify()
    return "both within 1e-4; only ours proves it"


def contests():
    for name in ("G1", "G11", "G14", "G22", "G43", "G55") * shared_data.FOLDER.is_dir():
        weights = read(f"{name}.txt")
        # The peer stops at the loosest tolerance that is enough. Finding that, and the proof, are not timed.
        tolerance = next(own for own in 0.5 ** np.arange(20) if provable(weights, trust_regions(weights, own)))
        sides = partial(hr.max_cut_bound, weights, gap=GAP), "pymanopt", partial(trust_regions, weights, tolerance)
        yield Contest(f"bound, {name}", *sides, both_within_the_gap, None)


def annealed(weights, seconds, reads, seed):
    edges = sparse.triu(weights).tocoo()
    model = dimod.BQM.from_numpy_vectors(np.zeros(weights.shape[0]), (edges.row, edges.col, edges.data), 0, "SPIN")
    sample, started = partial(SimulatedAnnealingSampler().sample, model, seed=seed), time.perf_counter()
    sample(num_sweeps=(trial := 10**8 // (weights.shape[0] * 4)))
    sweeps = trial * seconds / (time.perf_counter() - started)
    return (edges.sum() - sample(num_sweeps=round(sweeps / reads), num_reads=reads).first.energy) / 2


def compared(weights):
    """On one thread: our cut in 1 s, the annealer's in 10 s, and ours in 10 s."""
    with threadpool_limits(1):
        hr.max_cut(weights)
        ours = [hr.max_cut(weights, seconds=1, seed=seed, n_jobs=1).value for seed in range(3)]
        # One long run suits the annealer on large graphs, and several on small ones.
        reads = 10 if weights.shape[0] <= 3000 else 1
        theirs = [annealed(weights, 10, reads, seed) for seed in range(3)]
        return np.mean(ours), np.mean(theirs), hr.max_cut(weights, seconds=10, n_jobs=1).value


def table():
    rows = shared_data.references("graphs")
    gset = {row["file"]: int(row["best_cut"]) for row in rows if row["proven"] == "False"}
    with ProcessPoolExecutor(2, get_context("fork")) as pool:
        results = list(pool.map(compared, map(read, gset)))
    lines = [
        "| graph | best known | short by: ours, 1 s | dwave-samplers, 10 s | ours, 10 s |",
        "|---|--:|--:|--:|--:|",
    ]
    shortfalls = np.array(list(gset.values()))[:, None] - results
    for (name, best), own in zip(gset.items(), shortfalls, strict=True):
        lines.append(f"| {name[:-4]} | {best:,} | {own[0]:.1f} | {own[1]:.1f} | {own[2]:.0f} |")
    means = (shortfalls / np.array(list(gset.values()))[:, None]).mean(axis=0)
    lines.append(f"| mean | | {' | '.join(f'{mean:.3%}' for mean in means)} |")

    small = [(read(row["file"]), int(row["best_cut"])) for row in rows if row["proven"] == "True"]
    runs = [(hr.max_cut(graph, seconds=0.2, seed=seed, n_jobs=1), best) for graph, best in small for seed in range(10)]
    found, longest = sum(cut.value == best for cut, best in runs), max(cut.seconds for cut, _ in runs)
    lines += [
        "",
        f"Biq Mac optima found within a limit of 0.2 s: {found} of {len(runs)}; the longest took {longest:.3f} s.",
    ]

    with tempfile.TemporaryDirectory() as folder:
        path, ends = Path(folder, "graph.txt"), np.random.default_rng(0).integers(1, 10**6 + 1, (5 * 10**6, 2))
        path.write_text("1000000 5000000\n" + pl.DataFrame(ends).write_csv(include_header=False, separator=" "))
        arguments = ["maxcut", str(path), "--seconds", "20", "--out", str(saved := Path(folder, "cut.json"))]
        peak, cut = Command([sys.executable, "-m", "hedgerow", *arguments], 2).peak_megabytes(), hr.load(saved)
    lines += [
        f"A million vertices, limit 20 s: {cut.seconds:.1f} s, {peak:.0f} MB, {cut.proven_ratio:.3f} of the bound."
    ]
    return "\n".join(lines)
