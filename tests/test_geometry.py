"""Contours, cuts and thresholds, against mathematics and plain NumPy."""

import itertools
import pickle
import re
import subprocess
import sys

import diderot
import numpy as np
import pytest
from harness import ROOT
from meshes import (
    area,
    area_vectors,
    cells_by_place,
    crossings,
    enclosed,
    euler_number,
    is_closed,
    positions,
    same_bits,
    simplices,
    sorted_rows,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

pytestmark = pytest.mark.unsanitized

DOUBLE = {"double": True}
SHEARED = np.array([[0.9, 0.2, 0, -11.03], [-0.1, 1.1, 0.3, -13.9], [0.2, 0, 0.8, -10.7], [0, 0, 0, 1]])
MIRRORED = np.diag([-1, 1, 1, 1]) @ SHEARED
TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).random(shape)


def ball(affine=SHEARED, shape=(21, 22, 23)):
    """Its level -r² is the sphere of radius r around the origin."""
    return diderot.Image(-(positions(shape, affine) ** 2).sum(-1), affine)


def layouts(samples):
    """The same samples, with each axis fastest, backwards, and with gaps."""
    for order in itertools.permutations(range(samples.ndim)):
        yield np.ascontiguousarray(samples.transpose(order)).transpose(np.argsort(order))
    yield np.flip(np.flip(samples).copy())
    yield np.repeat(samples, 2, -1)[..., ::2]


# ---- Contours ----


@pytest.mark.parametrize("tetrahedra", [False, True])
@pytest.mark.parametrize("shape", [(2, 2, 2), (3, 4, 63), (4, 3, 64), (3, 3, 65), (2, 3, 129), (7, 128), (5, 65)])
def test_one_point_on_each_crossed_edge(shape, tetrahedra):
    samples = noise(*shape)
    mesh = diderot.contour(samples, 0.5, tetrahedra=tetrahedra, options=DOUBLE)
    assert_allclose(sorted_rows(mesh.points), sorted_rows(crossings(samples, 0.5, tetrahedra)), atol=1e-12)
    assert_array_equal(np.unique(mesh.cells), np.arange(len(mesh.points)))
    assert_allclose(np.linalg.norm(mesh.normals, axis=1), 1)


@pytest.mark.parametrize("tetrahedra", [False, True])
@pytest.mark.parametrize("shape", [(11, 12, 66), (30, 70)])
def test_all_cases_agree_across_faces(shape, tetrahedra):
    samples = np.pad(noise(*shape), 1)
    corners = np.lib.stride_tricks.sliding_window_view(samples >= 0.5, (2,) * len(shape)).reshape(-1, 2 ** len(shape))
    assert len(np.unique(corners, axis=0)) == 2**2 ** len(shape)
    mesh = diderot.contour(samples, 0.5, tetrahedra=tetrahedra)
    assert is_closed(mesh)
    assert enclosed(mesh) > 0


def test_cells_are_contoured_as_if_alone():
    samples, alone = noise(4, 4, 5), None
    for corner in np.ndindex(3, 3, 4):
        affine = np.eye(4)
        affine[:3, 3] = corner
        cell = diderot.Image(samples[tuple(slice(at, at + 2) for at in corner)], affine)
        found = cells_by_place(diderot.contour(cell, 0.5, options=DOUBLE))
        alone = alone + found if alone else found
    assert cells_by_place(diderot.contour(samples, 0.5, options=DOUBLE)) == alone


@pytest.mark.parametrize("tetrahedra", [False, True])
@pytest.mark.parametrize("affine", [SHEARED, MIRRORED])
def test_sphere_in_world_space(affine, tetrahedra):
    mesh = diderot.contour(ball(affine), -36, tetrahedra=tetrahedra)
    assert euler_number(mesh) == 2
    assert enclosed(mesh) == pytest.approx(4 / 3 * np.pi * 6**3, rel=0.03)
    # Central differences and linear interpolation are exact for the gradient of a quadratic.
    assert_allclose(mesh.normals, mesh.points / np.linalg.norm(mesh.points, axis=1)[:, None], atol=1e-5)


def test_area_of_a_torus_converges():
    errors = []
    for side in (21, 41, 81):
        x, y, z = np.meshgrid(*[np.linspace(-3, 3, side)] * 3, indexing="ij", sparse=True)
        mesh = diderot.contour(
            diderot.Image(np.hypot(np.hypot(x, y) - 2, z), np.diag([6 / (side - 1)] * 3 + [1])), 0.71
        )
        assert euler_number(mesh) == 0
        errors.append(abs(area(mesh) / (4 * np.pi**2 * 2 * 0.71) - 1))
    assert errors[0] > 3 * errors[1] > 9 * errors[2]


@pytest.mark.parametrize("kind", TYPES)
def test_sample_types(kind):
    samples = (noise(3, 4, 70) * 200 - (0 if kind[0] == "u" else 100)).astype(kind)
    for level in (-1e30, -20.5, 0, 30, 77.25, 150, 1e30):
        assert same_bits(diderot.contour(samples, level), diderot.contour(samples.astype(float), level))
        assert_array_equal(
            *(diderot.threshold(a, level, level + 150).selected for a in (samples, samples.astype(float)))
        )


def test_levels_are_not_rounded_to_the_samples_type():
    tenth = np.zeros((3, 3), np.float32)
    tenth[1, 1] = 0.1
    assert len(diderot.contour(tenth, float(tenth[1, 1])).points) == 4
    assert len(diderot.contour(tenth, float(tenth[1, 1]) + 1e-12).points) == 0
    for kind in TYPES[:8]:
        extremes = np.where(tenth > 0, np.iinfo(kind).max, np.iinfo(kind).min).astype(kind)
        extremes[1, 1] = np.iinfo(kind).max
        middle = diderot.contour(extremes, (np.iinfo(kind).max + np.iinfo(kind).min) / 2)
        assert_allclose(np.abs(middle.points - 1).sum(1), [0.5] * 4)


OPERATORS = {
    "contour": lambda data, **more: diderot.contour(data, 0.5, **more),
    "tetrahedra": lambda data, **more: diderot.contour(data, [0.3, 0.6], tetrahedra=True, **more),
    "cut": lambda data, **more: diderot.cut(data, (0.31, -0.52, 0.83)[: len(data.shape)], **more),
    "threshold": lambda data, **more: diderot.threshold(data, 0.1, **more),
}


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("shape", [(4, 5, 6), (6, 7)])
def test_order_in_memory_does_not_change_the_surface(name, shape):
    affine = MIRRORED if len(shape) == 3 else None
    first, *others = (OPERATORS[name](diderot.Image(a, affine), options=DOUBLE) for a in layouts(noise(*shape)))
    assert len(first.cells)
    assert all(cells_by_place(other) == cells_by_place(first) for other in others)


@pytest.mark.parametrize("name", OPERATORS)
def test_threads_and_instructions_do_not_change_a_bit(name):
    samples = ndimage.zoom(noise(14, 12, 9), 8, order=1).astype(np.float32)
    first = OPERATORS[name](samples, options={"threads": 1})
    for options in ({"threads": 2}, {"threads": 7}, {"threads": 3, "cpu": "x86-64"}):
        assert same_bits(OPERATORS[name](samples, options=options), first)


def test_several_levels():
    image = ball()
    mesh = diderot.contour(image, [-36, 5, -9], carry={"f": image})
    assert cells_by_place(mesh) == cells_by_place(diderot.contour(image, -36)) + cells_by_place(
        diderot.contour(image, -9)
    )
    assert set(mesh.point_data["level"]) == {-36, -9}
    assert_allclose(mesh.point_data["f"], mesh.point_data["level"], atol=1e-5)


def test_carried_linear_data_is_exact():
    image, matrix = ball(), np.arange(18.0).reshape(3, 6)
    coarse = np.diag([10.0, 10, 10, 1])
    coarse[:3, 3] = -10
    carry = {
        "tensor": (positions(image.shape, SHEARED) @ matrix).reshape(*image.shape, 3, 2).swapaxes(3, 4),
        "elsewhere": diderot.Image(positions((3, 3, 3), coarse) @ matrix[:, 1], coarse),
    }
    mesh = diderot.contour(image, -36, carry=carry, options=DOUBLE)
    assert_allclose(mesh.point_data["tensor"], (mesh.points @ matrix).reshape(-1, 3, 2).swapaxes(1, 2), atol=1e-10)
    assert_allclose(mesh.point_data["elsewhere"], mesh.points @ matrix[:, 1], atol=1e-10)


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("affine", [SHEARED, MIRRORED])
def test_straight_coordinates_act_as_an_affine(name, affine):
    samples = noise(4, 5, 6)
    straight = OPERATORS[name](diderot.Image(samples, affine), options=DOUBLE)
    curved = OPERATORS[name](samples, coordinates=positions(samples.shape, affine), options=DOUBLE)
    assert cells_by_place(curved) == cells_by_place(straight)
    if straight.normals is not None:
        assert_allclose(curved.normals, straight.normals, atol=1e-9)


def test_cylinder_on_a_polar_grid():
    r, angle, z = np.meshgrid(np.linspace(0, 2, 9), np.linspace(0, 2 * np.pi, 65), np.arange(4.0), indexing="ij")
    mesh = diderot.contour(-r, -1.1, coordinates=np.stack([r * np.cos(angle), r * np.sin(angle), z], -1))
    assert area(mesh) == pytest.approx(64 * 2 * 1.1 * np.sin(np.pi / 64) * 3)
    assert_allclose(mesh.normals, mesh.points * [1, 1, 0] / 1.1, atol=0.05)
    assert ((area_vectors(mesh.points, mesh.triangles) * mesh.normals[mesh.triangles[:, 0]]).sum(1) > 0).all()


def test_anatomical_space_is_kept_and_can_be_turned(tmp_path):
    image = diderot.Image(ball().array, SHEARED, "RAS")
    own, turned = diderot.contour(image, -36), diderot.contour(image, -36, options={"space": "LPS"})
    assert_allclose(turned.points, own.points * [-1, -1, 1])
    field = diderot.field(image, "ctmr")
    assert_allclose(np.linalg.norm(diderot.contour(field, -36, options={"space": "LPS"}).points, axis=1), 6, atol=1e-4)
    turned.save(tmp_path / "turned.obj")
    assert (tmp_path / "turned.obj").read_text().startswith("# SPACE=LPS")


# ---- Fields ----


@pytest.mark.parametrize(("options", "tolerance"), [({}, 2e-5), (DOUBLE, 1e-11)])
def test_points_move_onto_the_level_set(options, tolerance):
    # Both kernels reproduce quadratics, so |∇F| is twice the radius.
    field = diderot.derive("exp(-|∇F|)", F=diderot.field(ball(), "c4hexic"))
    mesh = diderot.contour(field, np.exp(-7), carry={"f": diderot.field(ball(), "ctmr")}, options=options)
    assert is_closed(mesh)
    assert_allclose(np.linalg.norm(mesh.points, axis=1), 3.5, atol=10 * tolerance)
    assert_allclose(mesh.normals, mesh.points / 3.5, atol=100 * tolerance)
    assert_allclose(mesh.point_data["f"], -(3.5**2), atol=100 * tolerance)
    rough = diderot.contour(field, np.exp(-7), refine=False, options=options)
    assert_array_equal(rough.triangles, mesh.triangles)
    assert np.abs(np.linalg.norm(rough.points, axis=1) - 3.5).max() > 0.1


def test_slabs_of_a_field_join_up():
    samples = np.asfortranarray(ndimage.zoom(noise(8, 8, 7), 15, order=1), np.float32)
    assert samples.size > 2**20
    field, plain = diderot.field(samples, "tent"), diderot.contour(samples, [0.4, 0.6])
    sampled = diderot.contour(field, [0.4, 0.6], refine=False, options={"threads": 1})
    assert_array_equal(sampled.triangles, plain.triangles)
    assert_allclose(sampled.points, plain.points, atol=1e-3)
    assert np.median((sampled.normals * plain.normals).sum(1)) > 0.999  # tent has no derivative
    assert same_bits(diderot.contour(field, [0.4, 0.6], refine=False, options={"threads": 3}), sampled)
    assert_array_equal(diderot.threshold(field, 0.6).selected, diderot.threshold(samples, 0.6).selected)


def test_circle_of_a_field_on_a_finer_grid():
    field = diderot.field(-((positions((12, 13)) - 6) ** 2).sum(-1), "ctmr")
    mesh = diderot.contour(field, -10, like=diderot.Image(np.zeros((110, 120)), np.diag([0.1, 0.1, 1])), options=DOUBLE)
    assert_allclose(np.linalg.norm(mesh.points - 6, axis=1), np.sqrt(10))
    assert enclosed(mesh) == pytest.approx(10 * np.pi, rel=1e-3)


def test_cuts_of_fields():
    field = diderot.field(ball(), "ctmr")
    flat = diderot.cut(diderot.derive("∇F", F=field), (1, 2, 3), (0, 0, 0))
    inside = np.linalg.norm(flat.points, axis=1) < 5
    assert_allclose(flat.point_data["value"][inside], -2 * flat.points[inside], atol=1e-3)
    round_cut = diderot.cut(diderot.Image(positions(ball().shape, SHEARED)[..., 0], SHEARED), surface=field, level=-25)
    assert_allclose(np.linalg.norm(round_cut.points, axis=1), 5, atol=1e-4)
    assert_allclose(round_cut.point_data["value"], round_cut.points[:, 0], atol=1e-5)


# ---- Cuts ----


@pytest.mark.parametrize("shape", [(5, 6, 70), (70, 2, 3), (9, 140)])
def test_a_cut_is_the_contour_of_a_distance(shape):
    random, places = np.random.default_rng(1), positions(shape)
    slope = random.normal(size=len(shape))
    for trial in range(24):
        normal = random.normal(size=len(shape)) * random.choice([0, 0.01, 1, 1], len(shape))
        normal[trial % len(shape)] += not normal.any()
        origin = random.random(len(shape)) * (np.array(shape) - 1)
        mesh = diderot.cut(places @ slope, normal, origin, options=DOUBLE)
        expected = diderot.contour((origin - places) @ normal, 0, options=DOUBLE)
        assert len(mesh.cells)
        assert_array_equal(mesh.cells, expected.cells)
        assert_allclose(mesh.points, expected.points, atol=1e-9)
        assert_allclose(mesh.point_data["value"], mesh.points @ slope, atol=1e-9)


@pytest.mark.parametrize("curved", [False, True])
@pytest.mark.parametrize("axis", range(3))
def test_planes_through_samples_and_on_faces(axis, curved):
    sizes, affine = np.array([0.3 * 4, 0.7 * 5, 0.9 * 6]), np.diag([0.3, 0.7, 0.9, 1])
    image, more = diderot.Image(noise(5, 6, 7), affine), {"coordinates": positions((5, 6, 7), affine)} if curved else {}
    for sign, depth in itertools.product((1, -1), (0, 2 * affine[axis, axis], sizes[axis])):
        normal = sign * np.eye(3)[axis]
        mesh = diderot.cut(image, normal, [depth] * 3, **more)
        assert_allclose(
            area_vectors(mesh.points, mesh.triangles).sum(0), normal * sizes.prod() / sizes[axis], atol=1e-5
        )
    assert len(diderot.cut(image, normal, [-0.001] * 3, **more).points) == 0


def test_vectors_can_be_cut():
    mesh = diderot.cut(diderot.Image(positions((4, 5, 6), SHEARED), SHEARED), (1, 2, 3))
    assert len(mesh.points)
    assert_allclose(mesh.point_data["value"], mesh.points, atol=1e-5)
    part = diderot.threshold(mesh, mesh.points[:, 0].mean(), values=mesh.points[:, 0])
    assert_allclose(part.point_data["value"], part.points, atol=1e-5)


def test_a_cube_has_a_hexagon_in_the_middle():
    assert area(diderot.cut(noise(5, 5, 5), (1, 1, 1))) == pytest.approx(16 * 3 * np.sqrt(3) / 4)


# ---- Thresholds ----


def test_a_full_block():
    selection = diderot.threshold(np.ones((4, 5, 66)), 1, 1)
    assert len(selection.quads) == 2 * (3 * 4 + 4 * 65 + 65 * 3)
    assert is_closed(selection)
    assert enclosed(selection) == pytest.approx(len(selection.selected)) == 3 * 4 * 65


@pytest.mark.parametrize("shape", [(5, 6, 64), (4, 5, 65), (3, 4, 130), (9, 129)])
def test_threshold_of_noise(shape):
    samples, dim = (noise(*shape) * 100).astype(np.uint8), len(shape)
    affine = MIRRORED if dim == 3 else np.diag([2, -3, 1])
    windows = np.lib.stride_tricks.sliding_window_view((samples >= 5) & (samples <= 93), (2,) * dim)
    passing = windows.all(tuple(range(dim, 2 * dim)))
    selection = diderot.threshold(diderot.Image(samples, affine), 5, 93, options=DOUBLE)
    assert_array_equal(selection.selected, np.argwhere(passing))
    assert len(selection.cells) == sum(np.diff(np.pad(passing, 1), axis=axis).sum() for axis in range(dim))
    assert enclosed(selection) == pytest.approx(passing.sum() * abs(np.linalg.det(affine)))
    assert_array_equal(np.unique(selection.cells), np.arange(len(selection.points)))
    index = np.rint(np.linalg.solve(affine[:-1, :-1], (selection.points - affine[:-1, -1]).T)).astype(int)
    assert_array_equal(selection.point_data["value"], samples[tuple(index)], strict=True)


# ---- Unstructured meshes ----


def as_mesh(samples, **more):
    cells = {"tetrahedra" if samples.ndim == 3 else "triangles": simplices(samples.shape)}
    return diderot.Mesh(
        positions(samples.shape).reshape(-1, samples.ndim), point_data={"f": samples.ravel()}, **cells, **more
    )


@pytest.mark.parametrize("shape", [(7, 6, 5), (9, 8)])
def test_a_triangulated_grid_has_the_grids_contour(shape):
    samples = np.pad(noise(*shape), 1)
    mesh, on_grid = (
        diderot.contour(as_mesh(samples), 0.5),
        diderot.contour(samples, 0.5, tetrahedra=True, options=DOUBLE),
    )
    assert_allclose(sorted_rows(mesh.points), sorted_rows(on_grid.points), atol=1e-12)
    assert is_closed(mesh)
    assert enclosed(mesh) == pytest.approx(enclosed(on_grid))
    assert_allclose(mesh.point_data["f"], 0.5)


def test_operators_on_tetrahedra():
    places = positions((20, 21, 22))
    whole = as_mesh(places @ [1.0, 2, 2])
    whole.cell_data["middle"] = whole.points[whole.tetrahedra].mean(1)
    level, plane = diderot.contour(whole, [30.1, 50.1]), diderot.cut(whole, (0, 0, 1), (0, 0, 3.3))
    assert_allclose(level.normals, np.broadcast_to([-1 / 3, -2 / 3, -2 / 3], level.normals.shape))
    assert_allclose(area_vectors(plane.points, plane.triangles).sum(0), [0, 0, 19 * 20], atol=1e-9)
    assert_allclose(plane.point_data["f"], plane.points @ [1, 2, 2])
    part = diderot.threshold(whole, 20, 80)
    corners = whole.point_data["f"][whole.tetrahedra]
    assert_array_equal(part.selected, np.flatnonzero(((corners >= 20) & (corners <= 80)).all(1)))
    assert enclosed(part) == pytest.approx(len(part.selected) / 6)
    for mesh in (level, plane, part):
        assert np.abs(mesh.cell_data["middle"] - mesh.points[mesh.triangles].mean(1)).max() < 0.75
    assert same_bits(diderot.contour(whole, [30.1, 50.1], options={"threads": 5}), level)
    assert same_bits(diderot.threshold(whole, 20, 80, options={"threads": 5}), part)


def test_surfaces_can_be_cut_and_trimmed():
    sphere = diderot.contour(ball(), -36)
    ring, cap = diderot.cut(sphere, (0, 0, 1), (0, 0, 0.01)), diderot.threshold(sphere, 3, values=sphere.points[:, 2])
    assert is_closed(ring)
    assert np.linalg.norm(np.diff(ring.points[ring.lines], axis=1), axis=2).sum() == pytest.approx(12 * np.pi, rel=0.01)
    assert_array_equal(cap.points[cap.triangles], sphere.points[sphere.triangles[cap.selected]])
    assert_array_equal(cap.normals[cap.triangles], sphere.normals[sphere.triangles[cap.selected]])
    assert 3 <= cap.points[:, 2].min() < 3.1
    copy = pickle.loads(pickle.dumps(cap))
    assert same_bits(copy, cap)
    assert_array_equal(copy.selected, cap.selected)


# ---- Bad input ----


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_cells_with_a_nan_are_left_out(kind):
    samples = noise(5, 6, 70).astype(kind)
    holed = np.where(noise(5, 6, 70, seed=1) < 0.05, np.nan, samples)
    whole, mesh = diderot.contour(samples, 0.5, options=DOUBLE), diderot.contour(holed, 0.5, options=DOUBLE)
    spoilt = np.lib.stride_tricks.sliding_window_view(np.isnan(holed), (2, 2, 2)).any((3, 4, 5))
    owners = whole.points[whole.triangles].mean(1).astype(int)
    assert_array_equal(mesh.points[mesh.triangles], whole.points[whole.triangles[~spoilt[tuple(owners.T)]]])
    assert_array_equal(np.unique(mesh.triangles), np.arange(len(mesh.points)))
    assert_allclose(np.linalg.norm(mesh.normals, axis=1), 1)
    assert_array_equal(diderot.threshold(holed).selected, np.argwhere(~spoilt))
    assert np.isfinite(diderot.contour(as_mesh(holed), 0.5).points).all()
    assert np.isfinite(diderot.contour(diderot.field(holed, "tent"), 0.5).normals).all()


@pytest.mark.parametrize(
    ("inside", "outside", "reach"), [(np.inf, -1, 1), (1, -np.inf, 0), (1e308, -1e308, 0.5), (1e-310, -1e-310, 0.5)]
)
def test_extreme_samples(inside, outside, reach):
    mesh = diderot.contour(np.pad([[[float(inside)]]], 1, constant_values=outside), 0, options=DOUBLE)
    assert_allclose(sorted_rows(mesh.normals), sorted_rows(np.vstack([np.eye(3), -np.eye(3)])))
    assert_allclose(mesh.points, 1 + reach * mesh.normals)


def test_constant_volumes_give_empty_meshes():
    for level in (0, 1, 2):
        mesh = diderot.contour(np.ones((3, 4, 5)), level, carry={"v": np.ones((3, 4, 5, 2))})
        assert (mesh.points.shape, mesh.triangles.shape, mesh.point_data["v"].shape) == ((0, 3), (0, 3), (0, 2))
    assert diderot.threshold(np.ones((3, 4, 5)), 2).selected.shape == (0, 3)
    assert len(diderot.contour(np.full((3, 4, 5), np.nan), 0).points) == 0
    assert len(diderot.contour(as_mesh(np.ones((3, 3, 3))), [0, 2]).points) == 0


@pytest.mark.parametrize("axis", range(3))
def test_an_axis_of_length_one_makes_a_slice(axis):
    flat = noise(6, 7)
    for operator in (OPERATORS["contour"], OPERATORS["threshold"]):
        lines = operator(flat, options=DOUBLE)
        points = np.insert(lines.points, axis, 0, 1) @ SHEARED[:3, :3].T + SHEARED[:3, 3]
        mesh = operator(diderot.Image(np.expand_dims(flat, axis), SHEARED), options=DOUBLE)
        assert cells_by_place(mesh) == cells_by_place(diderot.Mesh(points, lines=lines.lines))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: diderot.contour(np.ones((1, 1, 5)), 0), "no cells"),
        (lambda: diderot.contour(np.ones((0, 4, 5)), 0), "axis 0 has 0 samples"),
        (lambda: diderot.contour(np.ones(5), 0), "2 or 3 spatial axes, but has 1"),
        (lambda: diderot.contour(diderot.Image(np.ones((4, 4, 3)), np.eye(3)), 0), "3 components"),
        (lambda: diderot.contour(diderot.Image(np.ones((4, 4)), np.diag([1, 0, 1])), 0), "singular"),
        (lambda: diderot.contour(ball(), np.nan), "must be finite"),
        (lambda: diderot.contour(ball(), []), "at least one level"),
        (lambda: diderot.contour(ball(), 0, carry={"g": np.ones((2, 2, 2))}), "'g' must have a value at each"),
        (lambda: diderot.contour(ball(), 0, coordinates=np.ones((2, 2, 2, 3))), "the image's 3 axes"),
        (lambda: diderot.contour(diderot.derive("∇F", F=diderot.field(ball())), 0), "reals, not tensors"),
        (lambda: diderot.contour(as_mesh(noise(2, 2)), 0, values="g"), r"one of \['f'\]"),
        (lambda: diderot.cut(ball(), (0, 0, 0)), "not zero"),
        (lambda: diderot.cut(ball(), (0, 1)), "3 coordinates, found 2"),
        (lambda: diderot.threshold(ball(), 2, 1), "holds no number"),
        (lambda: diderot.Mesh(np.zeros((3, 3)), [[0, 1, 3]]), "cell 0 names point 3"),
        (lambda: diderot.Mesh(np.zeros((3, 3)), point_data={"a": [1, 2]}), "each of the mesh's 3 points"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(diderot.Error, match=message):
        mistake()


def test_a_result_too_large_for_memory_is_refused():
    # Stripes with strides of 0 take no memory, and have a point on every edge across them.
    script = """import resource, sys
sys.path.insert(0, sys.argv[1])
import numpy as np, diderot
stripes = np.broadcast_to((np.arange(512) % 2).astype(np.uint8), (150, 150, 512))
diderot.contour(stripes[:2, :2], 0.5)
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**28, size + 2**28))
diderot.contour(stripes, 0.5, options={"threads": 1})"""
    done = subprocess.run(
        [sys.executable, "-c", script, ROOT / "bindings/python"], capture_output=True, text=True, check=False
    )
    megabytes = np.ceil(511 * (150**2 * 24 + 149**2 * 2 * 12) / 1e6)
    assert f"OutOfMemoryError: the mesh needs {megabytes:.0f} MB of memory, but only" in done.stderr


def test_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    diderot.save(400 + 400 * np.tanh(6 - np.linalg.norm(positions((21, 21, 21)) - 10.1, axis=-1)), "scan.nrrd")
    names = {}
    for sample in re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/geometry.md").read_text("utf-8"), re.S | re.M):
        exec(sample, names)
    for name in ("skull", "strong"):
        assert area(names[name]) == pytest.approx(4 * np.pi * 36, rel=0.06)
    assert area(names["triangle"]) == pytest.approx(np.sqrt(3) / 8)
