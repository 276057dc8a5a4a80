"""Semidefinite programs: against CSDP, with QICS and Clarabel beside it, and through CVXPY."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

import hedgerow as hr
from benchmarks.harness import Command, Contest
from hedgerow.interop.conic import Cells
from hedgerow.interop.cvxpy import Solver
from tests import shared_data
from tests.interop.test_cvxpy import nearest_correlation, theta
from tests.sdp.programs import max_cut_program, symmetric

# The shared problems on which CSDP takes a tenth of a second or more.
NAMES = ["arch0", "arch8", "control5", "gpp250-1", "gpp500-1", "maxG11", "maxG51", "mcp250-1", "mcp500-1", "qap10"]
NAMES += ["qpG11", "ss30", "theta3", "theta5", "thetaG11", "truss8"]
CAP = 5


def path_of(name):
    return shared_data.FOLDER / "sdplib" / f"{name}.dat-s"


def ours(name):
    return hr.solve_sdp(hr.read_sdpa(path_of(name)))


def csdp(name):
    """It exits with 3 after a partial success."""
    try:
        return Command(["csdp", str(path_of(name))])()
    except subprocess.CalledProcessError as error:
        return error.stdout


def agree(solution, printed):
    theirs, full = float(re.search(rb"Dual objective value: (\S+)", printed)[1]), b"Partial" not in printed
    assert solution.verify() and abs(solution.value / theirs - 1) < 1e-4
    return f"{solution.status}, gap {solution.gap:.0e} / {'solved' if full else 'partial success'}"


def by_cvxpy(make, solver, **options):
    problem = make()
    problem.solve(solver=solver, **options)
    return problem


def same_value(one, other):
    assert one.status == other.status == "optimal" and abs(one.value / other.value - 1) < 1e-6
    return "same value"


def contests():
    for name in NAMES * (shared_data.FOLDER.is_dir() and bool(shutil.which("csdp"))):
        quick = not re.match("gpp500|maxG|qpG|theta5|thetaG", name)
        sides = partial(ours, name), "CSDP", partial(csdp, name)
        yield Contest(name, *sides, agree, 0.5, repeats=3 if quick else 0, weighed=False)
    rng = np.random.default_rng(0)
    edges, target = np.argwhere(np.triu(rng.random((80, 80)) < 0.15, 1)), np.eye(100) + symmetric(rng, 100) / 5
    jobs = {
        "theta of 80 vertices": partial(theta, 80, edges),
        "nearest correlation, order 100": partial(nearest_correlation, target),
    }
    for name, make in jobs.items():
        sides = partial(by_cvxpy, make, Solver()), "Clarabel", partial(by_cvxpy, make, "CLARABEL", max_threads=1)
        yield Contest(f"CVXPY, {name}", *sides, same_value, 1, repeats=0, weighed=False)


def qics(name):
    import qics

    model = qics.io.read_sdpa(str(path_of(name)))
    return -qics.Solver(model, verbose=0, tol_gap=1e-7, tol_feas=1e-7).solve()["p_obj"]


def clarabel(name):
    import clarabel

    problem = hr.read_sdpa(path_of(name))
    blocks = list(zip(problem.kinds, problem.sizes, strict=True))
    cells, (matrix, row, column, numbers) = Cells(blocks), problem.entries
    keys = cells._column * problem.order + cells._row
    places = np.searchsorted(keys, column * problem.order + row)
    table = sparse.csc_matrix((-numbers * cells._weights[places], (places, matrix)), (len(keys), len(problem.c) + 1))
    cones = [
        (clarabel.PSDTriangleConeT if kind == "semidefinite" else clarabel.NonnegativeConeT)(n) for kind, n in blocks
    ]
    settings, nothing = clarabel.DefaultSettings(), sparse.csc_matrix((len(problem.c),) * 2)
    settings.verbose, settings.max_threads, settings.tol_gap_rel, settings.tol_feas = False, 1, 1e-7, 1e-7
    return (
        clarabel.DefaultSolver(nothing, problem.c, table[:, 1:], table[:, 0].toarray().ravel(), cones, settings)
        .solve()
        .obj_val
    )


def value(name):
    return ours(name).value


def report(solver, name, pipe):
    with threadpool_limits(1):
        for small in ("truss1", "theta1", "mcp100"):  # so that nothing is left to compile
            solver(small)
        pipe.send("ready")
        started = time.perf_counter()
        pipe.send((solver(name), time.perf_counter() - started))


def capped(solver, name, optimum):
    """In a process of its own, which can be stopped."""
    context = get_context("spawn")
    mine, theirs = context.Pipe(duplex=False)
    process = context.Process(target=report, args=(solver, name, theirs))
    process.start()
    theirs.close()
    mine.recv()
    found, seconds = mine.recv() if mine.poll(CAP) else (optimum, None)
    process.kill()
    process.join()
    return f"over {CAP}" if seconds is None else f"{seconds:.2g}" + " (wrong)" * bool(abs(found / optimum - 1) > 1e-4)


def table():
    lines = ["| seconds | ours | QICS | Clarabel |", "|---|--:|--:|--:|"]
    for name in ("arch0", "control5", "gpp250-1", "mcp500-1", "theta3", "truss8"):
        cells = [capped(solver, name, value(name)) for solver in (value, qics, clarabel)]
        lines.append(f"| {name} | {' | '.join(cells)} |")
    ends = np.random.default_rng(0).integers(50_000, size=(2, 150_000))
    half = sparse.triu(sparse.coo_array((np.ones(150_000), (ends.min(axis=0), ends.max(axis=0))), (50_000,) * 2), 1)
    with tempfile.TemporaryDirectory() as folder:
        hr.write_sdpa(problem := max_cut_program((half + half.T).tocsr()), path := Path(folder, "cut.dat-s"))
        arguments = ["sdp", str(path), "--method", "multiplicative", "--out", str(saved := Path(folder, "out.json"))]
        peak, solution = Command([sys.executable, "-m", "hedgerow", *arguments]).peak_megabytes(), hr.load(saved)
    assert solution.verify(problem)
    return "\n".join(
        [*lines, "", f"Order 50,000, multiplicative: gap {solution.gap:.4f}, {solution.seconds:.1f} s, {peak:.0f} MB."]
    )
