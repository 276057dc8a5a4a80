"""Games, covering programs, set cover and the enclosing ball, beside HiGHS and PDLP."""

from functools import cache, partial
from statistics import mean
from time import perf_counter

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, linprog, milp

import hedgerow as hr
from benchmarks.harness import Contest, Reported
from tests import shared_data

GAP, MOST_SECONDS = 1e-4, 20


def random_game(size, rng):
    return rng.uniform(-1, 1, (size, size))


def blotto(size, rng):
    """Random allocations of 30 and of 33 soldiers to five fields of unequal worth."""
    ours, theirs = (np.rint(rng.dirichlet(np.ones(5), size) * soldiers) for soldiers in (30, 33))
    return sum(worth * np.sign(ours[:, None, k] - theirs[:, k]) for k, worth in enumerate(rng.uniform(1, 2, 5)))


def low_rank(size, rng):
    return rng.normal(size=(size, 10)) @ rng.normal(size=(10, size)) + 0.1 * rng.normal(size=(size, size))


def game_program(payoff):
    """Over y and v: minimise v with Ay <= v and a sum of 1."""
    rows, columns = payoff.shape
    matrix = sparse.csc_matrix(np.block([[payoff, -np.ones((rows, 1))], [np.ones(columns), 0]]))
    return np.eye(1, columns + 1, columns)[0], matrix


def checked_gap(payoff, x, y):
    x, y = np.abs(x) / np.abs(x).sum(), np.maximum(y, 0) / np.maximum(y, 0).sum()
    return ((payoff @ y).max() - (x @ payoff).min()) / np.ptp(payoff)


def better_highs(*program, cap=MOST_SECONDS, **more):
    """The quicker of interior point and simplex. The second gets no longer than the first took."""
    best = Reported(None, cap)
    for method in ("highs-ipm", "highs-ds"):
        started = perf_counter()
        found = linprog(*program, method=method, options={"time_limit": best.seconds}, **more)
        if found.status == 0 and perf_counter() - started < best.seconds:
            best = Reported(found, perf_counter() - started)
    return best


def highs_game(payoff):
    costs, matrix = game_program(payoff)
    bounds = [(0, None)] * payoff.shape[1] + [(None, None)]
    return better_highs(costs, matrix[:-1], np.zeros(len(payoff)), matrix[-1:], [1], bounds=bounds)


def pdlp_game(payoff):
    """At the loosest tolerance, in steps of 3, whose checked gap is small enough. Only that solve is timed."""
    from ortools.pdlp import solvers_pb2
    from ortools.pdlp.python import pdlp

    (rows, columns), program = payoff.shape, pdlp.QuadraticProgram()
    program.objective_vector, program.constraint_matrix = game_program(payoff)
    program.constraint_lower_bounds = np.append(np.full(rows, -np.inf), 1)
    program.constraint_upper_bounds = np.append(np.zeros(rows), 1)
    program.variable_lower_bounds = np.append(np.zeros(columns), -np.inf)
    program.variable_upper_bounds = np.full(columns + 1, np.inf)
    for tolerance in 30 * GAP * np.ptp(payoff) / 3.0 ** np.arange(12):
        settings = solvers_pb2.PrimalDualHybridGradientParams(num_threads=1)
        criteria = settings.termination_criteria.simple_optimality_criteria
        criteria.eps_optimal_absolute, criteria.eps_optimal_relative = tolerance, 0
        started = perf_counter()
        found = pdlp.primal_dual_hybrid_gradient(program, settings)
        seconds, gap = (
            perf_counter() - started,
            checked_gap(payoff, found.dual_solution[:-1], found.primal_solution[:-1]),
        )
        if gap <= GAP:
            return Reported(gap, seconds)
    raise AssertionError("PDLP does not reach the gap")


def check_game(ours, peer):
    assert ours.verify() and checked_gap(ours.problem.payoff, ours.primal, ours.dual) <= GAP
    if isinstance(peer, float):
        return f"gaps {ours.gap:.1e} and {peer:.1e}"
    assert peer is None or ours.lower - 1e-7 <= peer.fun <= ours.upper + 1e-7
    return f"gap {ours.gap:.1e}" + "; HiGHS did not finish, so at least" * (peer is None)


def check_program(ours, peer):
    assert ours.verify() and ours.gap <= 1e-3 and ours.method == "multiplicative"
    assert ours.lower - 1e-7 <= peer.fun <= ours.upper + 1e-7
    return f"gap {ours.gap:.1e}"


@cache
def cover(name):
    return hr.read_cover(shared_data.FOLDER / "covers" / f"{name}.txt.gz")


def contests():
    for size in (1000, 2000):
        for name, make in {"random": random_game, "Blotto": blotto, "low rank plus noise": low_rank}.items():
            payoff = make(size, np.random.default_rng(size))
            ours, title = partial(hr.solve_game, payoff, gap=GAP), f"game, {name}, {size:,}"
            once = {"repeats": 0, "weighed": False}
            yield Contest(f"{title}, PDLP", ours, "PDLP", partial(pdlp_game, payoff), check_game, None, **once)
            yield Contest(
                f"{title}, HiGHS", ours, "HiGHS on games", partial(highs_game, payoff), check_game, None, **once
            )
    for name in (
        row["name"] for row in shared_data.references("covers") if row["name"][:4] == "rail" or "nr" in row["name"]
    ):
        program = cover(name).costs, -cover(name).incidence, -np.ones(len(cover(name).elements))
        sides = partial(hr.solve_lp, *program), "HiGHS on covering", partial(better_highs, *program)
        yield Contest(f"covering LP, {name}", *sides, check_program, None, repeats=1, weighed=False)
    points = np.random.default_rng(0).normal(size=(1_000_000, 50))

    def check_ball(ours, _):
        assert ours.verify() and ours.gap <= 1e-3
        return f"gap {ours.gap:.1e}, a core of {len(ours.core)}"

    ours, products = partial(hr.enclosing_ball, points, gap=1e-3), lambda: [(points @ points[0])[0] for _ in range(100)]
    yield Contest("ball, 1,000,000 x 50", ours, "100 products", products, check_ball, 1, repeats=1)


def table():
    lines, excesses = ["| set cover in 5 s | best known | ours | our bound | milp |", "|---|--:|--:|--:|--:|"], []
    hr.set_cover(cover("scp49"))
    for row in shared_data.references("covers"):
        problem, best = cover(row["name"]), float(row["best_known_cover"])
        ours, rows = hr.set_cover(problem, seconds=5), LinearConstraint(problem.incidence, lb=1)
        peer = milp(problem.costs, constraints=rows, integrality=1, bounds=(0, 1), options={"time_limit": 5})
        assert ours.verify()
        excesses.append(ours.value / best - 1)
        theirs = "none" if peer.fun is None else f"{peer.fun:.0f}"
        lines.append(f"| {row['name']} | {best:.0f} | {ours.value:.0f} | {ours.lower:.0f} | {theirs} |")
    lines.append(f"\nMean excess over the best known: {mean(excesses):.2%}.")
    for seed in range(3):
        rng = np.random.default_rng(seed)
        points = rng.random((10_000, 2))
        discs = np.column_stack([rng.random((10_000, 2)), rng.uniform(0.025, 0.06, 10_000)])
        ours, greedy = hr.hitting_set(points, discs), hr.hitting_set(points, discs, method="greedy")
        found = f"{ours.value:.0f} points in {ours.seconds:.1f} s, at least {ours.lower:.0f}"
        lines.append(f"10,000 discs: {found}; greedy {greedy.value:.0f}.")
    return "\n".join(lines)
