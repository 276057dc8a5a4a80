import math

import cvxpy as cp
import numpy as np
import pytest

from hedgerow.interop.cvxpy import Solver
from tests.sdp.programs import symmetric


def theta(size, edges):
    X = cp.Variable((size, size), symmetric=True)
    return cp.Problem(cp.Maximize(cp.sum(X)), [X >> 0, cp.trace(X) == 1, X[tuple(np.transpose(edges))] == 0])


def nearest_correlation(target):
    X = cp.Variable(target.shape, symmetric=True)
    return cp.Problem(cp.Minimize(cp.norm(X - target, "fro")), [X >> 0, cp.diag(X) == 1])


def lyapunov(A):
    P, identity = cp.Variable(A.shape, symmetric=True), np.eye(len(A))
    return cp.Problem(cp.Minimize(cp.trace(P)), [P >> identity, A.T @ P + P @ A << -identity])


def mixed(rng):
    X, t, u = cp.Variable((8, 8), PSD=True), cp.Variable(), cp.Variable(2, nonneg=True)
    rules = [cp.trace(X) + t == 3, cp.trace(X) + t == 3, X[0, 1] >= u[0] + 0.2, cp.norm(u - X[2, 3]) <= t, t <= 2]
    return cp.Problem(cp.Minimize(cp.trace(symmetric(rng, 8) @ X) - t - cp.sum(u) + 5), rules)


def least_squares(rng):
    x = cp.Variable(4)
    return cp.Problem(cp.Minimize(cp.sum_squares(rng.normal(size=(9, 4)) @ x - 1)), [x >= 0, cp.sum(x) == 1])


def linear(rng):
    x = cp.Variable(6)
    return cp.Problem(cp.Minimize(rng.random(6) @ x), [x >= 0, rng.random((2, 6)) @ x == 1])


PROBLEMS = {
    "theta": lambda rng: theta(9, [(one, (one + 1) % 9) for one in range(9)]),
    "correlation": lambda rng: nearest_correlation(symmetric(rng, 8)),
    "lyapunov": lambda rng: lyapunov(rng.normal(size=(5, 5)) - 3 * np.eye(5)),
    "mixed": mixed,
    "least squares": least_squares,
    "linear": linear,
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_values_and_duals_equal_clarabels(rng, name):
    problem, answers = PROBLEMS[name](rng), []
    for solver in (cp.CLARABEL, Solver()):
        value, duals = problem.solve(solver=solver), [np.asarray(rule.dual_value) for rule in problem.constraints]
        # A repeated equation's multiplier can be shared out in any way.
        answers.append((value, [duals[0] + duals[1], *duals[2:]] if name == "mixed" else duals))
        assert problem.status == cp.OPTIMAL and max(np.max(rule.violation()) for rule in problem.constraints) < 1e-6
    assert answers[1][0] == pytest.approx(answers[0][0], rel=1e-6)
    for theirs, ours in zip(answers[0][1], answers[1][1], strict=True):
        assert ours == pytest.approx(theirs, abs=2e-3)


def test_the_pentagons_theta_is_found_with_a_row_for_each_equation():
    problem = theta(5, [(one, (one + 1) % 5) for one in range(5)])
    assert problem.solve(solver=Solver()) == pytest.approx(math.sqrt(5))
    assert len(problem.solver_stats.extra_stats.primal) == 6


def test_infeasible_problems_have_a_certificate():
    X, x = cp.Variable((4, 4), symmetric=True), cp.Variable()
    cone, trace = X >> 0, cp.trace(X) == -1
    assert cp.Problem(cp.Minimize(X[0, 1]), [cone, trace]).solve(solver=Solver()) == math.inf
    assert trace.dual_value > 0 and cone.dual_value == pytest.approx(trace.dual_value * np.eye(4), abs=1e-6)
    rules = [x * np.eye(3) >> np.ones((3, 3)), x <= 1]
    assert cp.Problem(cp.Minimize(x), rules).solve(solver=Solver()) == math.inf
    assert (
        np.trace(rules[0].dual_value) == pytest.approx(rules[1].dual_value)
        and rules[0].dual_value.sum() > rules[1].dual_value
    )
    assert lyapunov(np.eye(3)).solve(solver=Solver()) == math.inf


def test_unbounded_problems():
    X, x = cp.Variable((4, 4), PSD=True), cp.Variable()
    for objective, rules in ((X[0, 1], [X[2, 2] == 1]), (x, [x * np.eye(2) << 0]), (x, [])):
        assert cp.Problem(cp.Minimize(objective), rules).solve(solver=Solver()) == -math.inf


def test_a_ray_of_descent_does_not_hide_infeasibility():
    x = cp.Variable(2)
    assert cp.Problem(cp.Minimize(x[0]), [x[1] >= 1, x[1] <= 0]).solve(solver=Solver()) == math.inf


AWKWARD = {
    "no interior": lambda x, size: (cp.sum(x), [x >= size, x <= size], 3 * size),
    "big M above": lambda x, size: (-x[0], [x[0] <= size * x[1], x[1] <= 1], -size),
    "big M below": lambda x, size: (x[0], [x[0] >= size * x[1], x[1] >= 1], size),
    "a far bound": lambda x, size: (cp.sum(x), [x >= 0, x <= size, cp.sum(x) >= 1], 1),
    "no bound": lambda x, size: (x[1] - x[0], [x <= np.array([size, np.inf, 2]), x[1] >= 0], -size),
}


@pytest.mark.parametrize("size", [1, 1e4, 1e6, 1e9])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_linear_programs(name, size):
    objective, rules, optimum = AWKWARD[name](cp.Variable(3), size)
    problem = cp.Problem(cp.Minimize(objective), rules)
    assert problem.solve(solver=Solver()) == pytest.approx(optimum, rel=1e-6) and problem.status == cp.OPTIMAL
