import numpy as np
import pytest
from scipy.optimize import lsq_linear, rosen, rosen_der
from scipy.special import softmax

import hedgerow as hr


def least_squares(matrix, target):
    def objective(x):
        errors = matrix @ x - target
        return errors @ errors / 2, errors @ matrix

    return objective


@pytest.mark.parametrize(("rows", "noise"), [(100, 1), (300, 0), (1500, 0.1)])
def test_least_squares_on_a_large_simplex(rng, rows, noise):
    matrix = rng.normal(size=(rows, 1000))
    objective = least_squares(matrix, matrix @ rng.dirichlet(np.ones(1000)) + noise * rng.normal(size=rows))
    solution = hr.minimize(objective, np.full(1000, 1e-3), gradient=True, convex=True)
    assert solution.verify() and solution.status == "solved" and solution.gap <= 1e-6


def test_least_squares_that_are_nearly_singular(rng):
    matrix = rng.normal(size=(300, 300))
    objective = least_squares(matrix, matrix @ rng.dirichlet(np.ones(300)))
    solution = hr.minimize(objective, np.full(300, 1 / 300), gradient=True, convex=True, iterations=10_000)
    assert solution.verify() and solution.status == "solved" and solution.lower <= 0 <= solution.upper


def test_entropy_steps_are_hedges(rng):
    objective, points = least_squares(rng.normal(size=(4, 6)), rng.normal(size=4)), [np.full(6, 1 / 6)]
    hr.minimize(objective, points[0], gradient=True, step=0.05, iterations=20, callback=points.append)
    losses = np.array([objective(x)[1] for x in points])
    assert len(points) == 21 and np.allclose(points[1:], softmax(-0.05 * losses.cumsum(axis=0), axis=1)[:-1])


def test_a_box_agrees_with_scipy(rng):
    matrix, target = rng.normal(size=(50, 30)), 3 * rng.normal(size=50)
    options = {"gradient": True, "geometry": "box", "bounds": (-0.2, 0.3), "convex": True}
    solution = hr.minimize(least_squares(matrix, target), np.zeros(30), **options)
    best = lsq_linear(matrix, target, (-0.2, 0.3), method="bvls").cost
    assert solution.verify() and solution.status == "solved" and solution.lower <= best <= solution.upper + 1e-12


def test_a_ball_projects():
    options = {"gradient": True, "geometry": "ball", "centre": [1, 1], "radius": 2, "convex": True}
    solution = hr.minimize(least_squares(np.eye(2), [4, 5]), [0, 1], **options)
    assert solution.verify() and solution.value == pytest.approx(4.5) and solution.status == "solved"


def test_a_start_at_a_vertex_can_leave_it():
    solution = hr.minimize(lambda x: x @ x, [1, 0, 0, 0], gradient=lambda x: 2 * x, convex=True)
    assert solution.status == "solved" and solution.value == pytest.approx(0.25)


def test_a_function_that_is_infinite_on_the_boundary():
    counts = np.array([1.0, 200, 3])
    solution = hr.minimize(lambda x: -counts @ np.log(x), [1 / 3] * 3, gradient=lambda x: -counts / x, convex=True)
    assert solution.status == "solved" and solution.primal == pytest.approx(counts / 204, rel=1e-3)


def test_without_convexity_there_is_no_lower_bound():
    solution = hr.minimize(rosen, [-1.2, 1], gradient=rosen_der, geometry="box", bounds=(-2, 2))
    assert solution.verify() and (solution.lower, solution.status) == (-np.inf, "stopped")
    assert solution.primal == pytest.approx([1, 1], abs=1e-4) and solution.stationarity < 1e-5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": [1, 1]}, "lie in the simplex"),
        ({"gradient": None}, "gradient"),
        ({"gradient": lambda x: x[:1]}, "gradient 2"),
        ({"bounds": (0, 1)}, "box"),
        ({"geometry": "box", "bounds": (0, None)}, "finite bounds"),
        ({"objective": lambda x: np.nan}, "finite at the start"),
        ({"objective": lambda x: -x @ x, "gradient": lambda x: -2 * x, "convex": True}, "not convex"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(hr.InputError, match=message):
        hr.minimize(**{"objective": lambda x: x @ x, "start": [0.6, 0.4], "gradient": lambda x: 2 * x} | options)
