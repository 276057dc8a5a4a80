"""What every solver's answer must do. A new solver adds a line to `CASES`."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.formats.solutions import KINDS

STORED = Path(__file__).parent / "formats" / "version_1"


def matrix(seed, size=9):
    return (np.arange(size * size).reshape(size, size) * (37 + 4 * seed) % 23 - 8.0) / 4


def graph(seed):
    return matrix(seed) + matrix(seed).T


def program(seed):
    return hr.SemidefiniteProgram.of(np.arange(1, 10), graph(seed), list(map(np.diag, np.eye(9))))


def covering(seed):
    return {"c": 2 + matrix(seed)[0] ** 2, "A_ub": -np.abs(matrix(seed)), "b_ub": -np.arange(1, 10)}


def sets(seed):
    return matrix(seed) > 1.5, 2.125 + matrix(seed)[0]


def discs(seed):
    points = np.column_stack([np.arange(40) ** 1.2, np.arange(40) * (seed + 2) % 5])
    return points, np.column_stack([points + 0.1, 0.5 + np.arange(40) % 4])


def roads(seed):
    return np.abs(matrix(seed)) * (matrix(seed + 5) > 0), np.abs(matrix(seed + 1))


def distance(seed):
    target = matrix(seed)[0] / 9
    return {
        "objective": lambda x: ((x - target) @ (x - target), 2 * (x - target)),
        "start": [1 / 9] * 9,
        "gradient": True,
    }


# For each kind: a problem from a number, and its solver.
CASES = {
    "max-cut": (graph, hr.max_cut),
    "max-cut-bound": (graph, hr.max_cut_bound),
    "qubo": (matrix, hr.solve_qubo),
    "game": (matrix, hr.solve_game),
    "lp": (covering, hr.solve_lp),
    "set-cover": (sets, lambda problem, **options: hr.set_cover(*problem, **options)),
    "hitting-set": (discs, lambda problem, **options: hr.hitting_set(*problem, **options)),
    "ball": (matrix, hr.enclosing_ball),
    "minimum": (distance, lambda problem, **options: hr.minimize(**problem, **options, convex=True)),
    "max-flow": (lambda seed: roads(seed)[0], partial(hr.max_flow, source=0, sink=5)),
    "concurrent-flow": (roads, lambda problem, **options: hr.concurrent_flow(*problem, **options)),
    "sdp": (program, hr.solve_sdp),
    "sdp-sketch": (program, partial(hr.solve_sdp, method="multiplicative")),
}


@pytest.fixture(params=KINDS)
def case(request):
    pose, solve = CASES[request.param]
    return pose, solve(pose(0))


def corruptions(point):
    """The point scaled, negated, cut short, with a NaN, and with its order changed."""
    if isinstance(point, list):
        return [[own, *point[1:]] for own in corruptions(point[0])]
    return [point * 0.9, -1.0 - point, point[:-1], point * np.nan, np.roll(point, 1, axis=0)]


def test_it_holds(case):
    solution = case[1]
    assert solution.verify() and solution.lower <= solution.value <= solution.upper and solution.seconds > 0
    assert solution.status != "solved" or solution.gap <= solution.wanted_gap
    assert solution.status in repr(solution) and len(repr(solution)) < 120


@pytest.mark.parametrize("field", ["primal", "dual"])
def test_a_corrupt_point_fails(case, field):
    for point in corruptions(getattr(case[1], field)):
        assert not replace(case[1], **{field: point}).verify()


@pytest.mark.parametrize("field", ["lower", "upper", "value"])
@pytest.mark.parametrize("change", [-1, -1e-4, 1e-4, 1, np.nan])
def test_a_corrupt_figure_fails(case, field, change):
    assert not replace(case[1], **{field: getattr(case[1], field) * (1 + change)}).verify()


def test_a_false_status_fails(case):
    for status in ("infeasible", "unbounded"):
        assert not replace(case[1], status=status).verify()
    assert not replace(case[1], status="solved", wanted_gap=case[1].gap / 2 - 1e-300).verify()


def test_it_is_saved_with_the_fingerprint_of_its_input(case, tmp_path):
    pose, solution = case
    hr.save(solution, tmp_path / "solution.json")
    loaded, document = hr.load(tmp_path / "solution.json"), json.loads((tmp_path / "solution.json").read_text())
    assert (loaded.lower, loaded.upper) == (solution.lower, solution.upper) == (document["lower"], document["upper"])
    assert loaded.verify(pose(0)) and type(loaded) is type(solution)
    with pytest.raises(hr.InputError, match="another input"):
        loaded.verify(pose(1))
    with pytest.raises(hr.InputError, match="does not hold its input"):
        loaded.verify()


@pytest.mark.parametrize("kind", KINDS)
def test_stored_solutions_of_version_1_hold(kind):
    assert hr.load(STORED / f"{kind}.json").verify(CASES[kind][0](0))


@pytest.mark.parametrize("kind", KINDS)
def test_a_limit_still_gives_a_true_bracket(kind):
    pose, solve = CASES[kind]
    hurried, full = solve(pose(0), seconds=1e-9), solve(pose(0))
    assert hurried.verify() and hurried.lower <= full.upper + 1e-6 and full.lower <= hurried.upper + 1e-6
    with pytest.raises(hr.InputError, match="seconds"):
        solve(pose(0), seconds=0)
