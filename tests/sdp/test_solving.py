from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, sparse

import hedgerow as hr
from hedgerow.core.adjacency import Adjacency
from hedgerow.core.budget import Budget
from hedgerow.sdp.exponential import Spectrum
from hedgerow.sdp.layout import Layout
from hedgerow.sdp.schur import Schur
from hedgerow.sdp.shearing import Sheared
from tests import shared_data
from tests.maxcut.graphs import random_graph
from tests.sdp.programs import definite, max_cut_program, planted, symmetric

SHAPES = {
    "one small": ([("semidefinite", 6)], 12),
    "one large": ([("semidefinite", 70)], 40),
    "many tiny": ([("semidefinite", 2)] * 30 + [("semidefinite", 3)] * 9, 50),
    "linear": ([("diagonal", 20)], 10),
    "all kinds": ([("zero", 3), ("semidefinite", 9), ("second-order", 5), ("diagonal", 4), ("second-order", 2)], 25),
    "many variables": ([("semidefinite", 36), ("zero", 5), ("second-order", 30)], 420),
}


@pytest.mark.parametrize("copies", [0, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_planted_optimum(rng, shape, copies):
    problem, optimum, _ = planted(rng, *SHAPES[shape], copies)
    solution = hr.solve_sdp(problem)
    assert solution.status == "solved" and solution.verify() and max(map(abs, solution.dimacs)) < 2e-7
    assert solution.lower - 1e-7 <= optimum <= solution.upper + 1e-7


@pytest.mark.parametrize("shape", ["one small", "linear", "all kinds"])
def test_the_barrier_method(rng, shape):
    problem, optimum, _ = planted(rng, *SHAPES[shape])
    solution = hr.solve_sdp(problem, method="barrier")
    assert solution.status == "solved" and solution.verify() and solution.value == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize(("costs", "constants"), [(1e-8, 1), (1, 1e-8), (1e8, 1e8)])
def test_units_do_not_matter(rng, costs, constants):
    problem, optimum, _ = planted(rng, *SHAPES["all kinds"])
    entries = problem.entries._replace(value=problem.entries.value * np.where(problem.entries.matrix, 1, constants))
    solution = hr.solve_sdp(replace(problem, c=problem.c * costs, entries=entries))
    assert solution.status == "solved" and solution.value == pytest.approx(optimum * costs * constants, rel=1e-6)


@pytest.mark.parametrize("order", [5, 20, 70])
def test_the_schur_complement_equals_its_definition(rng, order):
    problem, _, F = planted(rng, [("semidefinite", order), ("diagonal", 3)], 30)
    layout, matrix = Layout(problem), np.empty((30, 30))
    Y, Z = ([definite(rng, order), rng.random(3)] for _ in range(2))
    Schur(layout).fill(layout.flat(Y)[0], layout.flat(Z)[0], matrix)
    Y, Z, *F = (linalg.block_diag(block, np.diag(vector)) for block, vector in (Y, Z, *F))
    expected = np.array([[np.vdot(one, Y @ other @ Z) for one in F] for other in F]) / np.outer(*[layout.scales] * 2)
    assert np.triu(matrix) == pytest.approx(np.triu(expected), abs=1e-11)


def test_a_balanced_partition_has_no_interior_and_is_solved(rng):
    signs, laplacian = rng.choice([-2.0, 1.0], 60), sparse.csgraph.laplacian(random_graph(rng, 60, 0.1, "ones"))
    problem = hr.SemidefiniteProgram.of([0, *[1] * 60], -laplacian, [np.outer(signs, signs), *map(np.diag, np.eye(60))])
    solution = hr.solve_sdp(problem)
    assert np.count_nonzero(Sheared(problem).problem.entries.matrix == 1) == 1
    assert solution.status == "solved" and solution.verify() and abs(signs @ solution.dual[0] @ signs) < 1e-7


RAYS = {
    "x >= 1 and x <= -1": ("infeasible", [1], ([1, 1],), [([1, -1],)], None),
    "a negative corner": ("infeasible", [0], [[1, 0], [0, 0]], [[[0, 1], [1, 1]]], None),
    "clashing equations": ("infeasible", [1], ([1, 3], [0]), [([1, 2], [1])], ["zero", "diagonal"]),
    "down for ever": ("unbounded", [-1], -np.eye(2), [[[2, 1], [1, 2]]], None),
    "clashing costs": ("unbounded", [1, 3], np.eye(2), [np.eye(2), 2 * np.eye(2)], None),
    "a variable in nothing": ("unbounded", [1, 1], np.eye(2), [np.eye(2), np.zeros((2, 2))], None),
}


@pytest.mark.parametrize("method", ["interior-point", "barrier"])
@pytest.mark.parametrize("case", RAYS)
def test_rays(case, method, tmp_path):
    status, *data, kinds = RAYS[case]
    hr.save(
        hr.solve_sdp(problem := hr.SemidefiniteProgram.of(*data, kinds=kinds), method=method), tmp_path / "ray.json"
    )
    ray = hr.load(tmp_path / "ray.json")
    assert ray.status == status and ray.verify(problem)
    turned = {"primal": -ray.primal} if ray.dual is None else {"dual": [-block for block in ray.dual]}
    assert not replace(ray, **turned).verify(problem)


@pytest.mark.parametrize(
    ("data", "value"),
    [(([], -np.eye(2), []), 0), (([0], np.eye(2), [np.eye(2)]), 0), (([1], np.zeros((2, 2)), [np.eye(2)]), 0)],
)
def test_empty_parts(data, value):
    solution = hr.solve_sdp(hr.SemidefiniteProgram.of(*data))
    assert solution.status == "solved" and solution.verify() and solution.value == pytest.approx(value, abs=1e-7)


def test_multiplicative_weights_refuse_equations_that_conflict():
    with pytest.raises(hr.InputError, match="no Y meets"):
        hr.solve_sdp(hr.SemidefiniteProgram.of([1, 2], np.eye(2), [np.eye(2)] * 2), method="multiplicative")


def test_the_exponential_equals_the_dense_one(rng):
    weights, diagonal, vectors = random_graph(rng, 50, 0.1, "real"), rng.normal(size=50), rng.normal(size=(50, 16))
    ours = Spectrum(Adjacency.of(weights), diagonal, 0.01, rng).exponential(3, vectors, Budget())
    dense = linalg.expm(3 * (weights.toarray() + np.diag(diagonal))) @ vectors
    assert ours / np.linalg.norm(ours) == pytest.approx(dense / np.linalg.norm(dense), abs=1e-5)


def test_multiplicative_weights_bracket_the_max_cut_relaxation(rng):
    weights = random_graph(rng, 2500, 0.003, "ones")
    solution, bound = hr.solve_sdp(max_cut_program(weights), method="multiplicative"), hr.max_cut_bound(weights)
    assert solution.status == "solved" and solution.verify()
    assert solution.lower <= bound.upper and bound.lower <= solution.upper


def test_multiplicative_weights_take_a_bound_on_the_trace(rng):
    constant = symmetric(rng, 12)
    problem = hr.SemidefiniteProgram.of([], constant, [])
    solution = hr.solve_sdp(problem, method="multiplicative", trace=3)
    assert solution.status == "solved" and solution.verify()
    assert solution.lower <= 3 * np.linalg.eigvalsh(constant)[-1] <= solution.upper
    with pytest.raises(hr.InputError, match="needs a bound"):
        hr.solve_sdp(problem, method="multiplicative")


def test_too_large_a_problem_is_refused_with_an_estimate():
    path = sparse.diags_array([np.ones(299_999)] * 2, offsets=[1, -1]).tocsr()
    with pytest.raises(hr.InputError, match=r"about [\d,.]+ GB"):
        hr.solve_sdp(max_cut_program(path))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (([1], np.eye(2), []), "unequal lengths"),
        (([1], np.eye(2), [np.eye(3)]), "shape"),
        (([1], np.eye(2), [[[0, 1], [0, 0]]]), r"F\[0\] is not symmetric"),
        (([np.nan], np.eye(2), [np.eye(2)]), "finite"),
        (([1], (np.eye(2), [1]), [np.eye(2)]), "blocks"),
    ],
)
def test_bad_arrays(data, message):
    with pytest.raises(hr.InputError, match=message):
        hr.SemidefiniteProgram.of(*data)


OPTIMA = {row["name"]: row["optimum"] for row in shared_data.references("sdplib")}


def brackets(solution, printed, share):
    mantissa, exponent = printed.split("e")
    reach = max(10.0 ** (int(exponent) - len(mantissa.split(".")[1])), share * abs(float(printed)))
    return solution.lower - reach <= float(printed) <= solution.upper + reach


@pytest.mark.parametrize("name", OPTIMA)
def test_sdplib(shared, name):
    solution, printed = hr.solve_sdp(hr.read_sdpa(shared.FOLDER / "sdplib" / f"{name}.dat-s")), OPTIMA[name]
    assert solution.verify()
    if "infeasible" in printed:
        assert solution.status == ("infeasible" if "primal" in printed else "unbounded")
    elif name.startswith(("hinf", "qap")):
        assert solution.value == pytest.approx(float(printed), rel=1e-3) and brackets(solution, printed, 0)
    else:
        assert solution.status == "solved" and solution.gap <= 1e-7 and brackets(solution, printed, 0)


@pytest.mark.parametrize(
    ("method", "gap", "name"),
    [("barrier", 1e-5, name) for name in ("control1", "theta1", "truss1", "mcp100")]
    + [("multiplicative", 1e-2, name) for name in ("mcp500-1", "maxG11", "theta2")],
)
def test_the_other_methods_on_sdplib(shared, method, gap, name):
    solution = hr.solve_sdp(hr.read_sdpa(shared.FOLDER / "sdplib" / f"{name}.dat-s"), method=method)
    assert (
        solution.status == "solved"
        and solution.gap <= gap
        and solution.verify()
        and brackets(solution, OPTIMA[name], 0)
    )
