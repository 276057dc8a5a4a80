import math
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import hedgerow as hr
from hedgerow.maxcut import proof, relaxation
from tests import shared_data
from tests.maxcut.graphs import WEIGHTS, all_sides, cut_of, random_graph

WORST_ANGLE = 2.3311


@pytest.mark.parametrize("kind", WEIGHTS)
def test_brute_force_lies_in_the_bracket_and_is_reached(rng, kind):
    for size in (1, 2, 3, 5, 8, 12, 12, 13):
        weights = random_graph(rng, size, rng.uniform(0.2, 1), kind)
        best, rounding = cut_of(weights, all_sides(size)).max(), 1e-12 * abs(weights).sum()
        cut, bound = hr.max_cut(weights), hr.max_cut_bound(weights)
        assert cut.verify() and bound.verify() and (bound.status == "solved" or kind == "all scales")
        assert best - 1e4 * rounding <= cut.value <= best + rounding and best <= min(cut.upper, bound.upper) + rounding


@pytest.mark.parametrize("kind", ["signs", "hundreds", "real"])
def test_qubos_against_brute_force(rng, kind):
    for size in (1, 2, 6, 10, 10):
        matrix, offset = WEIGHTS[kind](rng, size * size).reshape(size, size), rng.normal() * 1000
        points = (all_sides(size) + 1) // 2
        best, found = (points * (matrix @ points)).sum(axis=0).min() + offset, hr.solve_qubo(matrix, offset=offset)
        assert found.verify() and found.lower <= best + 1e-9
        assert found.value == pytest.approx(best) == found.primal @ matrix @ found.primal + offset
    assert hr.solve_qubo({("x", "x"): -1, ("x", "y"): 3, ("y", "y"): -2}).values == {"x": 0, "y": 1}


@pytest.mark.parametrize(
    ("graph", "value"),
    [
        (nx.cycle_graph(5), 2.5 * (1 + math.cos(math.pi / 5))),
        (nx.petersen_graph(), 12.5),
        (nx.complete_graph(9), 20.25),
    ],
)
def test_published_relaxations(graph, value):
    bound = hr.max_cut_bound(graph, gap=1e-8)
    assert bound.status == "solved" and bound.lower - 1e-12 <= value <= bound.upper + 1e-12


def test_the_rank_grows_when_it_must(rng, monkeypatch):
    monkeypatch.setattr(relaxation, "_STARTS_WIDE", ())
    bound = hr.max_cut_bound(random_graph(rng, 2000, 0.01), gap=1e-5)
    assert bound.status == "solved" and bound.primal.shape[1] > 16 and bound.verify()


def test_a_graph_too_large_to_factorise(rng, monkeypatch):
    weights = random_graph(rng, 900, 0.02)
    exact = hr.max_cut_bound(weights, gap=1e-6)
    monkeypatch.setattr(proof, "_LARGEST_CORE", 0)
    bound = hr.max_cut_bound(weights)
    assert (bound.status, bound.proof, bound.failure_probability) == ("solved", "probabilistic", 1e-9)
    assert exact.proof == "exact" and bound.verify() and bound.upper >= exact.lower


@pytest.mark.parametrize("lam", [0, 0.5, 1])
def test_sampled_cuts_average_to_the_closed_form(rng, lam):
    weights = random_graph(rng, 14, 0.6, "hundreds")
    bound = hr.max_cut_bound(weights)
    cuts = [hr.round_cut(weights, bound, lam=lam, seed=seed) for seed in range(600)]
    values, cosines = [cut.value for cut in cuts], np.clip(bound.primal @ bound.primal.T, -1, 1)
    assert cuts[0].expected_cut == pytest.approx((weights * np.arccos(lam * cosines)).sum() / 2 / math.pi)
    assert np.mean(values) == pytest.approx(cuts[0].expected_cut, abs=3.5 * np.std(values) / math.sqrt(600))


@pytest.mark.parametrize("idle", [0.1, 0.5])
def test_outward_rounding_gains_on_a_light_graph(idle):
    graph, vectors = {(0, 1): idle, (0, 2): 1.0}, [[1, 0], [1, 0], [math.cos(WORST_ANGLE), math.sin(WORST_ANGLE)]]
    plane, outward = (hr.round_cut(graph, vectors, rounding=rule) for rule in ("hyperplane", "outward"))
    assert plane.expected_cut / plane.relaxation == pytest.approx(0.87856, abs=1e-5) and plane.promised_ratio == 0.8785
    assert outward.regime == "light" and outward.lam < plane.lam == 1 and outward.verify()
    assert outward.expected_cut / outward.relaxation >= outward.promised_ratio > 0.88


@pytest.mark.parametrize("density", [0.03, 0.06, 0.3, 1])
def test_the_promise_is_kept(rng, density):
    weights = abs(random_graph(rng, 60, density, "real"))
    for rule in ("hyperplane", "outward"):
        cut = hr.max_cut(weights, rounding=rule, polish=False)
        share = cut.relaxation / (weights.sum() / 2)
        assert cut.expected_cut >= cut.promised_ratio * cut.relaxation and cut.value == cut.rounded_cut
        assert cut.regime == ("heavy" if share > 0.8446 else "light") and cut.proven_ratio == cut.value / cut.upper
        if cut.regime == "heavy":
            assert cut.promised_ratio == pytest.approx(math.acos(1 - 2 * share) / math.pi / share, abs=2e-4)
    assert hr.max_cut(random_graph(rng, 60, density)).promised_ratio is None


def test_a_budget_of_sweeps_repeats_on_any_threads(rng):
    weights = random_graph(rng, 1500, 0.004, "real")
    one, two, other = (
        hr.max_cut(weights, sweeps=900, seed=seed, n_jobs=jobs) for seed, jobs in ((1, 1), (1, 2), (2, 2))
    )
    assert np.array_equal(one.primal, two.primal) and not np.array_equal(one.primal, other.primal)
    assert 600 < one.iterations < 1000 and (one.primal * (weights @ one.primal) <= 1e-12).all()


@pytest.mark.parametrize("kind", ["ones", "real"])
def test_a_proof_ends_the_search(rng, kind):
    planted = rng.choice([-1, 1], 300)
    weights = -abs(random_graph(rng, 300, 0.1, kind)).toarray() * np.outer(planted, planted)
    weights[0, 1] = weights[1, 0] = planted[0] * planted[1]  # one edge that cannot be satisfied
    cut = hr.max_cut(weights, seconds=1000)
    assert cut.status == "solved" and cut.verify() and abs(cut.primal @ planted) == 300


EDGES = [("a", "b", 2), ("b", "a", 1), ("b", "c", 4), ("c", "c", 9), ("a", "c", 1), ("d", "e", -1)]
MATRIX = np.array([[0, 3, 1, 0, 0], [3, 0, 4, 0, 0], [1, 4, 9, 0, 0], [0, 0, 0, 0, -1], [0, 0, 0, -1, 0]])
FORMS = {
    "lists": MATRIX.tolist(),
    "bytes": sparse.coo_matrix(MATRIX.astype(np.int8)),
    "named matrix": pd.DataFrame(MATRIX, index=list("abcde"), columns=list("abcde")),
    "networkx": nx.MultiGraph([(*edge[:2], {"weight": edge[2]} if edge[2] != 1 else {}) for edge in EDGES]),
    "keys": sparse.dok_array(MATRIX),
    "shuffled rows": pd.DataFrame(MATRIX, index=list("abcde"), columns=list("abcde")).iloc[::-1],
    "pairs": {edge[:2]: edge[2] for edge in EDGES},
    "polars": pl.DataFrame(EDGES[::-1], schema=["From", "To", "Cost"], orient="row"),
    "pandas": pd.DataFrame(EDGES, columns=["one", "two", "weight"]).iloc[:, ::-1],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_the_same_graph(form):
    cut = hr.max_cut(FORMS[form])
    assert cut.value == 7 and cut.verify(MATRIX) and list(cut.sides) in (list("abcde"), list(range(5)))


@pytest.mark.parametrize("graph", [np.zeros((0, 0)), np.eye(4), nx.empty_graph(3), {}, -np.ones((5, 5))])
def test_nothing_to_cut(graph):
    for solution in (hr.max_cut(graph), hr.max_cut_bound(graph)):
        assert (solution.status, solution.lower, solution.upper) == ("solved", 0, 0) and solution.verify()


def test_verify_goes_by_the_names_of_the_vertices(tmp_path):
    hr.save(hr.max_cut({("a", (1, 2)): 1, ((1, 2), "c"): 2}), tmp_path / "cut.json")
    cut = hr.load(tmp_path / "cut.json")
    assert cut.verify({((1, 2), "c"): 2, ("a", (1, 2)): 1}) and cut.sides[1, 2] == -1
    with pytest.raises(hr.InputError, match="another input"):
        cut.verify({((1, 2), "a"): 1, ("a", "c"): 2})


@pytest.mark.parametrize("change", [{"status": "solved", "wanted_gap": 1}, {"proven_ratio": 1.0}])
def test_a_cut_cannot_claim_too_much(rng, change):
    assert not replace(hr.max_cut(random_graph(rng, 40, 0.5)), **change).verify()


@pytest.mark.parametrize("weight", [-1e4, -1e9, -1e13])
def test_a_heavy_negative_edge_proves_nothing(weight):
    graph = dict.fromkeys(nx.petersen_graph().edges, 0.001) | {(0, "x"): weight}
    cut, bound = hr.max_cut(graph), hr.max_cut_bound(graph, seconds=0.2)
    assert cut.value == pytest.approx(0.012) and cut.status == "approximate" and cut.verify()
    assert bound.verify() and (bound.status == "stopped" or bound.upper < 0.0126)


def test_large_weights_lose_nothing_to_rounding():
    assert hr.max_cut({(0, 1): 5e11}).status == "solved"
    found = hr.solve_qubo([[0, 0], [1e12, -0.001]])
    assert found.lower <= found.value == -0.001 and found.verify()


def test_a_qubos_frame_goes_by_its_labels():
    frame = pd.DataFrame([[-1, 3], [0, -2]], index=list("ab"), columns=list("ab"))
    assert hr.solve_qubo(frame[["b", "a"]]).values == {"a": 0, "b": 1}


def test_the_input_is_neither_changed_nor_kept(rng):
    weights = (random_graph(rng, 9, 0.8) + sparse.eye_array(9)).tocsr()
    before, cut = weights.copy(), hr.max_cut(weights)
    assert (weights != before).nnz == 0
    weights.data *= 2
    assert cut.verify()


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (np.triu(MATRIX), "not symmetric"),
        (nx.DiGraph([(0, 1)]), "directed"),
        ([[0, np.nan], [np.nan, 0]], "row 0, column 1: the graph must hold finite"),
        (nx.Graph([(0, 1, {"weight": math.nan})]), r"edge \(0, 1\)"),
        (pl.DataFrame({"u": [1, 2], "v": [2, 3], "weight": [1.0, math.nan]}), "row 1"),
        (pl.DataFrame({"u": [1, None], "v": [2, 3]}), "node is missing"),
        ([[0, 1], [1, 2], [0, 2]], "square"),
        ([(0, 1), (1, 2)], "could be edges or a matrix"),
        (pl.DataFrame([[0, 5, 7], [5, 0, 1], [7, 1, 0]], schema=list("abc")), "could be edges or a matrix"),
        (pl.DataFrame({"id": [7, 8], "source": [1, 2], "target": [2, 3]}), "'id'"),
        (sparse.coo_array((10**9, 10**9)), "at most"),
        ("graph.txt", "must be a matrix"),
    ],
)
def test_bad_graphs(graph, message):
    with pytest.raises(hr.InputError, match=message):
        hr.max_cut(graph)


@pytest.mark.parametrize("row", shared_data.references("graphs"), ids=lambda row: row["file"])
def test_the_shared_graphs(shared, row):
    graph, best = hr.read_graph(shared.FOLDER / "graphs" / row["file"]), int(row["best_cut"])
    cut = hr.max_cut(graph)
    assert cut.verify() and best * (1 if row["proven"] == "True" else 0.998) <= cut.value <= best <= cut.upper
    if row["sdp_value"]:
        assert cut.relaxation <= float(row["sdp_value"]) * (1 + 1e-5) and cut.dual.sum() >= float(row["sdp_value"])
