from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import hedgerow as hr
from tests import shared_data


def brute_force(incidence, costs):
    choices = np.array(list(product([0, 1], repeat=len(costs))))
    return (choices @ costs)[(choices @ incidence.T).all(axis=1)].min(initial=np.inf)


@pytest.mark.parametrize("method", ["auto", "greedy", "hedge"])
def test_it_brackets_brute_force(rng, method):
    for _ in range(100):
        incidence = rng.random((rng.integers(1, 20), sets := rng.integers(1, 12))) < 0.45
        costs = [np.ones(sets), rng.integers(0, 9, sets), 10.0 ** rng.uniform(-2, 0, sets)][rng.integers(3)] * 1.0
        solution, best = hr.set_cover(incidence, costs, method=method), brute_force(incidence, costs)
        assert solution.verify() and solution.lower <= best * (1 + 1e-12) and best <= solution.upper * (1 + 1e-12)
        assert method != "auto" or solution.value == pytest.approx(best)


@pytest.mark.parametrize("row", shared_data.references("covers"), ids=lambda row: row["name"])
def test_shared_covers(row):
    solution = hr.set_cover(hr.read_cover(shared_data.FOLDER / "covers" / f"{row['name']}.txt.gz"))
    assert solution.verify() and 0.999 * float(row["lp_optimum"]) <= solution.lower <= np.ceil(float(row["lp_optimum"]))
    assert solution.value <= 1.04 * float(row["best_known_cover"])


def test_an_element_in_no_set_is_the_witness():
    solution = hr.set_cover([[1, 0], [0, 0], [0, 1]])
    assert (solution.status, solution.uncovered) == ("infeasible", [1]) and solution.verify()
    assert not replace(solution, dual=np.array([1.0, 0, 0])).verify()


def test_sets_and_costs_by_name():
    solution = hr.set_cover({"all": {1, 2}, "one": [1], "two": (2, 2)}, {"two": 1, "one": 1, "all": 3})
    assert (solution.chosen, solution.value, solution.status) == (["one", "two"], 2, "solved")


def test_a_seed_repeats(rng):
    incidence = rng.random((60, 200)) < 0.08
    assert np.array_equal(hr.set_cover(incidence, seed=4).primal, hr.set_cover(incidence, seed=4).primal)


@pytest.mark.parametrize(
    ("incidence", "costs", "message"),
    [
        ([[1, 2]], None, "0 or 1"),
        ([[1, 1]], [1], "1 costs for 2"),
        ([[1, 1]], [1, -1], "row 1.*negative"),
        ({"a": [1]}, {"b": 1}, "'a' has no cost"),
        ({"a": "xyz"}, None, "collection"),
    ],
)
def test_bad_covers_are_refused(incidence, costs, message):
    with pytest.raises(hr.InputError, match=message):
        hr.set_cover(incidence, costs)


def test_hitting_sets_bracket_brute_force(rng):
    for _ in range(60):
        points = rng.integers(0, 6, (10, size := rng.integers(2, 4)))
        centres, radii = rng.integers(0, 6, (5, size)), rng.integers(2, 5, 5)
        lows, highs = points[:4] - rng.integers(0, 3, (4, size)), points[:4] + rng.integers(0, 3, (4, size))
        in_discs = np.square(points - centres[:, None]).sum(axis=2) <= radii[:, None] ** 2
        in_boxes = ((lows[:, None] <= points) & (points <= highs[:, None])).all(axis=2)
        solution = hr.hitting_set(points, [*np.column_stack([centres, radii]), *np.hstack([lows, highs])])
        assert solution.verify()
        assert solution.lower <= brute_force(np.vstack([in_discs, in_boxes]), np.ones(10)) == solution.upper


def test_hitting_sets_beat_greedy(rng):
    points = rng.random((1500, 2))
    discs = np.column_stack([points[:1000], np.full(1000, 0.07)])
    assert hr.hitting_set(points, discs).value < 0.9 * hr.hitting_set(points, discs, method="greedy").value


def test_on_a_line_the_shape_must_be_named():
    with pytest.raises(hr.InputError, match="shape"):
        hr.hitting_set([[0], [3]], [[1, 1]])
    assert hr.hitting_set([[0], [3]], [[1, 1]], shape="disc").value == 1
    assert hr.hitting_set([[0], [3]], [[1, 1]], shape="box").status == "infeasible"


@pytest.mark.parametrize(
    ("ranges", "message"), [([[0, 0, -1]], "negative"), ([[1, 1, 0, 0]], "corner"), ([[0, 0, 1], [1] * 5], "row 1")]
)
def test_bad_ranges_are_refused(ranges, message):
    with pytest.raises(hr.InputError, match=message):
        hr.hitting_set([[0, 0]], ranges)
