from itertools import islice

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.sdp import path
from hedgerow.sdp.layout import Layout
from hedgerow.sdp.newton import NewtonSystem
from tests.sdp.programs import definite, symmetric


@pytest.fixture(params=[1, 2, 7, 30])
def order(request):
    return request.param


def test_values_and_derivatives_equal_their_definitions(rng, order):
    X, B = definite(rng, order), symmetric(rng, order)
    barrier, inverse = hr.LogDetBarrier(X), np.linalg.inv(X)
    assert barrier.value == pytest.approx(-np.linalg.slogdet(X)[1]) and barrier.gradient == pytest.approx(-inverse)
    assert barrier.hessian_product(B) == pytest.approx(inverse @ B @ inverse)
    line = barrier.along(B)
    t = min(line.limit, 1) / 2
    assert line(t) == pytest.approx(hr.LogDetBarrier(X + t * B).value) and line(1.01 * min(line.limit, 1e9)) != line(t)
    for number, lower in enumerate([line, line.derivative, lambda t: line.derivative(t, 2)], start=1):
        assert line.derivative(t, number) == pytest.approx((lower(t + 1e-7) - lower(t - 1e-7)) / 2e-7, rel=1e-5)


def test_both_inequalities_of_self_concordance_hold_and_are_tight(rng, order):
    def ratios(X, B):
        line = hr.LogDetBarrier(X).along(B)
        t = rng.random() * min(line.limit, 5)
        first, second, third = (line.derivative(t, number) for number in (1, 2, 3))
        return abs(third) / (2 * second**1.5), first**2 / (order * second)

    assert np.max([ratios(definite(rng, order), symmetric(rng, order)) for _ in range(50)]) <= 1 + 1e-12
    X = definite(rng, order)
    assert ratios(X, np.ones((order, order)))[0] == pytest.approx(1) == ratios(X, X)[1]


def test_a_damped_step_stays_inside_and_descends(rng, order):
    left = 0
    for _ in range(50):
        X, cost = definite(rng, order), symmetric(rng, order) * 10 ** rng.uniform(-1, 3)
        barrier = hr.LogDetBarrier(X)
        step, decrement = barrier.newton_step(cost), barrier.decrement(cost)
        gain = (
            barrier.value - hr.LogDetBarrier(X + step / (1 + decrement)).value - np.vdot(cost, step) / (1 + decrement)
        )
        assert gain >= (decrement - np.log1p(decrement)) * (1 - 1e-6)
        left += barrier.along(step).limit < 1
    assert left > 5  # so the damping was needed


def test_the_gap_on_the_path_is_n_over_t(rng, monkeypatch):
    monkeypatch.setattr(path, "_CENTRED", 1e-7)
    F, Y = [symmetric(rng, 6) for _ in range(8)], definite(rng, 6)
    layout = Layout(hr.SemidefiniteProgram.of([np.vdot(own, Y) for own in F], -np.eye(6), F))
    visits = islice(path.follow(layout, NewtonSystem(layout), np.zeros(8), 0.1), 60)
    centres = [visit for visit in visits if visit.decrement < 1e-7]
    assert len(centres) > 3
    for point, t, _ in centres:
        assert point.values[1] - point.values[0] == pytest.approx(6 / t) and abs(point.shortfall).max() < 1e-8


@pytest.mark.parametrize("point", [[[1, 2], [2, 1]], [[1, 1], [0, 1]], [[np.nan]], [1, 2], np.ones((2, 3))])
def test_a_bad_point(point):
    with pytest.raises(hr.InputError):
        hr.LogDetBarrier(point)
