"""The k-d tree and the halo finder, against all pairs and against SciPy."""

import io

import diderot as dd
import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

in_python = pytest.mark.unsanitized


def draw(kind, count, dim, seed=0):
    random = np.random.default_rng(seed)
    points = random.uniform(0, 10, (count, dim))
    if kind == "lattice":
        return np.floor(points / 2)
    if kind == "clumps":
        points[::2] = random.uniform(0, 10, (5, dim))[np.arange(len(points[::2])) % 5]
        points[::4] += random.normal(0, 0.2, points[::4].shape)
    return points


def squared_distances(a, b, box=None):
    gaps = abs(a[:, None] - b[None])
    if box is not None:
        periods = np.where(np.asarray(box) > 0, box, np.inf)
        gaps = np.minimum(gaps % periods, periods - gaps % periods)
    return sum(gaps[..., axis] ** 2 for axis in range(a.shape[1]))


def least_ids(graph):
    components = connected_components(graph, directed=False)[1]
    return np.unique(components, return_index=True)[1][components]


def table(text):
    return np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1, ndmin=2)


KINDS = ["uniform", "lattice", "clumps"]


@in_python
@pytest.mark.parametrize("dim", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("kind", KINDS)
def test_searches_match_all_pairs(kind, dim):
    points, queries = draw(kind, 700, dim), draw(kind, 40, dim, 1) * 1.5 - 2
    tree, squares = dd.KDTree(points), squared_distances(queries, points)
    order = np.argsort(squares, axis=1, kind="stable")
    for k in (1, 5, 200, 700):
        distances, ids = tree.nearest(queries, k)
        assert np.array_equal(ids, order[:, :k])
        assert np.array_equal(distances, np.sqrt(np.sort(squares)[:, :k]))
    for radius in (0, 1, 4, np.inf):
        found = tree.within(queries, radius)
        assert [list(ids) for ids in found] == [list(np.flatnonzero(row <= radius**2)) for row in squares]
    highs = queries + 5
    highs[0] = np.inf
    inside = ((points >= queries[:, None]) & (points <= highs[:, None])).all(axis=2)
    assert [list(ids) for ids in tree.in_boxes(queries, highs)] == [list(np.flatnonzero(row)) for row in inside]


@in_python
@pytest.mark.parametrize("threads", [1, 3])
def test_large_tree_matches_scipy(threads):
    points, queries = draw("uniform", 70_000, 3), draw("uniform", 3000, 3, 1)
    options = {"threads": threads}
    tree = dd.KDTree(np.asfortranarray(points), options=options)
    assert np.array_equal(tree.nearest(queries, 3, options=options)[1], cKDTree(points).query(queries, 3)[1])


@in_python
def test_small_trees_and_single_queries():
    assert list(dd.KDTree(np.empty((0, 2))).within([0, 0], 1)) == []
    tree = dd.KDTree([[0, 0], [3, 4]])
    assert tree.nearest([6, 8]) == (5, 1)
    assert list(tree.within([0, 0], 5)) == [0, 1]
    assert tree.nearest(np.empty((0, 2)), 2)[1].shape == (0, 2)


@in_python
def test_copies_of_one_point_tie_by_id():
    points = np.ones((100_000, 3), np.float32)
    assert (dd.KDTree(points).nearest(points + 1, 2)[1] == [0, 1]).all()
    points[::2] += 0.58
    assert np.array_equal(dd.halos(points, 1).labels, np.arange(100_000) % 2)


@in_python
@pytest.mark.parametrize("box", [None, 10, (10, 0, 7), 0.9])
@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_halos_match_all_pairs_and_nest(kind, dim, box):
    points, box = draw(kind, 500, dim) - 3, box[:dim] if isinstance(box, tuple) else box
    squares, smaller = squared_distances(points, points, box), np.arange(500)
    for length in (0.03, 0.25, 0.65, 1.0, 30):
        labels = dd.halos(points, length, box=box).labels
        assert np.array_equal(labels, least_ids(squares <= length**2))
        assert np.array_equal(labels[smaller], labels)
        smaller = labels


@in_python
@pytest.mark.parametrize("outlier", [0, 1e9])
@pytest.mark.parametrize("threads", [1, 3])
def test_halos_match_scipy(threads, outlier):
    random = np.random.default_rng(3)
    points = np.vstack([draw("uniform", 40_000, 3), random.normal(5, 0.4, (6000, 3)), np.full((1, 3), -outlier)])
    pairs = cKDTree(points).query_pairs(0.2, output_type="ndarray")
    expected = least_ids(coo_array((np.ones(len(pairs)), pairs.T), shape=(len(points),) * 2))
    sizes = np.bincount(expected)
    found = dd.halos(points, 0.2, min_size=3, options={"threads": threads})
    assert np.array_equal(found.labels, np.where(sizes[expected] >= 3, expected, -1))
    kept = np.flatnonzero(sizes >= 3)
    assert np.array_equal(found.point_data["label"], kept)
    assert np.array_equal(found.point_data["size"], sizes[kept])
    assert np.allclose(found.points.T, [np.bincount(expected, x)[kept] / sizes[kept] for x in points.T])


@in_python
def test_centre_of_a_halo_across_a_periodic_face():
    assert np.allclose(dd.halos([[9.9, 5], [0.3, 5], [25, 5]], 0.5, box=10).points, [[0.1, 5], [5, 5]])
    assert len(dd.halos(np.empty((0, 3)), 1, box=4).labels) == 0


@in_python
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dd.KDTree([1, 2, 3]), "two axes"),
        (lambda: dd.KDTree([[0, 1], [2, np.nan]]), "coordinate 1 in row 1 of the points is NaN"),
        (lambda: dd.KDTree([[0, 1]]).nearest([0, 1, 2]), "need 2 coordinates each, found 3"),
        (lambda: dd.KDTree([[0, 1]]).nearest([0, 1], 2), "2 nearest of 1 points"),
        (lambda: dd.KDTree([[0, 1]]).within([0, 1], -1), "radius"),
        (lambda: dd.KDTree([[0, 1]]).in_boxes([0, 1], [[1, 1], [2, 2]]), "1 lower corners, but 2 upper"),
        (lambda: dd.KDTree(np.zeros((10**6, 1))).nearest(np.zeros((10**6, 1)), 10**6), "of memory"),
        (lambda: dd.halos([[0, 1, 2, 3]], 1), "from 2 to 3 coordinates"),
        (lambda: dd.halos([[0, np.inf]], 1), "infinite"),
        (lambda: dd.halos([[0, 1]], 0), "linking length"),
        (lambda: dd.halos([[0, 1], [0, 1e20]], 1), "along axis 1"),
        (lambda: dd.halos([[0, 1]], 1, box=-1), "period"),
        (lambda: dd.halos([[0, 1]], 1, box=(1, 1, 1)), "one length, or 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(dd.Error, match=message):
        call()


@pytest.mark.parametrize("kind", KINDS)
def test_commands(diderot, kind):
    points, queries = draw(kind, 900, 3), draw(kind, 30, 3, 1)
    np.savetxt(diderot.folder / "points.csv", points, delimiter=",", header="x,y,z", comments="")
    np.save(diderot.folder / "queries.npy", queries)
    squares = squared_distances(queries, points)
    found = table(diderot.command("nearest", "points.csv", "--to", "queries.npy", "-k", 150).stdout)
    assert np.array_equal(found[:, 1], np.argsort(squares, axis=1, kind="stable")[:, :150].ravel())
    assert np.allclose(found[:, 2], np.sqrt(np.sort(squares)[:, :150]).ravel())
    diderot.command("nearest", "points.csv", "--to", "queries.npy", "--radius", 2, "-o", "near.csv")
    assert np.array_equal(table((diderot.folder / "near.csv").read_text()), np.argwhere(squares <= 4))
    diderot.command("halos", "points.csv", "-b", 0.7, "--box", 10, "--labels", "labels.npy", "-o", "halos.csv")
    expected = least_ids(squared_distances(points, points, 10) <= 0.49)
    assert np.array_equal(np.load(diderot.folder / "labels.npy"), expected)
    assert np.array_equal(table((diderot.folder / "halos.csv").read_text())[:, 3:].T, np.unique_counts(expected))
    assert "--linking-length" in diderot.command("halos", "points.csv", status=2).stderr
    assert "whole number" in diderot.command("nearest", "points.csv", "-k", "1.5", status=2).stderr
