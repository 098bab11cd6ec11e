"""Extremum graphs through Python, against their definitions."""

import csv
import math
import struct

import diderot as dd
import numpy as np
import pytest
from extremum_reference import Reference, noise, numbers

pytestmark = pytest.mark.unsanitized

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
SHAPES = [(40,), (37, 9), (2, 50), (7, 6, 9), (35, 2, 4), (5, 1, 8), (1, 6, 7, 1), (4, 3, 4, 5), (3, 3, 2, 3, 4)]
SHAPES += [(3, 2, 2, 3, 2, 4)]
TABLES = ["extrema", "extremum_values", "saddles", "saddle_values", "arcs", "pairs", "persistence", "edges"]


def tied(shape, seed, levels=5):
    return np.random.default_rng(seed).integers(0, levels, shape)


def points(graph):
    return numbers(graph.extrema, graph.shape), numbers(graph.saddles, graph.shape)


def edge_points(graph):
    extrema, saddles = points(graph)
    return [(saddles[s], extrema[a], extrema[b]) for s, a, b in graph.edges]


def pair_points(graph):
    extrema, saddles = points(graph)
    return {extrema[extremum]: saddles[saddle] for extremum, saddle in graph.pairs}


def assert_same(graph, other, tables=TABLES):
    for table in tables:
        np.testing.assert_array_equal(getattr(graph, table), getattr(other, table), table)


def thinnest(samples):
    """The budget for slabs of one layer."""
    with pytest.raises(dd.OutOfMemoryError, match="the thinnest slab needs a budget of") as refusal:
        dd.extremum_graph(samples, memory=1)
    return int(str(refusal.value).split()[7])


@pytest.mark.parametrize(
    ("shape", "counts"),
    [
        ((32,) * 2, (151, 262, 536, 267, 9939)),
        ((16,) * 3, (308, 863, 1877, 925, 10613)),
        ((8,) * 4, (191, 697, 1571, 748, 3663)),
    ],
)
@pytest.mark.parametrize("threads", [1, 3])
def test_counts_from_another_implementation(shape, counts, threads):
    samples = noise(shape)
    for memory in (None, thinnest(samples), 2 * thinnest(samples)):
        graph = dd.extremum_graph(samples, memory=memory, options={"threads": threads})
        finite = graph.persistence[np.isfinite(graph.persistence)]
        assert (*map(len, (graph.extrema, graph.saddles, graph.arcs, graph.edges)), finite.sum()) == counts


@pytest.mark.parametrize("kind", ["max", "min"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_against_the_definition(shape, kind):
    for seed, levels in enumerate((2, 5, 1000)):
        samples = tied(shape, seed, levels)
        expected = Reference(samples, kind)
        for memory in (None, thinnest(samples)):
            graph = dd.extremum_graph(samples, kind, paths=True, memory=memory)
            extrema, saddles = points(graph)
            assert (extrema.tolist(), saddles.tolist()) == (expected.extrema, expected.saddles)
            paths = [numbers(path, shape).tolist() for path in graph.paths]
            assert sorted(paths) == expected.paths
            assert [(path[0], path[-1]) for path in paths] == [(saddles[s], extrema[e]) for s, e in graph.arcs]
        assert pair_points(graph) == pair_points(graph.simplify()) == expected.pairs()
        assert len(graph.pairs) == len(extrema) - 1
        assert sorted(edge_points(graph)) == sorted(edge_points(graph.simplify())) == expected.edges()
        climbed = [expected.climb(point)[-1] for point in range(samples.size)]
        assert extrema[graph.segmentation.array.ravel("F")].tolist() == climbed
        assert graph.extremum_values.tolist() == samples[tuple(graph.extrema.T)].tolist()
        assert graph.saddle_values.tolist() == samples[tuple(graph.saddles.T)].tolist()


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(70, 9), (70, 5, 67), (6, 5, 4, 7)], ids=str)
def test_every_type_order_and_cpu(dtype, shape):
    """A strictly increasing map, onto the ends of the type, keeps the graph."""
    ranks = tied(shape, 1)
    if dtype[0] == "f":
        levels = [-math.inf, np.finfo(dtype).min, 0, np.finfo(dtype).smallest_subnormal, math.inf]
    else:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        levels = [least, least + 1, (least + most) // 2, (least + most) // 2 + 1, most]
    samples = np.array(levels, dtype)[ranks]
    if dtype[0] == "f":
        samples[(ranks == 2) & (tied(shape, 2) < 2)] = -0.0
    unaligned = np.zeros(shape, [("pad", "u1"), ("sample", dtype)])["sample"]
    unaligned[...] = samples
    swapped = np.swapaxes(np.swapaxes(samples, -1, -2).copy(), -1, -2)
    for kind in ("max", "min"):
        expected = dd.extremum_graph(ranks, kind)
        for laid_out in (samples, np.asfortranarray(samples), np.flip(np.flip(samples).copy("F")), swapped, unaligned):
            graph = dd.extremum_graph(laid_out, kind)
            assert_same(graph, expected, ["extrema", "saddles", "arcs"])
        assert_same(dd.extremum_graph(samples, kind, options={"cpu": "x86-64"}), graph)
        assert pair_points(graph) == pair_points(expected)
        assert graph.saddle_values.dtype == dtype
        np.testing.assert_array_equal(graph.saddle_values, samples[tuple(graph.saddles.T)])


def test_persistence_does_not_overflow():
    for dtype in TYPES[:8]:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        for kind, line in (("max", [most, least, most]), ("min", [least, most, least])):
            assert dd.extremum_graph(np.array(line, dtype), kind).persistence.min() == float(most - least)
    assert dd.extremum_graph(np.array([2**62 + 3, 2**62, 2**62 + 1])).persistence.tolist() == [math.inf, 1]
    assert dd.extremum_graph(np.array([3e38, -3e38, 3e38], "f4")).persistence[0] == pytest.approx(6e38)


def test_slabs_and_threads_change_nothing(tmp_path):
    """Smooth ridges wind through the cuts, and there are enough points for several threads."""
    x, y, z = np.ogrid[:90, :80, :41]
    samples = (np.sin(z / 2 + 3 * np.sin(x / 5)) * np.cos(y / 7) + x / 40 + 0.05 * tied((90, 80, 41), 3)).astype("f4")
    whole = dd.extremum_graph(samples, paths=True, options={"threads": 1})
    whole.save(tmp_path / "whole.extrema")
    whole.save(tmp_path / "whole.csv")
    for threads, budgets in ((1, 1), (2, 1.3), (5, 2), (3, 7)):
        given = {"memory": int(budgets * thinnest(samples)), "options": {"threads": threads}}
        graph = dd.extremum_graph(samples, paths=True, **given)
        assert_same(graph, whole, [*TABLES, "segmentation", "edge_saturated_persistence"])
        for name in ("extrema", "csv"):
            counts = dd.stream_extremum_graph(samples, tmp_path / f"streamed.{name}", **given)
            assert (tmp_path / f"streamed.{name}").read_bytes() == (tmp_path / f"whole.{name}").read_bytes()
    assert counts == (len(whole.extrema), len(whole.saddles), len(whole.arcs))
    assert len(list(tmp_path.iterdir())) == 4


def test_a_path_that_snakes_through_every_cut():
    samples = np.zeros((21, 12), int)
    snake = [(x, y) for x in range(21) for y in (range(12)[:: (-1) ** (x // 2)] if x % 2 == 0 else [11 * (x % 4 == 1)])]
    samples[tuple(np.transpose(snake))] = np.arange(len(snake)) + 1
    samples[0, 0] = 999
    assert_same(dd.extremum_graph(samples, memory=thinnest(samples)), graph := dd.extremum_graph(samples, paths=True))
    assert sorted(numbers(path, samples.shape).tolist() for path in graph.paths) == Reference(samples).paths
    assert max(map(len, graph.paths)) > 100


@pytest.mark.parametrize("shape", [(1,), (1, 1), (5, 4), (3, 1, 4), (3,) * 6], ids=str)
def test_a_constant_has_one_extremum(shape):
    for kind, index in (("max", np.subtract(shape, 1)), ("min", np.zeros(len(shape)))):
        graph = dd.extremum_graph(np.broadcast_to(7.0, shape), kind, "5%", paths=True)
        assert graph.extrema.tolist() == [index.tolist()]
        assert (graph.saddles.shape, graph.arcs.shape, len(graph.paths)) == ((0, len(shape)), (0, 2), 0)
        assert (graph.curve.tolist(), len(graph.edge_persistence)) == ([[0, 1]], 0)
        assert not graph.segmentation.array.any()


def test_a_plateau_may_have_two_maxima():
    plateau = np.array([[1, 1, 1], [1, 0, 1], [1, 0, 1]]).T
    assert dd.extremum_graph(plateau).persistence.tolist() == [0, math.inf]
    assert len(dd.extremum_graph(plateau, persistence=0).extrema) == 1


def test_a_line():
    graph = dd.extremum_graph([10, 6, 8, 1, 7])
    assert (graph.edge_persistence.tolist(), graph.edge_saturated_persistence.tolist()) == ([2, 6], [6, 6])
    assert graph.curve.tolist() == [[0, 3], [2, 2], [6, 1]]
    assert graph.simplify(2).extrema.tolist() == graph.simplify("25%").extrema.tolist() == [[0], [4]]
    assert len(graph.simplify(1.9).extrema) == 3
    assert edge_points(graph.simplify(2)) == [(3, 0, 4)]
    assert edge_points(graph.simplify(2, saturated=math.inf)) == [(1, 0, 2), (3, 2, 4)]
    cut = graph.simplify(2, saturated=5)
    assert (edge_points(cut), cut.persistence.tolist()) == ([(1, 0, 2)], [math.inf, 2, 6])


def without_multiple_saddles(count):
    """Which of such a saddle's edges is cancelled first is open to choice."""
    for seed in range(10000):
        kind = ("max", "min")[seed % 2]
        samples = tied((9, 8) if seed % 3 else (4, 3, 4), seed, (6, 50, 10**6)[seed // 3 % 3])
        if np.bincount(dd.extremum_graph(samples, kind).arcs[:, 0], minlength=1).max() == 2:
            yield samples, kind
            if not (count := count - 1):
                return


def test_simplification_against_a_queue_of_cancellations():
    loops = raised = 0
    for samples, kind in without_multiple_saddles(60):
        expected, graph = Reference(samples, kind), dd.extremum_graph(samples, kind)
        (persistence, cancelled), saturated, edges = expected.cancel(), expected.saturated(), edge_points(graph)
        assert dict(zip(edges, graph.edge_persistence, strict=True)) == persistence
        assert dict(zip(edges, graph.edge_saturated_persistence, strict=True)) == saturated
        loops += len(edges) - len(cancelled)
        raised += sum(saturated[edge] > persistence[edge] for edge in edges)
        for low, high in np.quantile([*persistence.values()], [[0.2, 0.9], [0.5, 1]], method="lower"):
            ways = expected.forest([edge for edge in cancelled if persistence[edge] <= low])
            survivors = {extremum: way[0] for extremum, way in ways.items()}
            simple, ridges = graph.simplify(low), graph.simplify(low, saturated=high)
            assert sorted(edge_points(simple)) == expected.edges(survivors)
            assert set(points(simple)[0]) == set(survivors.values())
            shown = [edge for edge in edges if saturated[edge] > low and persistence[edge] <= high]
            assert edge_points(ridges) == shown
            assert set(points(ridges)[0]) == {*survivors.values(), *(end for edge in shown for end in edge[1:])}
    assert min(loops, raised) > 50


@pytest.mark.parametrize(("shape", "kind"), [((30, 25), "max"), ((12, 11, 10), "min"), ((5, 6, 5, 6), "max")])
def test_invariants_of_simplification(shape, kind):
    graph = dd.extremum_graph(tied(shape, 5, 40), kind, paths=True)
    assert (graph.edge_saturated_persistence >= graph.edge_persistence).all()
    extrema = points(graph)[0]
    for threshold, left in graph.curve[::3]:
        simple = graph.simplify(1000).simplify(threshold)
        is_kept = graph.persistence > threshold
        assert points(simple)[0].tolist() == extrema[is_kept].tolist()
        assert simple.persistence.tolist() == graph.persistence[is_kept].tolist()
        assert len(simple.pairs) + 1 == len(simple.extrema) == left
        assert pair_points(simple).items() <= pair_points(graph).items()
        assert len({(a, b) for _, a, b in simple.edges}) == len(simple.edges) == len(simple.edge_persistence)
        assert (simple.edge_persistence > threshold).all()
        labels = simple.segmentation.array
        assert labels[tuple(simple.extrema.T)].tolist() == list(range(int(left)))
        assert len(np.unique(graph.segmentation.array * len(extrema) + labels)) == len(extrema)

        along, offsets = simple.paths.values, simple.paths.offsets
        np.testing.assert_array_equal(along[offsets[:-1]], simple.saddles[simple.arcs[:, 0]])
        np.testing.assert_array_equal(along[offsets[1:] - 1], simple.extrema[simple.arcs[:, 1]])
        steps = np.delete(np.diff(along, axis=0), offsets[1:-1] - 1, axis=0)
        assert (np.abs(steps).max(axis=1) == 1).all()
        assert (np.ptp(steps, axis=1) <= 1).all()


def test_a_field_gives_the_graph_of_its_samples():
    affine = np.array([[0, 2, 0, 5], [0.5, 0, 0, -1], [0, 0, 1, 0], [0, 0, 0, 1]])
    smooth = dd.field(dd.Image(tied((14, 13, 12), 6, 100).astype("f4"), affine))
    steepness = dd.derive("|∇F|", F=smooth)
    samples = dd.resample("|∇F|", F=smooth)
    expected = dd.extremum_graph(samples)
    assert len(expected.extrema) > 20
    for memory in (None, thinnest(steepness)):
        graph = dd.extremum_graph(steepness, memory=memory)
        assert_same(graph, expected)
    np.testing.assert_allclose(graph.saddle_positions, graph.saddles @ affine[:3, :3].T + affine[:3, 3])
    for shape in ((9, 8, 1), (1, 8, 9), (1, 1, 9)):
        like = dd.Image(np.zeros(shape), affine)
        assert_same(
            dd.extremum_graph(steepness, like=like), dd.extremum_graph(dd.resample("G", G=steepness, like=like))
        )
    with pytest.raises(dd.Error, match="must be reals"):
        dd.extremum_graph(dd.derive("∇F", F=smooth))


@pytest.mark.parametrize(("dtype", "kind"), [("u1", "max"), ("i2", "min"), ("f4", "min"), ("u8", "max"), ("f8", "max")])
def test_files(tmp_path, dtype, kind):
    affine = np.diag([0.5, 2, 3, 1])
    samples = (tied((6, 7, 5), 7, 200) * (1 if dtype[0] == "u" else -1.1)).astype(dtype)
    graph = dd.extremum_graph(dd.Image(samples, affine, "RAS"), kind, options={"space": "LPS"})
    np.testing.assert_array_equal(graph.extremum_positions, graph.extrema * [-0.5, -2, 3])
    graph.save(tmp_path / "graph.extrema")
    loaded = dd.load_graph(tmp_path / "graph.extrema")
    assert_same(loaded, graph, [*TABLES, "extremum_positions", "range", "kind", "shape"])

    data = (tmp_path / "graph.extrema").read_bytes()
    assert struct.unpack_from("<8s4q", data) == (
        b"\x89EXTREMA",
        1,
        *map(len, (graph.extrema, graph.saddles, graph.arcs)),
    )
    columns = np.concatenate([*points(graph), graph.arcs[:, 1]])
    np.testing.assert_array_equal(np.frombuffer(data, "<i8", len(columns), 304), columns)

    graph.save(tmp_path / "graph.csv")
    head, *rows = csv.reader((tmp_path / "graph.csv").read_text().splitlines())
    assert head == ["kind", "number", *"ijkxyz", "value", "extremum"]
    assert [row[0] for row in rows] == [f"{kind}imum"] * len(graph.extrema) + ["saddle"] * len(graph.arcs)
    table, saddles = np.array([row[1:] for row in rows[len(graph.extrema) :]], float), graph.arcs[:, 0]
    np.testing.assert_array_equal(table[:, [0, -1]], graph.arcs)
    np.testing.assert_array_equal(table[:, 1:7], np.hstack([graph.saddles, graph.saddle_positions])[saddles])
    np.testing.assert_array_equal(table[:, 7].astype(dtype), graph.saddle_values[saddles])


def test_bad_input():
    samples = np.zeros((4, 5, 6))
    for value in (math.nan, -math.nan):
        samples[3, 1, 4] = value
        for kind, memory in (("max", None), ("min", 2000)):
            with pytest.raises(dd.InputError, match=r"sample at index \(3, 1, 4\) is NaN"):
                dd.extremum_graph(samples, kind, memory=memory)
    fine = np.ones((3, 3))
    for image, given, message in [
        (np.zeros((3, 0)), {}, "axis 1 has none"),
        (np.zeros((2,) * 7), {}, "1 to 6 axes, but found 7"),
        (np.float64(1), {}, "found 0"),
        (fine, {"kind": "maxima"}, "'kind' expects max or min"),
        (fine, {"persistence": -1}, "from 0 up"),
        (fine, {"persistence": math.nan}, "from 0 up"),
        (fine, {"memory": "lots"}, "such as 500M"),
        (fine, {"like": fine}, "grid on which to sample a field"),
        (fine * [1, math.inf, 2], {"persistence": "5%"}, "range, which is infinite"),
        (np.broadcast_to(np.uint8(0), (2**16, 2**16, 2)), {}, "at most 1073741824 fit in a slab"),
        (np.broadcast_to(np.uint8(0), (2**10, 2**10, 2**28)), {"paths": True}, "needs .* of memory"),
    ]:
        with pytest.raises(dd.Error, match=message):
            dd.extremum_graph(image, **given)
    with pytest.raises(dd.StateError, match="paths=True"):
        _ = dd.extremum_graph(fine).segmentation


def test_mesh():
    graph = dd.extremum_graph(dd.Image([[10, 6, 7, 8, 1, 7]], np.diag([1, 2, 1])), paths=True)
    straight, winding = graph.mesh(paths=False), graph.mesh()
    assert straight.points.tolist() == [[0, 0], [0, 6], [0, 10], [0, 2], [0, 8]]
    assert straight.lines.tolist() == [[3, 0], [3, 1], [4, 1], [4, 2]]
    assert straight.point_data["persistence"].tolist() == [9, 2, 6, 2, 6]
    assert winding.lines.tolist() == [[3, 0], [3, 5], [5, 1], [4, 1], [4, 2]]
    assert winding.point_data["kind"].tolist() == [0, 0, 0, 1, 1, 2]
    assert dd.extremum_graph(noise((3, 4, 3, 4))).mesh().point_data["index"].shape[1] == 4
    assert dd.extremum_graph([1.0]).mesh().points.tolist() == [[0, 0]]
