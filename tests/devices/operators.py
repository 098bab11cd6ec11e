"""Compares operators on a device with the CPU's, from Python. Usage: operators.py DEVICE CHECK...

A process finds its drivers once, so test_device_operators.py starts this for each.
"""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

import diderot
import numpy as np
import pytest
from extremum_reference import noise
from numpy.testing import assert_allclose, assert_array_equal

ON_DEVICE = {"device": sys.argv[1]}
TYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8")
SHEARED = np.array([[0.7, 0.1, 0, -5.1], [0, -1.3, 0.2, 5.2], [0.3, 0, 0.9, -4.9], [0, 0, 0, 1]])
TABLES = ("extrema", "saddles", "arcs", "pairs")
rng = np.random.default_rng(8)


def arrays_of(mesh):
    named = {name: getattr(mesh, name, None) for name in ("points", "normals", "cells", "selected")}
    return {name: array for name, array in {**named, **mesh.point_data}.items() if array is not None}


def both(operator, *arguments, options=(), **settings):
    return [operator(*arguments, options={**dict(options), **where}, **settings) for where in (ON_DEVICE, {})]


def same_mesh(operator, *arguments, **settings):
    """Bit for bit, but for the sign and payload of a NaN."""
    found, expected = map(arrays_of, both(operator, *arguments, **settings))
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        assert_array_equal(found[name], array, name, strict=True)
        assert (np.signbit(found[name]) == np.signbit(array))[array == array].all(), name
    return len(expected["cells"])


def same_graph(samples, *arguments, **settings):
    found, expected = both(diderot.extremum_graph, samples, *arguments, paths=True, **settings)
    for table in TABLES:
        assert_array_equal(getattr(found, table), getattr(expected, table), table, strict=True)
    assert_array_equal(found.segmentation.array, expected.segmentation.array)
    return found


def all_operators(image, level, **settings):
    dim = len(np.shape(getattr(image, "array", image)))
    assert same_mesh(diderot.contour, image, level, **settings)
    assert same_mesh(diderot.cut, image, (0.3, -0.5, 0.8)[:dim], **settings)
    assert same_mesh(diderot.threshold, image, level, **settings)


def blobs(shape, kind="f4"):
    """Noise from 0 to 100, in which some cells lie wholly above 20."""
    return (100 * rng.random(shape)).astype(kind)


# ---- Geometry ----


def volumes():
    for shape in ((70, 9, 11), (2, 2, 2), (32, 3, 4), (33, 4, 3), (5, 64, 6), (6, 5, 65)):
        samples = blobs(shape)
        samples[:2, :2, :2] += 20
        samples[-1, -1, -1] = 0 if samples.size > 8 else 21
        for order in "FC":
            image = diderot.Image(np.asarray(samples, order=order), SHEARED)
            assert same_mesh(diderot.contour, image, np.median(samples))
            assert same_mesh(diderot.cut, image, (0.3, -0.5, 0.8))
            assert same_mesh(diderot.threshold, image, 20)
    samples = blobs((40, 21, 22))
    all_operators(samples[::-2, 1:, ::3].transpose(1, 0, 2), 20, carry={"v": blobs((20, 20, 8, 3))})
    assert same_mesh(diderot.contour, samples, np.linspace(-10, 110, 19), normals=False)
    assert not same_mesh(diderot.contour, samples, 200)
    assert not same_mesh(diderot.threshold, samples, 200)
    assert same_mesh(diderot.threshold, samples) == 2 * (39 * 20 + 20 * 21 + 21 * 39)
    for axis, sign, place in itertools.product(np.eye(3), (1, -1), ((0, 0, 0), (3, 4, 5), (39, 20, 21))):
        assert same_mesh(diderot.cut, samples, sign * axis, place)


def odd_samples():
    odd = np.array([np.nan, np.inf, -np.inf, 0, -0.0, 1e-42, -1e-42, 3e38, -3e38, 1, 1, 1], "f4")
    samples = np.where(rng.random((35, 12, 13)) < 0.3, rng.choice(odd, (35, 12, 13)), 1).astype("f4")
    for level in (0, 1e-42, 1, -1e38):
        all_operators(samples, level)
    assert same_mesh(diderot.contour, np.round(blobs((20, 20, 20)) / 60), 1)


def flat_grids():
    for shape in ((67, 30), (1, 40, 30), (40, 1, 30), (40, 30, 1)):
        for order in "FC":
            samples = np.asarray(blobs(shape), order=order)
            samples.flat[77] = np.nan
            all_operators(diderot.Image(samples, SHEARED) if len(shape) == 3 else samples, 20)


def simplices():
    for shape in ((34, 33), (33, 7, 8), (6, 65, 5)):
        for order in "FC":
            assert same_mesh(diderot.contour, np.asarray(blobs(shape), order=order), 50, tetrahedra=True)


def sample_types():
    for kind in TYPES:
        if kind[0] == "f":
            samples, level = blobs((37, 8, 9), kind) * (1e300 if kind == "f8" else 1e-30), 0
        else:
            limits = np.iinfo(kind)
            samples, level = rng.integers(limits.min, limits.max, (37, 8, 9), kind, endpoint=True), 0
        level += np.quantile(samples.astype(float), 0.2)
        all_operators(samples, level)
        all_operators(samples, level, options={"double": True})


def long_scans():
    """More words than one launch takes."""
    samples = np.zeros((2, 2100, 2100), np.uint8, order="F")
    samples[:, 5::97, 3::89] = 9
    assert same_mesh(diderot.contour, samples, 4)


def too_many_cells():
    """A chequerboard has twelve triangles in each cell."""
    board = np.lib.stride_tricks.as_strided(np.tile(np.uint8([0, 1]), 3 * 570), (570,) * 3, (1, 1, 1))
    with pytest.raises(diderot.OutOfMemoryError, match="more points or cells than a device can number"):
        diderot.contour(board, 0.5, tetrahedra=True, options=ON_DEVICE)


def slabs():
    """For a device whose largest buffer has 60,000 bytes."""
    all_operators(np.asfortranarray(blobs((64, 16, 60))), 10, carry={"v": blobs((64, 16, 60, 2))})
    all_operators(blobs((300, 90)), 20)
    for kind in ("max", "min"):
        same_graph(noise((32, 31, 90)), kind)
    with pytest.raises(diderot.Error, match="cannot hold the thinnest slab of samples"):
        diderot.contour(np.zeros((4, 128, 128), "f4"), 1, options=ON_DEVICE)
    with pytest.raises(diderot.Error, match="cannot hold the counts of the whole grid"):
        diderot.contour(np.zeros((100, 100, 32), "u1"), 1, options=ON_DEVICE)
    with pytest.raises(diderot.Error, match="cannot hold the layers around a point"):
        diderot.extremum_graph(np.zeros((200, 200, 3), "u1"), options=ON_DEVICE)


def no_doubles():
    image = diderot.Image(blobs((40, 9, 10)), SHEARED)
    for operator in (diderot.contour, diderot.threshold):
        found, expected = both(operator, image, 20)
        assert_array_equal(found.cells, expected.cells)
        assert_allclose(found.points, expected.points, atol=2e-5)
    assert_allclose(*(mesh.normals for mesh in both(diderot.contour, image, 20)), atol=1e-4)
    same_graph(rng.random((9, 10, 11)))
    for operator, data, argument, options in (
        (diderot.contour, image, 20, {"double": True}),
        (diderot.contour, blobs((5, 5, 5), "f8"), 20, {}),
        (diderot.cut, image, (1, 2, 3), {}),
    ):
        with pytest.raises(diderot.Error, match="has no doubles"):
            operator(data, argument, options={**options, **ON_DEVICE})


def fields():
    """A device's probes may differ in the last bits, and no sample here is so near a level or a neighbour."""
    places = np.moveaxis(np.mgrid[:24, :22, :23], 0, -1) - (11.3, 10.6, 11.1)
    smooth = diderot.field(np.linalg.norm(places, axis=-1).astype("f4") ** 2, "bspln3", border="mirror")
    root = diderot.derive("sqrt(F)", F=smooth)
    for operator, argument in ((diderot.contour, [4.01, 7.01]), (diderot.cut, (1, 2, 3)), (diderot.threshold, 7.01)):
        found, expected = map(arrays_of, both(operator, root, argument, carry={"square": smooth}))
        assert len(expected["cells"])
        for name, array in expected.items():
            assert_allclose(found[name], array, atol=1e-3, err_msg=name, strict=True)
    mesh = diderot.contour(root, 7.01, options=ON_DEVICE)
    assert_allclose(np.linalg.norm(mesh.points - (11.3, 10.6, 11.1), axis=1), np.sqrt(7.01**2 - 1), atol=1e-4)
    same_graph(root, "min", memory=60_000)
    for like in (np.zeros((24, 22, 1)), np.zeros((24, 1, 23))):
        found, expected = both(diderot.contour, root, 13.01, like=like)
        assert len(expected.cells)
        assert_array_equal(found.cells, expected.cells)


def refusals():
    points, cube = rng.random((20, 3)), blobs((4, 4, 4))
    corner = diderot.Mesh(np.eye(4, 3), tetrahedra=[[0, 1, 2, 3]], point_data={"heat": [0, 0, 0, 1]})
    for what, operator, arguments, settings in (
        ("k-d trees", diderot.KDTree, (points,), {}),
        ("halos", diderot.halos, (points, 0.1), {}),
        ("glyphs", diderot.glyphs, (points, points), {}),
        ("statistics", diderot.statistics, (cube,), {}),
        ("histograms", diderot.histogram, (cube,), {}),
        ("unstructured mesh", diderot.contour, (corner, 0.5), {}),
        ("unstructured mesh", diderot.cut, (corner, (1, 0, 0)), {}),
        ("unstructured mesh", diderot.threshold, (corner, 0.5), {}),
        ("curvilinear grid", diderot.contour, (cube, 50), {"coordinates": rng.random((4, 4, 4, 3))}),
    ):
        with pytest.raises(diderot.ArgumentError, match=f"{what}.* OpenCL device; use device=cpu"):
            operator(*arguments, options=ON_DEVICE, **settings)


def threads():
    samples = blobs((40, 20, 20))
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda level: same_mesh(diderot.contour, samples, level), range(10, 90, 5)))


# ---- Extremum graphs ----


def graphs():
    for shape, counts in (
        ((32,) * 2, (151, 262, 536, 9939)),
        ((16,) * 3, (308, 863, 1877, 10613)),
        ((8,) * 4, (191, 697, 1571, 3663)),
    ):
        graph = same_graph(noise(shape))
        total = graph.persistence[np.isfinite(graph.persistence)].sum()
        assert (len(graph.extrema), len(graph.saddles), len(graph.arcs), total) == counts
    for shape, kind in itertools.product(((1,), (300,), (7, 1, 90), (9, 8, 70), (3, 4, 5, 40)), ("max", "min")):
        layer = int(np.prod([size for size in shape if size > 1][:-1])) if np.sum(np.array(shape) > 1) > 1 else shape[0]
        for memory in (None, 60 * layer + 10, 100 * layer):
            same_graph(noise(shape) // 64, kind, memory=memory, options={"threads": 3})


def graphs_of_every_kind():
    for shape, kind in itertools.product(
        ((40, 30), (9, 8, 37), (4, 5, 3, 20), (3, 4, 3, 4, 18), (3,) * 5 + (17,)), TYPES
    ):
        if len(shape) < 4 or kind in ("u1", "f8"):
            samples = rng.integers(-3, 4, shape).astype(kind)
            same_graph(samples, "max")
            same_graph(samples, "min")
    samples = rng.random((6, 5, 70))
    samples[1, 2, 50] = np.nan
    with pytest.raises(diderot.Error, match=r"\(1, 2, 50\) is NaN"):
        diderot.extremum_graph(samples, memory=5000, options=ON_DEVICE)


for check in sys.argv[2:]:
    globals()[check]()
