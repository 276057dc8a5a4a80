import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.base import clone
from sklearn.metrics.pairwise import haversine_distances

import hedgerow as hr
from hedgerow.formats.summaries import read_summaries

MAPS = {
    "even": lambda rng, size: rng.random((size, 2)),
    "lattice with copies": lambda rng, size: rng.integers(0, 9, (size, 2)).astype(float),
    "collinear": lambda rng, size: rng.integers(0, 500, size)[:, None] * np.array([3.0, -4.0]),
    "one place": lambda rng, size: np.ones((size, 2)),
    "streets far apart": lambda rng, size: rng.integers(0, 3, (size, 2)) * 50 + rng.normal(size=(size, 2)) * 1e-7,
}


def kruskal(points):
    parts, pairs = DisjointSet(range(len(points))), itertools.combinations(range(len(points)), 2)
    by_length = sorted(pairs, key=lambda pair: np.square(points[pair[0]] - points[pair[1]]).sum())
    return [list(pair) for pair in by_length if parts.merge(*pair)]


@pytest.mark.parametrize("size", [1, 2, 3, 17, 150])
@pytest.mark.parametrize("kind", MAPS)
def test_tree_and_clusters_equal_kruskals(kind, size, rng):
    points, count = MAPS[kind](rng, size), int(rng.integers(1, size + 1))
    clusterer, edges, parts = hr.LocationClusterer(points, count).fit(), kruskal(points), DisjointSet(range(size))
    assert clusterer.edges_.tolist() == edges
    for edge in edges[: size - count]:
        parts.merge(*edge)
    found = [set(np.flatnonzero(clusterer.labels_ == number)) for number in range(count)]
    assert found == sorted(parts.subsets(), key=min)


def test_the_globe_has_no_edge_and_lengths_are_kilometres(rng):
    places = pd.DataFrame({"Lng": rng.uniform(-180, 180, 200), "Lat": rng.uniform(-90, 90, 200)})
    arcs = haversine_distances(np.radians(places[["Lat", "Lng"]])) * 6371.0088
    assert hr.LocationClusterer(places, 1).fit().lengths_ == pytest.approx(np.sort(minimum_spanning_tree(arcs).data))
    assert hr.LocationClusterer([(0, 179), (0, 0), (0, -179)], 2, geographic=True).fit().labels_.tolist() == [0, 1, 0]


def test_even_clusters_do_not_chain(rng):
    points = rng.random((10_000, 2))
    chained, even = (np.bincount(hr.LocationClusterer(points, 100, even=even).fit().labels_) for even in (False, True))
    assert chained.max() > 5000 and even.max() <= 400 and 100 <= len(even) <= 115


def test_named_locations_are_matched_by_name():
    places, amounts = {"shop": list("abc"), "x": [0, 9, 1], "y": [0] * 3}, pd.DataFrame({"a": [1], "c": [2], "b": [40]})
    assert hr.LocationClusterer(places, 2).fit_transform(amounts).tolist() == [[3, 40]]


def test_it_is_a_transformer(rng):
    clusterer, amounts = clone(hr.LocationClusterer(rng.random((9, 2)), 3)), rng.random((5, 9))
    sums = clusterer.set_output(transform="pandas").fit_transform(amounts)
    assert sums["cluster_1"].to_numpy() == pytest.approx(amounts[:, clusterer.labels_ == 1].sum(axis=1))
    assert np.array_equal(clusterer.transform(sparse.csr_array(amounts)), sums)
    for wrong in (amounts[:, :8], amounts * np.nan):
        with pytest.raises(hr.InputError):
            clusterer.transform(wrong)


@pytest.mark.parametrize(
    ("locations", "count", "message"),
    [
        ([(0, 0), (1, 1)], 0, "from 1 to 2"),
        ([(0, 0), (1, 1)], 3, "from 1 to 2"),
        ([(0, 0), (1, None)], 1, "row 1"),
        ([(0, 0, 0)], 1, "pairs"),
        ({"lat": [91], "lon": [0]}, 1, "-90 to 90"),
        ({"east": [1], "north": [0]}, 1, "x and y"),
    ],
)
def test_bad_locations(locations, count, message):
    with pytest.raises(hr.InputError, match=message):
        hr.LocationClusterer(locations, count).fit()


def test_princetons_tree(shared):
    folder = shared.FOLDER / "summaries"
    edges = hr.LocationClusterer(np.loadtxt(folder / "princeton_locations.txt", skiprows=1), 5).fit().edges_
    assert sorted(edges.tolist()) == sorted(np.loadtxt(folder / "princeton_locations_mst.txt").tolist())


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"clusters": 20, "rounds": 80}, (0.9859375, 0.96375)), ({}, None)],
    ids=["given", "chosen"],
)
def test_the_large_summaries(shared, settings, expected):
    train, test = (
        read_summaries(shared.FOLDER / f"summaries/large_{part}.txt", None, "") for part in ("training", "test")
    )
    model = hr.fraud.fit_summaries(train.amounts, train.labels, train.area.positions, **settings)
    scores = model.score(train.amounts, train.labels), model.score(test.amounts, test.labels)
    assert scores == expected if expected else scores[1] >= 0.985
